"""The one function that turns two templates into a score, and what else tells of a pair."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mien.learning.embedding import similarity
from mien.matching.template import Template, unpacked
from mien.recognition.conditions import Conditions
from mien.recognition.embedder import Encoding

# Squared distances between captures, in units of a true pair's mean. Nearer ones are all alike;
# further ones are too rare in training to say that they lower strangers' scores further.
_LEAST_APART, _MOST_APART = 0.025, 2.5
_GROWN, _SURELY_GROWN = 20, 28  # years, as they are read; chosen on FG-NET's unreserved people
_MOST_CROWDING = 0.1  # that of grown-ups; children have more, and a term of their own


class TemplateArrays(NamedTuple):
    vectors: np.ndarray  # (n, d)
    levels: np.ndarray  # (n,)
    captures: np.ndarray  # (n, s): how studio-like the photo is, then its light, pose and backdrop
    readings: np.ndarray  # (n, 2): log(1 + age) and crowding; NaN where they were not read

    @classmethod
    def of(cls, templates: Sequence[Template]) -> Self:
        encoding = Encoding(
            np.array([template.vector for template in templates], np.float32),
            np.array([template.level for template in templates], np.float32),
            np.array([template.setting for template in templates], np.float32),
        )
        return cls.encoded(encoding, np.array([one.conditions for one in templates], np.float32))

    @classmethod
    def from_bytes(cls, templates: Sequence[bytes]) -> Self:
        """As `of`, for very many stored templates of one model."""
        vectors, levels, settings, conditions = unpacked(templates)
        return cls.encoded(Encoding(vectors, levels, settings), conditions)

    @classmethod
    def encoded(cls, encoding: Encoding, conditions: np.ndarray) -> Self:
        """`conditions` has a row of `Conditions` for each face."""
        ages, crowding = conditions.reshape(-1, len(Conditions._fields))[:, -2:].T
        return cls(*encoding, np.column_stack([np.log1p(ages), crowding]).astype(np.float32))

    def take(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in self))

    def read(self, reading: np.ndarray) -> np.ndarray:
        """The readings by a linear map `(d + 1, 2)` from the vectors and 1."""
        return self.vectors @ reading[:-1] + reading[-1]

    def youth(self, age: float) -> np.ndarray:
        """How far below `age` each face looks, in log(1 + years)."""
        return np.maximum(math.log1p(age) - self.readings[..., 0], 0)


def scores(a: TemplateArrays, b: TemplateArrays) -> np.ndarray:
    """`(len(a), len(b))`, like each of the terms below. Stacks of arrays give a stack of these."""
    return similarity(a.vectors @ b.vectors.mT, *_crossed(a.levels, b.levels))


def shift_terms(a: TemplateArrays, b: TemplateArrays) -> list[np.ndarray]:
    """What makes strangers score high: both photos are like a studio's; they share light, pose
    and backdrop; the faces are of a crowded kind; both are children's."""
    studio = np.add(*_crossed(a.captures[..., 0], b.captures[..., 0]))
    closeness = -np.log(np.minimum(_apart(a, b), _MOST_APART) + _LEAST_APART)
    one, other = (faces.readings[..., 1].clip(0, _MOST_CROWDING) for faces in (a, b))
    crowding = np.add(*_crossed(one, other)) / 2
    youth = np.minimum(*_crossed(a.youth(_GROWN), b.youth(_GROWN)))
    return [studio, closeness, crowding, youth]


def leeway_terms(a: TemplateArrays, b: TemplateArrays) -> list[np.ndarray]:
    """What makes one person score low: either face is young; one has grown up since the other;
    the light and pose differ more than usual."""
    one, other = _crossed(a.youth(_SURELY_GROWN), b.youth(_SURELY_GROWN))
    return [np.maximum(one, other), np.abs(one - other), np.log(np.maximum(_apart(a, b), 1))]


def _apart(a: TemplateArrays, b: TemplateArrays) -> np.ndarray:
    """The squared distances in light, pose and backdrop."""
    one, other = a.captures[..., 1:], b.captures[..., 1:]
    squares = np.add(*_crossed(*(np.einsum("...i,...i", x, x) for x in (one, other))))
    return np.maximum(squares - 2 * one @ other.mT, 0)


def _crossed(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As a column and a row."""
    return a[..., :, None], b[..., None, :]
