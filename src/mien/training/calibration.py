"""Thresholds that hold for every kind of pair, from the scores of people that a metric never saw.

The main database gives the thresholds for all rates. They are then raised until every stratum keeps
the promise at the default rate. The shift's weights are those with which most true pairs still
pass. `different` is set alike, with the leeway's weights and the most strangers ruled out.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution
from sklearn.linear_model import Ridge

from mien.errors import DataError
from mien.learning.logistic import log_odds
from mien.matching.calibration import DEFAULT_RATE, HIGHEST_RATE, RATES, Calibration
from mien.recognition.conditions import Limits
from mien.training.strata import Pairs, Stratum, Trial, strata

_LOWEST_RATE = 1e-5  # below it, databases' mislabelled pairs and twins set the threshold
_DRAWN = 20_000  # pairs of a stratum that weights are fitted to
_EVIDENT = 25  # pairs that must lie beyond a stratum's quantile
_TRUE_DIFFERENT = 0.02
_ENOUGH_TRUE = 100  # pairs of a stratum that can show that share
# In decades: what two MobileFaceNets that were calibrated on LFW alone needed more, in studios and
# among the grown-ups of FG-NET and of UTKFace's groups.
_UNSEEN_SETTINGS = 1.8
# The share of strangers that may be called different, if the data does not show how low one person
# scores over decades. Chosen on FG-NET's unreserved people.
_MOST_RULED_OUT = 0.9
_SMALL_CHILD, _CHILDREN = 6, 20  # years; and the faces under that age with which children are known
_LABELLED_CHILDREN = 300  # with which age can be read from a metric's own vectors


def supported_rate(people: Iterable[int]) -> float:
    """The rule of three, for groups of so many people: with no false match among n pairs of
    people, the rate is below 3/n at 95% confidence. More photos of the same people do not help."""
    rate = max(3 / max(sum(math.comb(count, 2) for count in people), 3), _LOWEST_RATE)
    step = 10.0 ** (math.floor(math.log10(rate)) - 1)
    return float(f"{math.ceil(round(rate / step, 6)) * step:.2g}")


def tail_thresholds(false: np.ndarray, rates: Any, lowest: float) -> np.ndarray:
    """The scores that these shares of the `false` ones reach. Below the `lowest` rate, the tail
    goes on as an exponential one, which falls more slowly than a Gaussian's."""
    lowest = min(lowest, 0.05)
    shares = 1 - np.r_[np.maximum(rates, lowest), 10 * lowest, lowest]
    *shown, inner, outer = np.quantile(false, shares, method="inverted_cdf")
    return np.array(shown) + (outer - inner) * np.log10(np.maximum(lowest / rates, 1))


def fit_calibration(
    trials: Sequence[Trial], main: int, limits: Limits, reading: np.ndarray | None
) -> Calibration:
    """For a new metric. What one database cannot show gets the usual weights and a margin."""
    trials = _read_by(reading, trials)
    found, children = _checked(strata(trials, main)), _knows_children(trials)
    others = len({database for trial in trials for database in trial.samples.databases}) > 1
    made = _measured(found, np.zeros(4), _lowest_rate(trials, main))
    made = replace(made, limits=limits, reading=reading, children=children)
    if not children:
        made = made.with_usual_weights()
    # A single database shows which of its own pairs were taken alike, but no other setting.
    shift = _best_shift(found, made, free=[others, True, children, children])
    made = _kept_by_all(found, _remeasured(found, made, shift), children)
    if not others:
        margin = _UNSEEN_SETTINGS * made.decade
        different = float(min(made.different, 0) - made.odds[0] * margin / 2)
        made = replace(made, thresholds=_raised(made.thresholds, margin), different=different)
    return _fit_for_decades(found, made)


def recalibrated(trials: Sequence[Trial], main: int, base: Calibration) -> Calibration:
    """For the trials' own camera and people, with the base's weights. At rates that the trials
    cannot show, the threshold is never below the base's."""
    trials = _read_by(base.reading, trials)
    found, children = _checked(strata(trials, main)), _knows_children(trials)
    made = replace(base, lowest_rate=_lowest_rate(trials, main), children=children)
    learns_children = children and not base.children
    shift = _best_shift(found, made, free=[False, False, learns_children, learns_children])
    made = _kept_by_all(found, _remeasured(found, made, shift), learns_children)
    shown = np.append(RATES[1:], 0) >= made.lowest_rate
    cautious = np.maximum(made.thresholds, base.thresholds)
    made = replace(made, thresholds=np.where(shown, made.thresholds, cautious))
    return _fit_for_decades(found, made)


def tightened(trials: Sequence[Trial], main: int, base: Calibration) -> Calibration:
    """The base, with no limit looser, and stricter for the kinds of pairs that need it."""
    reading = fit_reading(trials) if base.reading is None else base.reading
    trials = _read_by(reading, trials)
    found, children = _checked(strata(trials, main)), _knows_children(trials)
    made = replace(base, reading=reading, children=children or base.children)
    shift = _best_shift(found, made, [False, False, children, children], fixed=True)
    made = _kept_by_all(found, replace(made, shift=np.maximum(shift, base.shift)), children, base)
    return replace(made, leeway=np.maximum(made.leeway, base.leeway))


