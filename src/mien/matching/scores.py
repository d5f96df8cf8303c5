"""The one function that turns two templates into a score, for single ones and for arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mien.learning.embedding import similarity
from mien.matching.template import Template

# Squared distances between captures, in units of a true pair's mean. Nearer ones are all alike;
# further ones are too rare in training to say that they lower strangers' scores further.
_NEAREST, _FURTHEST = 0.025, 2.5


class TemplateArrays(NamedTuple):
    """Templates as arrays."""

    vectors: np.ndarray  # (n, d)
    levels: np.ndarray  # (n,)
    captures: np.ndarray  # (n, s): how studio-like the photo is, then its light, pose and backdrop

    @classmethod
    def of(cls, templates: Sequence[Template]) -> Self:
        return cls(
            np.array([template.vector for template in templates], np.float32),
            np.array([template.level for template in templates], np.float32),
            np.array([template.setting for template in templates], np.float32),
        )

    def take(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in self))


def compare(
    a: TemplateArrays, b: TemplateArrays, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `(len(a), len(b))` scores, and the shifts of their thresholds.

    Strangers score high when both photos are like a studio's, and when they share light, pose and
    backdrop. `shift` weighs these two.
    """
    scores = similarity(a.vectors @ b.vectors.T, a.levels[:, None], b.levels)
    one, other = a.captures[:, 1:], b.captures[:, 1:]
    apart = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1) - 2 * one @ other.T
    closeness = -np.log(np.clip(apart, 0, _FURTHEST) + _NEAREST)
    studio = a.captures[:, :1] + b.captures[:, 0]
    return scores, float(shift[0]) * studio + float(shift[1]) * closeness
