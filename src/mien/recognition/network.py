"""An embedding network in ONNX, as an `Embedder`."""

import numpy as np

from mien.detection.detector import ARCFACE_POINTS, CENTRED_POINTS
from mien.errors import ModelError
from mien.images import Picture
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.shapes import frame
from mien.learning.embedding import Cohort, unit
from mien.recognition.conditions import Conditions, tones
from mien.recognition.embedder import Encoding
from mien.recognition.reader import FaceReader
from mien.storage import Record
from mien.storage.network import Network

SIDE = 112
_FLAT_MOUTH, _DARK_EYES = 0.45, 0.3  # well below the ratios of bare faces in LFW and MUCT


class NetworkEmbedder:
    """Aligns by the five keypoints. The network is given (pixel − mean) / std, with one
    mean and deviation, or with one for each channel in the order in which it takes them."""

    def __init__(self, id: str, record: Record, reader: FaceReader | None) -> None:
        self.id, self._reader, self._bgr = id, reader, record.settings["bgr"]
        self._mean, self._std = (
            np.array(record.settings[name], np.float32).reshape(-1, 1, 1)
            for name in ("mean", "std")
        )
        has_cohort = "cohort/values" in record.arrays
        self._cohort = Cohort.from_arrays(record.arrays) if has_cohort else None
        self._network = Network(record.arrays["onnx"], "the embedder")
        shape = self._network.shape
        if any(side not in (0, 3, SIDE) for side in shape):
            raise ModelError(f"the embedder must take 3 × 112 × 112 pictures, not {shape}")

    def conditions(self, face: PlacedFace) -> Conditions:
        seen = face.sighting
        turn = frame(CENTRED_POINTS, seen.keypoints)
        picture = face.picture.coarse(1.4 * abs(turn))  # as fine as the network sees it
        inner = picture.patches(np.array([seen.keypoints.mean()]), turn, 1j * turn, 48, samples=2)
        yaw, covered = _yaw(seen.keypoints, turn), _covered(picture, seen.keypoints, turn)
        found = Conditions(seen.box[2], *tones(inner), yaw, seen.confidence, covered).stored()
        return self._reader.completed(found, face) if self._reader else found

    def describe(self, face: PlacedFace) -> np.ndarray:
        network = self._network
        planes = _aligned(face).transpose(2, 0, 1)[:: -1 if self._bgr else 1]
        planes = (planes.astype(np.float32, order="C") - self._mean) / self._std
        pixels = planes.transpose(1, 2, 0) if network.shape[2] == 3 else planes
        vector = network.run(pixels, network.outputs[:1])[0].ravel()
        if not np.isfinite(vector).all() or not 2 <= len(vector) < 2**16:
            raise ModelError("the embedder's first output is not a vector of numbers")
        return unit(vector)

    def encode(self, descriptions: np.ndarray, conditions: np.ndarray) -> Encoding:
        """Without a cohort, the score is the plain cosine."""
        vectors, faces = descriptions.astype(np.float32), descriptions.shape[:-1]
        levels = self._cohort.levels(vectors) if self._cohort else np.zeros(faces, np.float32)
        return Encoding(vectors, levels, capture=np.zeros((*faces, 1), np.float32))


def _aligned(face: PlacedFace) -> np.ndarray:
    """The RGB square that the network sees."""
    points = face.sighting.keypoints
    right = frame(CENTRED_POINTS, points)
    centre = points.mean() + right * ((SIDE - 1) * (0.5 + 0.5j) - ARCFACE_POINTS.mean())
    return face.picture.warped(centre, right, SIDE, SIDE)


def _yaw(keypoints: np.ndarray, turn: complex) -> float:
    """The nose's offset in eye distances, which shrink as the head turns. A half-turned head stays
    within the limit; on profiles, one in five of CFP's true pairs would be "different"."""
    left, right, nose = keypoints[:3]
    offset = float(((nose - (left + right) / 2) / turn).real)
    eye_distance = max(abs((right - left) / turn), 5)
    return 1.8 * offset / eye_distance


def _covered(picture: Picture, keypoints: np.ndarray, turn: complex) -> float:
    """Log-odds of a mask or of sunglasses, under which strangers match. A mask has far fewer edges
    than the eyes, and dark lenses are far darker than the mouth and nose."""
    left, right, _, *corners = keypoints
    centres = np.array([left, right, np.mean(corners) - 6j * turn])
    patches = picture.patches(centres, 2 * turn, 2j * turn, 14, samples=2).reshape(14, 3, 14)
    edges = np.abs(np.diff(patches, axis=0)).mean(axis=(0, 2)) + 0.3
    light = np.median(patches[3:-3, :, 2:-2], axis=(0, 2)) + 2
    shares = edges[2] / edges[:2].mean() / _FLAT_MOUTH, light[:2].max() / light[2] / _DARK_EYES
    return float(1.5 - 6 * np.log(min(shares)))
