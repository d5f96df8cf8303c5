"""Describing a face by patches that follow its landmarks, and the embedder that is built on it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from mien.errors import MienError
from mien.features.patches import KINDS
from mien.landmarks.align import AlignedFace
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.scheme import POINTS, face_box, yaw
from mien.landmarks.shapes import to_points
from mien.recognition.conditions import Conditions, tones
from mien.recognition.embedder import Encoding
from mien.recognition.reader import FaceReader
from mien.storage import Record

DEFAULT_FEATURES = ("gradients", "zernike")

# Where patches lie, on the left half and the midline: at landmarks, or at places in the mean shape,
# in radii from its centre. These and `_PARTS` were tuned on LFW's View 1.
_FEATURES = [17, 19, 21, 36, 39, 31, 48, 50, 27, 29, 33, 57]
_DETAILS, _JAW = [19, 39, 48, 29], [0, 2, 4, 6, 8]
_GRID = [complex(x, y / 10) for y in range(-12, 9, 4) for x in (-0.9, -0.5, -0.1)]
_GRID.remove(-0.9 + 0.8j)
_AROUND = [complex(x, y) for y in (-1.7, -0.6, 0.5, 1.3) for x in (-1.1, -0.2)]

# The kind, the face's radius in pixels, landmarks, and places.
_PARTS: tuple[tuple[str, int, list[int], list[complex]], ...] = (
    ("gradients", 11, _DETAILS, _AROUND),
    ("gradients", 22, _JAW, _AROUND),
    *(("gradients", radius, _FEATURES, _GRID) for radius in (17, 26, 38, 55)),
    ("zernike", 24, [], _GRID),
    ("zernike", 38, [], _GRID),
    ("zernike", 49, _FEATURES, []),
    *(("steerable", radius, _FEATURES, _GRID) for radius in (26, 44)),
)


class Part(NamedTuple):
    """Patches of one kind and scale. Their centres are `anchors @ shape`."""

    kind: str
    radius: float
    anchors: np.ndarray


@dataclass(frozen=True)
class PatchDescriptor:
    """Describes the face and its mirror image alike, and blends the two: the half that is turned
    towards the camera counts for more."""

    mean: np.ndarray
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, mean: np.ndarray, features: Collection[str] = DEFAULT_FEATURES) -> Self:
        """The tuned parts of these kinds. Places follow the landmarks by a thin-plate spline."""
        from scipy.interpolate import RBFInterpolator

        if not features or not set(features) <= set(KINDS):
            raise MienError(f"features must be some of {', '.join(KINDS)}: {', '.join(features)}")
        spline = RBFInterpolator(to_points(mean), np.eye(POINTS), smoothing=1e-3)
        parts = (
            Part(kind, radius, np.vstack([np.eye(POINTS)[points], spline(to_points(places))]))
            for kind, radius, points, places in _PARTS
            if kind in features
        )
        return cls(mean, tuple(parts))

    @property
    def blocks(self) -> list[tuple[int, int]]:
        """Each part's number of patches, and of values for a patch."""
        return [(len(part.anchors), KINDS[part.kind].length) for part in self.parts]

    @property
    def places(self) -> np.ndarray:
        """Each patch's centre on the mean shape."""
        return np.concatenate([part.anchors @ self.mean for part in self.parts])

    @cached_property
    def _anchors(self) -> np.ndarray:
        return np.concatenate([part.anchors for part in self.parts])

    def conditions(self, face: PlacedFace) -> Conditions:
        fit = face.fit
        inner = AlignedFace.of(face.picture, fit.shape, self.mean).crop(48, 1.7)
        size, turn = face_box(fit.shape)[2], yaw(fit.shape)
        return Conditions(size, *tones(inner), turn, fit.confidence, fit.covered).stored()

    def describe(self, face: PlacedFace) -> np.ndarray:
        aligned = AlignedFace.of(face.picture, face.fit.shape, self.mean)
        share = np.float32(0.5 + min(max(yaw(aligned.shape) / 2, -0.45), 0.45))
        return share * self.half(aligned) + (1 - share) * self.half(aligned.mirrored())

    def half(self, face: AlignedFace) -> np.ndarray:
        """The patches of the left half and the midline."""
        # Not BLAS, which has threads.
        x = np.einsum("ij,j", self._anchors, face.shape.real.copy())
        y = np.einsum("ij,j", self._anchors, face.shape.imag.copy())
        places, described = x + 1j * y, []
        for kind, radius, anchors in self.parts:
            centres, places = places[: len(anchors)], places[len(anchors) :]
            strip = face.patches(centres, radius, KINDS[kind].side)
            described.append(KINDS[kind].describe(strip).ravel())
        return np.concatenate(described)

    def to_record(self) -> Record:
        arrays = {f"anchors/{index}": part.anchors for index, part in enumerate(self.parts)}
        parts: list[Any] = [[part.kind, part.radius] for part in self.parts]
        return Record(arrays | {"mean": self.mean.view(np.float64)}, {"parts": parts})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        parts = (
            Part(kind, radius, record.arrays[f"anchors/{index}"])
            for index, (kind, radius) in enumerate(record.settings["parts"])
        )
        return cls(record.arrays["mean"].view(np.complex128), tuple(parts))


class Encoder(Protocol):
    """A learned metric on the patches' values."""

    def apply(self, descriptions: np.ndarray, conditions: np.ndarray) -> Encoding: ...


@dataclass(frozen=True)
class PatchEmbedder:
    """An `Embedder` that aligns by the 68 points, and needs only grey pixels."""

    id: str
    descriptor: PatchDescriptor
    encoder: Encoder
    reader: FaceReader | None

    def conditions(self, face: PlacedFace) -> Conditions:
        found = self.descriptor.conditions(face)
        return self.reader.completed(found, face) if self.reader else found

    def describe(self, face: PlacedFace) -> np.ndarray:
        return self.descriptor.describe(face)

    def encode(self, descriptions: np.ndarray, conditions: np.ndarray) -> Encoding:
        return self.encoder.apply(descriptions, conditions)
