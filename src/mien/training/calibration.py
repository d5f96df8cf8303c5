"""Thresholds that hold in every setting, from the scores of people that the metric has not seen."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from mien.errors import DataError
from mien.learning.logistic import log_odds
from mien.matching.calibration import DEFAULT_RATE, RATES, Calibration
from mien.matching.scores import TemplateArrays, compare
from mien.recognition.embedder import Encoding
from mien.training.samples import Samples

_MOST_FACES = 3000  # in a trial, all of whose pairs are scored
_FALSE_COST = 60  # of a false match against a missed one, where the shift is fitted
_LOWEST_RATE = 1e-5  # below it, databases' mislabelled pairs and twins set the threshold
_DRAWN = 500_000  # pairs of each kind that the shift and the odds are fitted to

Encode = Callable[[np.ndarray, np.ndarray], Encoding]  # from descriptions and conditions


@dataclass(frozen=True)
class Trial:
    """One database's faces that can be judged, from an encoder that has not seen them."""

    faces: TemplateArrays
    samples: Samples

    @classmethod
    def of(cls, encode: Encode, samples: Samples) -> Self:
        """Of too many faces, first those of people with many photos go, then whole people."""
        rows = np.flatnonzero(samples.usable)
        if len(rows) > _MOST_FACES:
            new_numbers = np.random.default_rng(0).permutation(samples.people.max() + 1)
            people = new_numbers[samples.people]
            rows = rows[np.argsort(people[rows], kind="stable")]
            nth_photo = np.arange(len(rows)) - np.searchsorted(people[rows], people[rows])
            photos_each = max(np.sort(nth_photo)[_MOST_FACES], 6)
            rows = rows[nth_photo < photos_each][:_MOST_FACES]
        some = samples.take(rows)
        faces = TemplateArrays(*encode(some.descriptions, some.conditions))
        return cls(faces, replace(some, descriptions=some.descriptions[:, :0].copy()))


class _Pairs(NamedTuple):
    """Pairs from one kind of photos, weighted so that each database counts alike."""

    table: np.ndarray  # (n, 3): the score, then the terms of the shift
    weights: np.ndarray

    def drawn(self) -> "_Pairs":
        rows = np.random.default_rng(0).permutation(len(self.table))[:_DRAWN]
        return _Pairs(self.table[rows], self.weights[rows] / self.weights[rows].sum())

    def scores_and_shifts(self, shift: np.ndarray) -> np.ndarray:
        return np.column_stack([self.table[:, 0], self.table[:, 1:] @ shift])

    def margins(self, shift: np.ndarray) -> np.ndarray:
        return self.table @ np.r_[1, -shift]


class _Group(NamedTuple):
    false: _Pairs
    true: _Pairs
    lowest_rate: float


def supported_rate(people: Iterable[int]) -> float:
    """The rule of three, for groups of so many people: with no false match among n pairs of
    people, the rate is below 3/n at 95% confidence. More photos of the same people do not help."""
    rate = max(3 / max(sum(math.comb(count, 2) for count in people), 3), _LOWEST_RATE)
    step = 10.0 ** (math.floor(math.log10(rate)) - 1)
    return float(f"{math.ceil(round(rate / step, 6)) * step:.2g}")


def fit_calibration(trials: Sequence[Trial], main: int) -> Calibration:
    """The limits hold for the database `main`, for the others together, and for poor copies."""
    mains, others = _parted(trials, main)
    groups = _groups(mains, others)
    weights = _regression(groups, np.eye(3), _FALSE_COST)
    # A negative weight would lower the threshold for the very pairs that need it raised.
    shift = np.maximum(-weights[1:3] / weights[0], 0)
    if len(groups) == 2:
        shift = _levelled(shift, groups[0].false, groups[1].false)
    return _calibration(groups + _groups(mains, poor=True), shift)


def _levelled(shift: np.ndarray, one: _Pairs, other: _Pairs) -> np.ndarray:
    """The studio's weight at which both kinds of photos need the same threshold by default."""
    kinds = one.drawn(), other.drawn()

    def gap(shift: np.ndarray) -> float:
        a, b = (weighted_quantiles(p.margins(shift), p.weights, 1 - DEFAULT_RATE) for p in kinds)
        return float(abs(a - b))

    return min((shift * (factor, 1) for factor in np.linspace(1, 2, 21)), key=gap)