def _checked(found: list[Stratum]) -> list[Stratum]:
    if not (found and found[0].has_both):
        raise DataError("too few usable photos: both true and false pairs are needed")
    passed = np.mean(found[0].true.scores >= np.quantile(found[0].false.scores, 0.9))
    if passed < 0.5:
        raise DataError(
            f"the model would call only {passed:.0%} of true pairs the same even at --fmr 0.1. "
            "Is each folder one person, and are a network's --mean, --std and --bgr right?"
        )
    return found


def _lowest_rate(trials: Sequence[Trial], main: int) -> float:
    return supported_rate(len(set(t.samples.people)) for t in trials if main in t.samples.databases)


def _knows_children(trials: Sequence[Trial]) -> bool:
    """Whether there are small children, and more than a few misread adults would be."""
    young = [
        (t.faces.readings[:, 0] < math.log1p(_SMALL_CHILD)) & ~t.samples.copies for t in trials
    ]
    return any(
        some.sum() >= max(_CHILDREN, len(some) / 50) and len(set(trial.samples.people[some])) > 5
        for some, trial in zip(young, trials, strict=True)
    )


def fit_reading(trials: Sequence[Trial]) -> np.ndarray | None:
    """With enough labelled children, the readings are regressed on the vectors. That spares the
    model its `FaceReader`, and serves templates that were stored without readings."""
    ages = np.concatenate([trial.samples.ages for trial in trials])
    if np.count_nonzero(ages < _SMALL_CHILD) < _LABELLED_CHILDREN:
        return None
    vectors = np.concatenate([trial.faces.vectors for trial in trials])
    wanted = np.concatenate([trial.faces.readings for trial in trials])
    wanted[:, 0] = np.where(np.isnan(ages), wanted[:, 0], np.log1p(ages))
    ridge = Ridge(2.0).fit(vectors, wanted)
    return np.vstack([ridge.coef_.T, ridge.intercept_]).astype(np.float32)


def _read_by(reading: np.ndarray | None, trials: Sequence[Trial]) -> Sequence[Trial]:
    """With the readings that the model will have: the `FaceReader`'s, or those of its vectors."""
    if reading is None:
        return trials
    return [replace(t, faces=t.faces._replace(readings=t.faces.read(reading))) for t in trials]


def _measured(found: Sequence[Stratum], shift: np.ndarray, lowest_rate: float) -> Calibration:
    """The main database's thresholds, and the odds in which it counts as much as all the rest."""
    main = found[0]
    thresholds = tail_thresholds(main.false.margins(shift), RATES, lowest_rate)
    true_scores = np.quantile(main.true.margins(shift), np.linspace(0, 1, 101))
    both = [stratum for stratum in found if stratum.has_both]
    tables, labels, weights = [], [], []
    for stratum, share in zip(both, _shares(len(both)), strict=True):
        for same, pairs in enumerate((stratum.false.drawn(_DRAWN), stratum.true.drawn(_DRAWN))):
            tables.append(np.column_stack([pairs.scores, pairs.shift_terms @ shift]))
            labels.append(np.full(pairs.size, same))
            weights.append(np.full(pairs.size, share / pairs.size))
    table = np.concatenate(tables)
    spread = table.std(axis=0) + 1e-3
    slopes, bias = log_odds(table / spread, np.concatenate(labels), 1e-3, np.concatenate(weights))
    if slopes[0] <= 0:
        raise DataError("true pairs score no higher than false ones: is each folder one person?")
    return Calibration(shift, thresholds, true_scores, np.r_[slopes / spread, bias], 0, lowest_rate)


def _remeasured(found: Sequence[Stratum], old: Calibration, shift: np.ndarray) -> Calibration:
    new = _measured(found, shift, old.lowest_rate)
    return replace(
        old, shift=shift, thresholds=new.thresholds, true_scores=new.true_scores, odds=new.odds
    )


def _shares(count: int) -> np.ndarray:
    return np.r_[1, np.full(count - 1, 1 / max(count - 1, 1))]


def _tails(found: Sequence[Stratum], made: Calibration) -> list[tuple[Pairs, int, float]]:
    """For each stratum: its false pairs, how many of them may reach a margin that it is large
    enough to show, and how far the default threshold lies above that margin."""
    tails = []
    for stratum in found:
        allowed = max(round(stratum.allowance * DEFAULT_RATE * stratum.false.size), _EVIDENT)
        if stratum.false.size >= 20 * allowed:
            rate = allowed / stratum.false.size / stratum.allowance
            above = made.threshold(DEFAULT_RATE) - made.threshold(rate)
            tails.append((stratum.false, allowed, above))
    return tails


