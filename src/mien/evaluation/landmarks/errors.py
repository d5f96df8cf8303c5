"""How far fitted landmarks are from the true ones, in percent of the distance between the eyes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.errors import DataError
from mien.evaluation.table import standard_error
from mien.landmarks.scheme import OUTER_EYE_CORNERS, POINTS
from mien.landmarks.shapes import to_complex

FAILURE = 8.0  # a larger error is a failure, and the cumulative curve's area is taken up to here


@dataclass(frozen=True)
class Eyes:
    """A scheme's outer eye corners, and for each pupil the points whose mean it is."""

    corners: tuple[int, int]
    pupils: tuple[Sequence[int], Sequence[int]] | None = None


_SCHEMES = {
    POINTS: Eyes(OUTER_EYE_CORNERS, (range(36, 42), range(42, 48))),
    58: Eyes((21, 13), (range(21, 29), range(13, 21))),  # IMM
    76: Eyes((27, 32), ([31], [36])),  # MUCT
    22: Eyes((9, 12), ([0], [1])),  # AR
}


def eyes_of(points: int, corners: tuple[int, int] | None = None) -> Eyes | None:
    """The given corners, or else the eyes of the known scheme with so many points."""
    known = _SCHEMES.get(points)
    if corners is None or (known and set(corners) == set(known.corners)):
        return known
    if corners[0] == corners[1] or not all(0 <= corner < points for corner in corners):
        raise DataError(f"--eyes: expected two different points from 0 to {points - 1}")
    return Eyes(corners)


def scales(truths: np.ndarray, eyes: Eyes | None) -> np.ndarray:
    """Each `(points, 2)` shape's outer-eye distance; without `eyes`, its extent's diagonal."""
    if eyes is None:
        return np.hypot(*(np.nanmax(truths, axis=1) - np.nanmin(truths, axis=1)).T)
    return _between(truths, eyes.corners[:1], eyes.corners[1:])


def face_errors(shapes: np.ndarray, truths: np.ndarray, eyes: Eyes | None) -> dict[str, np.ndarray]:
    """Each face's `error` over its visible points, and its `pupil_error` if pupils are known."""
    distances = 100 * np.nanmean(np.abs(to_complex(shapes - truths)), axis=1)
    errors = {"error": distances / scales(truths, eyes)}
    if eyes and eyes.pupils:
        errors["pupil_error"] = distances / _between(truths, *eyes.pupils)
    return errors


def summary(errors: dict[str, np.ndarray], people: Sequence[str]) -> dict[str, float]:
    """A table row's figures. One person's faces are not independent, so where the people are
    known, the standard error is that of their means."""
    error, units = errors["error"], errors["error"]
    if all(people):
        _, person = np.unique(people, return_inverse=True)
        units = np.bincount(person, error) / np.bincount(person)
    figures = {"error": error.mean(), "standard_error": standard_error(units)}
    if np.isfinite(pupil := errors.get("pupil_error", np.empty(0))).any():
        figures["pupil_error"] = np.nanmean(pupil)
    return figures | {
        "auc": 100 * np.maximum(1 - error / FAILURE, 0).mean(),
        "failure_rate": 100 * (error > FAILURE).mean(),
        "faces": len(error),
    }


def _between(truths: np.ndarray, left: Sequence[int], right: Sequence[int]) -> np.ndarray:
    """The distance between two groups' centres; NaN if it is 0 or a point is hidden."""
    shapes = to_complex(truths)
    distance = np.abs(shapes[:, list(left)].mean(axis=1) - shapes[:, list(right)].mean(axis=1))
    return np.where(distance > 0, distance, np.nan)