def recalibrated(trials: Sequence[Trial], main: int, base: Calibration | None) -> Calibration:
    """With the base's shift, or none. At rates that the trials cannot show, the threshold is never
    below the base's."""
    fitted = _calibration(_groups(*_parted(trials, main)), base.shift if base else np.zeros(2))
    cautious = np.maximum(fitted.thresholds, (base or fitted).thresholds)
    shown = np.append(RATES[1:], 0) >= fitted.lowest_rate
    return replace(fitted, thresholds=np.where(shown, fitted.thresholds, cautious))


def _parted(trials: Sequence[Trial], main: int) -> list[list[Trial]]:
    return [[t for t in trials if (main in t.samples.databases) == kind] for kind in (True, False)]


def _groups(*kinds: Sequence[Trial], poor: bool = False) -> list[_Group]:
    groups = []
    for trials in kinds:
        false, true = (_pairs(trials, same, poor) for same in (False, True))
        if false and true:
            lowest = supported_rate(len(set(trial.samples.people)) for trial in trials)
            groups.append(_Group(false, true, lowest))
    if not groups and not poor:
        raise DataError("too few usable photos: both true and false pairs are needed")
    return groups


def _pairs(trials: Sequence[Trial], same: bool, poor: bool) -> _Pairs | None:
    """Every true or every false pair of two photos, among the originals or the poor copies."""
    tables, databases = [], []
    for trial in trials:
        rows = trial.samples.copies == poor
        faces, people = trial.faces.take(rows), trial.samples.people[rows]
        wanted = np.triu((people[:, None] == people) == same, 1)
        (scores, studio), (_, closeness) = (compare(faces, faces, one) for one in np.eye(2))
        tables.append(np.column_stack([values[wanted] for values in (scores, studio, closeness)]))
        first_of_pair = np.nonzero(wanted)[0]
        databases.append(trial.samples.databases[rows][first_of_pair])
    if not sum(map(len, tables)):
        return None
    owners = np.concatenate(databases)
    weights = 1 / np.bincount(owners)[owners]
    return _Pairs(np.concatenate(tables), weights / weights.sum())


def _regression(groups: Sequence[_Group], columns: np.ndarray, false_cost: float) -> np.ndarray:
    """The weights of `table @ columns`, and the bias, in the log-odds of a true pair."""
    kinds = [pairs.drawn() for group in groups for pairs in (group.false, group.true)]
    same = np.concatenate([np.full(len(kind.table), n % 2) for n, kind in enumerate(kinds)])
    weights = np.concatenate([kind.weights for kind in kinds]) * np.where(same, 1, false_cost)
    table = np.concatenate([kind.table for kind in kinds]) @ columns
    spread = table.std(axis=0) + 1e-3
    found, bias = log_odds(table / spread, same, 1e-3, weights)
    if found[0] <= 0:
        raise DataError("true pairs score no higher than false ones: is each folder one person?")
    return np.r_[found / spread, bias]


def _calibration(groups: Sequence[_Group], shift: np.ndarray) -> Calibration:
    odds = _regression(groups, np.array([[1, 0], [0, shift[0]], [0, shift[1]]]), 1)
    thresholds, lows = [], []
    for false, true, lowest in groups:
        thresholds.append(tail_thresholds(false.margins(shift), false.weights, RATES, lowest))
        true_odds = true.scores_and_shifts(shift) @ odds[:2] + odds[2]
        lows.append(weighted_quantiles(true_odds, true.weights, 0.02))
    true = groups[0].true
    percentiles = weighted_quantiles(true.margins(shift), true.weights, np.linspace(0, 1, 101))
    lowest = min(group.lowest_rate for group in groups)
    return Calibration(
        shift, np.max(thresholds, axis=0), percentiles, odds, float(min(lows)), lowest
    )


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, shares: Any) -> np.ndarray:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def tail_thresholds(
    false: np.ndarray, weights: np.ndarray, rates: np.ndarray, lowest: float
) -> np.ndarray:
    """The scores that these shares of the `false` ones reach. Below the `lowest` rate, the tail
    goes on as an exponential one, which falls more slowly than a Gaussian's."""
    lowest = min(lowest, 0.05)
    *shown, inner, outer = weighted_quantiles(
        false, weights, 1 - np.r_[np.maximum(rates, lowest), 10 * lowest, lowest]
    )
    return np.array(shown) + (outer - inner) * np.log10(np.maximum(lowest / rates, 1))
