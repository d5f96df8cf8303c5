"""The landmark benchmark: every method starts from the same boxes and is scored alike."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from mien.datasets.landmark_splits import LandmarkSplit
from mien.datasets.landmarks import MarkedFace, undetected
from mien.datasets.studio_landmarks import raw_decoded
from mien.errors import DataError
from mien.evaluation.landmarks.errors import Eyes, eyes_of, face_errors, scales, summary
from mien.evaluation.landmarks.methods import Outcome
from mien.evaluation.table import Row
from mien.images.boxes import box_frame, square
from mien.landmarks.scheme import face_box
from mien.landmarks.shapes import to_complex
from mien.names import name_key

_BOX_NOISE = (0.06, 0.03, 0.08)  # x, y and size: the scatter of Haar boxes on 300-W's training set


@dataclass(frozen=True)
class LandmarkBenchmark:
    """A split in which every face has a box, and every test face an error that can be measured."""

    split: LandmarkSplit
    eyes: Eyes | None

    def errors(self, outcome: Outcome) -> dict[str, np.ndarray]:
        truths = np.array([face.points for face in self.split.test])
        return face_errors(outcome.shapes, truths, self.eyes)

    def rows(self, outcome: Outcome) -> Iterator[Row]:
        split, errors = self.split, self.errors(outcome)
        marked = cache(undetected)
        for protocol, some in split.protocols.items():
            paths = [Path(split.test[index].path) for index in some]
            made = sum(name_key(path.name) in marked(path.parent) for path in paths)
            boxes = f"In {protocol}, {made} of {len(some)} boxes come from the true points."
            note = " ".join(filter(None, (split.note, outcome.note, boxes if made else "")))
            people = [split.test[index].person for index in some]
            figures = summary({name: values[some] for name, values in errors.items()}, people)
            if outcome.seconds is not None:
                figures["ms"] = 1000 * np.median(outcome.seconds[some])
            yield Row(split.name, protocol, outcome.method, figures, note=note)


@contextmanager
def prepared(
    split: LandmarkSplit, corners: tuple[int, int] | None = None
) -> Iterator[LandmarkBenchmark]:
    """The benchmark on a split. `corners` are the outer eye corners, if the scheme is unknown."""
    eyes = eyes_of(split.points, corners)
    split = _measurable(split, eyes)
    faces = split.train + split.test
    notes = [split.note, _box_note(faces)]
    if eyes is None:
        notes.append(
            f"The eyes of {split.points} points are unknown (see --eyes), "
            "so errors are in percent of the diagonal of the true points' extent."
        )
    note = " ".join(notes).strip()
    boxed = [replace(face, box=face.box or jittered_box(face)) for face in faces]
    with raw_decoded(boxed) as ready:
        train, test = ready[: len(split.train)], ready[len(split.train) :]
        yield LandmarkBenchmark(replace(split, train=train, test=test, note=note), eyes)


def jittered_box(face: MarkedFace) -> tuple[float, ...]:
    """A box around the visible true points, as inexact as a detector's; seeded by the name."""
    shape = to_complex(face.points)
    centre, size = box_frame(face_box(shape[np.isfinite(shape)]))
    seed = zlib.crc32(Path(face.path).stem.encode(errors="surrogateescape"))
    right, down, larger = np.random.default_rng(seed).normal(0, _BOX_NOISE)
    centre, size = centre + size * complex(right, down), size * np.exp(larger)
    return square(centre, size)


def _box_note(faces: list[MarkedFace]) -> str:
    listed, made = "the boxes in boxes.csv", "seeded, jittered boxes around the true points"
    missing = sum(face.box is None for face in faces)
    if 0 < missing < len(faces):
        return f"Searches start from {listed}, and for {missing:,} faces from {made}."
    return f"Searches start from {made if missing else listed}."


def _measurable(split: LandmarkSplit, eyes: Eyes | None) -> LandmarkSplit:
    """Leave out the test faces whose eye corners are hidden."""
    kept = np.isfinite(scales(np.array([face.points for face in split.test]), eyes))
    if kept.all():
        return split
    if not kept.any():
        raise DataError(f"{split.name}: no test face has two distinct outer eye corners")
    place = np.cumsum(kept) - 1
    protocols = {
        name: [place[i] for i in some if kept[i]] for name, some in split.protocols.items()
    }
    return replace(
        split,
        test=[face for face, keep in zip(split.test, kept, strict=True) if keep],
        protocols={name: some for name, some in protocols.items() if some},
        note=f"{split.note} Test faces left out for a hidden eye corner: {np.sum(~kept):,}.",
    )