def _needed(tails: Sequence[tuple[Pairs, int, float]], shift: np.ndarray) -> float:
    """The default threshold that all strata need."""
    reached = (np.partition(false.margins(shift), -n)[-n] + above for false, n, above in tails)
    return max(reached, default=-np.inf)


def _best_shift(
    found: Sequence[Stratum], made: Calibration, free: Sequence[bool], fixed: bool = False
) -> np.ndarray:
    """The `free` weights with which most true pairs pass. A `fixed` threshold cannot fall."""
    trues = [stratum.true.drawn(_DRAWN // 4) for stratum in found if stratum.has_both]
    least = made.threshold(DEFAULT_RATE) if fixed else -np.inf
    terms = [stratum.false.shift_terms for stratum in found if stratum.false.size]
    spreads = np.max([some.std(axis=0, dtype=float) for some in terms], axis=0)
    varies = spreads > 1e-3  # a network has no capture, so two of its terms never do
    shift, most = made.shift, np.where(varies & free, 2 * made.decade / spreads.clip(1e-3), 0)
    for _ in range(2):  # which pairs lie in a tail depends on the weights
        tails = [
            (false.take(np.argsort(-false.margins(shift))[: 15 * allowed + 1000]), allowed, above)
            for false, allowed, above in _tails(found, made)
        ]

        def missed(weights: np.ndarray, tails: Any = tails) -> float:
            threshold = max(_needed(tails, weights), least)
            shares = [_share_below(true.margins(weights), threshold, made) for true in trues]
            return float(_shares(len(trues)) @ shares)

        if len(tails) > 1:
            shift = _searched(missed, shift, most)
    return shift


def _kept_by_all(
    found: Sequence[Stratum], made: Calibration, fit_leeway: bool, base: Calibration | None = None
) -> Calibration:
    """With both limits moved until every stratum keeps them, and no looser than the `base`'s."""
    lacking = _needed(_tails(found, made), made.shift) - made.threshold(DEFAULT_RATE)
    made = replace(made, thresholds=_raised(made.thresholds, max(lacking, 0)))

    def odds(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        pairs = pairs.drawn(_DRAWN)
        plain = made.log_odds(pairs.scores, pairs.shift_terms @ made.shift)
        return plain, made.odds[0] * pairs.leeway_terms

    shown = [s for s in found if s is found[0] or s.true.size >= _ENOUGH_TRUE]
    trues = [(*odds(s.true), _TRUE_DIFFERENT * s.true_allowance) for s in shown]
    falses = [odds(s.false) for s in found if s.has_both]

    def limit(leeway: np.ndarray) -> float:
        lowest = min(np.quantile(plain + terms @ leeway, share) for plain, terms, share in trues)
        return float(min(lowest, base.different if base else np.inf))

    def not_ruled_out(leeway: np.ndarray) -> float:
        below = limit(leeway)
        shares = [np.mean(plain + terms @ leeway >= below) for plain, terms in falses]
        return float(_shares(len(falses)) @ shares)

    leeway = _searched(not_ruled_out, made.leeway, np.full(3, 8 * made.decade * fit_leeway))
    different = limit(leeway)
    if not found[0].named:  # copies are far too easy: keep to what is rare among strangers' pairs
        different = min(different, float(np.median(falses[0][0])))
    return replace(made, leeway=leeway, different=different)


def _fit_for_decades(found: Sequence[Stratum], made: Calibration) -> Calibration:
    """Photos of one time are easy, and a lower limit that suits them rules out old photos."""
    if any(s.spans_decades and s.true.size >= _ENOUGH_TRUE for s in found):
        return made
    false = found[0].false.drawn(_DRAWN)
    odds = made.log_odds(false.scores, false.shift_terms @ made.shift)
    return replace(made, different=min(made.different, float(np.quantile(odds, _MOST_RULED_OUT))))


def _raised(thresholds: np.ndarray, by: float) -> np.ndarray:
    """In full from the default rate down. A typical stranger's margin stays where it is."""
    shares = np.log(RATES / HIGHEST_RATE) / np.log(DEFAULT_RATE / HIGHEST_RATE)
    return thresholds + by * np.minimum(shares, 1)


def _share_below(values: np.ndarray, limit: float, made: Calibration) -> float:
    """With a soft edge, so that a search has a slope to follow."""
    return float(np.clip(0.5 + (limit - values) / made.decade, 0, 1).mean())


def _searched(
    cost: Callable[[np.ndarray], float], start: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """The weights from 0 to `most` with the least cost; where `most` is 0, the `start`'s.

    A negative weight would loosen a limit for the very pairs that need it tight.
    """
    if not (free := most > 0).any():
        return start

    def filled(values: np.ndarray) -> np.ndarray:
        weights = start.astype(np.float64)
        weights[free] = values
        return weights

    bounds = [(0, high) for high in most[free]]
    best = differential_evolution(
        lambda values: cost(filled(values)),
        bounds,
        maxiter=25,
        popsize=8,
        tol=1e-4,
        polish=False,
        seed=0,
    )
    return filled(best.x)
