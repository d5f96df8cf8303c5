"""How many of FDDB's faces a detector finds, and how many boxes it puts where none is marked."""

import cmath
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mien.batch import Batch
from mien.datasets.fddb import Ellipse, MarkedScene
from mien.detection.detector import Detector
from mien.detection.spots import Spot
from mien.evaluation.table import Row, standard_error
from mien.images.boxes import box_frame
from mien.training.crops import open_picture
from mien.training.spotting.scenes import IN_ELLIPSE

_TALL = 1.49  # the median ellipse's long radius over its short one, in the training folds
_FALSE_COUNTS = 10, 50, 200
_SCORES = (
    "Discrete counts a face whose box overlaps it by more than a half; continuous adds overlaps."
)
_GRID = 64  # samples across an ellipse, to measure an overlap
_ACROSS = (np.arange(_GRID) + 0.5) / _GRID * 2 - 1
_SQUARE = _ACROSS + 1j * _ACROSS[:, None]
_DISC = _SQUARE[abs(_SQUARE) < 1]


class Curve(NamedTuple):
    """As the threshold falls: the false boxes, and the percentage of faces found. `discrete` counts
    a face whose overlap with its box exceeds a half, and `continuous` adds up the overlaps."""

    false: np.ndarray
    discrete: np.ndarray
    continuous: np.ndarray


def detections(scenes: Sequence[MarkedScene], detector: Detector, batch: Batch) -> list[list[Spot]]:
    def found(path: str) -> list[Spot]:
        sightings = detector.find(open_picture(path), False)
        frames = (box_frame(one.box) for one in sightings)
        return [
            Spot(centre, size * one.turn, one.score)
            for one, (centre, size) in zip(sightings, frames, strict=True)
        ]

    return list(batch.map(found, [scene.path for scene in scenes], "Detecting"))


def default_row(
    scenes: Sequence[MarkedScene], found: Sequence[Sequence[Spot]], protocol: str, method: str
) -> Row:
    """What users get. `accuracy` is for faces that are 40 pixels wide or more."""
    faces, unmarked = [], 0
    for scene, spots in zip(scenes, found, strict=True):
        near = [[_is_near(spot, face) for spot in spots] for face in scene.faces]
        matched = _paired(np.array(near, float).reshape(len(scene.faces), len(spots)))[0]
        faces += [(scene.fold, 2 * face.short, n in matched) for n, face in enumerate(scene.faces)]
        unmarked += len(spots) - len(matched)
    folds, widths, hits = np.array(faces).T
    large, small = widths >= 40, (widths >= 20) & (widths < 40)
    by_fold = [100 * hits[large & (folds == fold)].mean() for fold in np.unique(folds[large])]
    figures = {
        "accuracy": 100 * hits[large].sum() / max(large.sum(), 1),
        "standard_error": standard_error(by_fold if len(by_fold) > 1 else 100 * hits[large]),
        "found_at_20_to_40_px": 100 * hits[small].sum() / max(small.sum(), 1),
        "unmarked": unmarked,
    }
    note = (
        f"{len(scenes):,} scenes with {large.sum():,} faces from 40 px wide, whose share found "
        f"is the accuracy, and {small.sum():,} of 20 to 40 px. Some unmarked boxes are faces."
    )
    return Row("FDDB", protocol, method, figures, "At the detector's own threshold", note)


def curve(scenes: Sequence[MarkedScene], found: Sequence[Sequence[Spot]]) -> Curve:
    """FDDB's own protocol: boxes become ellipses, and are paired with the faces by overlap."""
    scores, overlaps = [], []
    for scene, spots in zip(scenes, found, strict=True):
        table = [[overlap(_ellipse(spot), face) for spot in spots] for face in scene.faces]
        shares, best = np.reshape(table, (len(scene.faces), len(spots))), np.zeros(len(spots))
        rows, columns = _paired(shares)
        best[columns] = shares[rows, columns]
        scores += [spot.score for spot in spots]
        overlaps += best.tolist()
    surest_first = np.argsort(np.negative(scores))
    ranked = np.array([0, *np.take(overlaps, surest_first)])  # the 0 is the curve's origin
    percent = 100 / max(sum(len(scene.faces) for scene in scenes), 1)
    false, found_faces = np.cumsum(ranked <= 0.5) - 1, np.cumsum(ranked > 0.5)
    return Curve(false, found_faces * percent, ranked.cumsum() * percent)


def curve_rows(made: Curve, protocol: str, method: str) -> list[Row]:
    reached = max(made.false[-1], _FALSE_COUNTS[0])
    counts = [count for count in _FALSE_COUNTS if count <= reached]
    rows = []
    for name in ("discrete", "continuous"):
        at = {count: getattr(made, name)[made.false <= count].max() for count in counts}
        figures = {f"found_at_{count}_false": share for count, share in at.items()}
        rows.append(
            Row("FDDB", f"{protocol}, {name}", method, figures, "FDDB's curve, all faces", _SCORES)
        )
    return rows


def overlap(a: Ellipse, b: Ellipse) -> float:
    """The area that two ellipses share, over the area that they cover."""
    if abs(a.centre - b.centre) > a.long + b.long:
        return 0.0
    points = a.centre + (a.long * _DISC.real + 1j * a.short * _DISC.imag) * cmath.exp(1j * a.angle)
    seen = (points - b.centre) / cmath.exp(1j * b.angle)
    shared = a.long * a.short * np.mean(np.hypot(seen.real / b.long, seen.imag / b.short) < 1)
    return float(shared / (a.long * a.short + b.long * b.short - shared))


def _ellipse(spot: Spot) -> Ellipse:
    axis = spot.axis / IN_ELLIPSE.axis
    long, short = abs(axis) * _TALL**0.5, abs(axis) / _TALL**0.5
    return Ellipse(long, short, cmath.phase(1j * axis), spot.centre - axis * IN_ELLIPSE.centre)


def _is_near(spot: Spot, face: Ellipse) -> bool:
    return abs(spot.centre - face.centre) < 0.7 * face.long and 0.8 <= spot.size / face.short <= 4


def _paired(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The faces and boxes of the best pairing, in which each serves once."""
    rows, columns = linear_sum_assignment(gains, maximize=True)
    return rows[gains[rows, columns] > 0], columns[gains[rows, columns] > 0]
