"""Looks: sets of faces that are surely one person. A person has several over the years."""

from collections.abc import Sequence

import numpy as np

from mien.matching.calibration import HIGHEST_RATE, Calibration
from mien.matching.scores import TemplateArrays

_MOST_GAIN = 1.25  # without a limit, a look of unlike faces attracts ever more
_AT_ONCE = 4096  # links, whose arrays then stay in the cache
_PRIOR_PAIRS = 10  # of known strangers, that the calibration counts as
_BEYOND_DOUBT = 1e-8  # the false-match rate past which two faces are a mirror or a collage
_MOST_PAIRS = 20_000
_TAIL = 0.15  # the share of known strangers that shows how high they score


def paired_margins(a: TemplateArrays, b: TemplateArrays, calibration: Calibration) -> np.ndarray:
    """Of each face of `a` with the one in the same row of `b`."""
    return np.subtract(*calibration.compare(*(x.take(np.s_[:, None]) for x in (a, b)))).ravel()


class Looks:
    """Each look as the sum of its faces' arrays, so that comparing or joining two costs the same
    whatever their sizes. `labels` numbers each face's look, from 0 and without gaps."""

    def __init__(self, faces: TemplateArrays, labels: np.ndarray, calibration: Calibration) -> None:
        self._calibration, self._typical = calibration, calibration.threshold(HIGHEST_RATE)
        vectors, levels, captures, readings = calibration.completed(faces)
        ones, squares = np.ones(len(labels), np.float32), (captures[:, 1:] ** 2).sum(axis=1)
        order = np.argsort(labels, kind="stable")
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        rest = np.column_stack([ones, levels, squares, readings, captures])
        self.vectors = np.add.reduceat(vectors[order], starts)
        self._rest = np.add.reduceat(rest[order], starts)

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def sizes(self) -> np.ndarray:
        return self._rest[:, 0]

    def absorb(self, hosts: np.ndarray, guests: np.ndarray) -> None:
        for sums in (self.vectors, self._rest):
            np.add.at(sums, hosts, sums[guests])

    def links(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """For each pair of looks, the mean margin between their faces, with a gain.

        Between strangers that mean varies less, the more each look's faces differ among themselves.
        So its distance from a typical stranger's is divided by the root of both mean vectors'
        lengths, and copies of one photo count as one.
        """
        found = np.empty(len(a), np.float32)
        for start in range(0, len(a), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            (one, gain), (other, other_gain) = self._mean(a[part], 0), self._mean(b[part], 1)
            margins = paired_margins(one, other, self._calibration)
            found[part] = self._typical + (margins - self._typical) * gain * other_gain
        return found

    def _mean(self, looks: np.ndarray, side: int) -> tuple[TemplateArrays, np.ndarray]:
        """The captures' spread gets a dimension of its own on each side: the squared distance of
        two means is then the mean one of their faces."""
        sizes = self.sizes[looks, None]
        vectors, rest = self.vectors[looks] / sizes, self._rest[looks] / sizes
        levels, squares, readings, captures = rest[:, 1], rest[:, 2], rest[:, 3:5], rest[:, 5:]
        spread = np.zeros((len(looks), 2), np.float32)
        spread[:, side] = np.sqrt((squares - (captures[:, 1:] ** 2).sum(axis=1)).clip(0))
        gains = np.vecdot(vectors, vectors).clip(_MOST_GAIN**-4) ** -0.25
        return TemplateArrays(vectors, levels, np.c_[captures, spread], readings), gains


def kinship(
    faces: TemplateArrays, photos: Sequence[int] | np.ndarray, calibration: Calibration
) -> float:
    """By how much strangers score higher in this collection than the calibration expects.

    Faces that share a photo are known strangers, and in a family's album mostly relatives. A high
    percentile of their margins is compared with the calibration's. It never lowers a threshold.
    """
    order = np.argsort(photos, kind="stable")
    places = np.asarray(photos)[order]
    # Each face is paired with the next three of its photo, which bounds the pairs in a crowd.
    together = {gap: places[:-gap] == places[gap:] for gap in (1, 2, 3)}
    a = np.concatenate([order[:-gap][shared] for gap, shared in together.items()])
    b = np.concatenate([order[gap:][shared] for gap, shared in together.items()])
    stride = len(a) // _MOST_PAIRS + 1
    one, other = (calibration.completed(faces.take(rows[::stride])) for rows in (a, b))
    margins = paired_margins(one, other, calibration)
    if not len(margins := margins[margins < calibration.threshold(_BEYOND_DOUBT)]):
        return 0.0
    excess = np.quantile(margins, 1 - _TAIL) - calibration.threshold(_TAIL)
    return max(float(excess), 0) * len(margins) / (len(margins) + _PRIOR_PAIRS)
