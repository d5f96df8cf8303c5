"""Running identification methods on a database's splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import gen_batches

from mien.batch import ALL_CORES, Batch
from mien.datasets.identification import IdentificationProtocol, IdentificationSet
from mien.errors import MienError
from mien.evaluation.identify.methods import Method
from mien.evaluation.table import Row, standard_error
from mien.learning.classifier import ScoringClassifier


@dataclass(frozen=True)
class RankResult:
    """`curve[r]` is the percentage of tests whose person is among the first r + 1 candidates.

    It has only its first point if the method names a person without ranking the others.
    """

    row: Row
    curve: np.ndarray


def evaluate(
    benchmark: IdentificationSet, methods: Iterable[Method], batch: Batch = ALL_CORES
) -> Iterator[RankResult]:
    """Each method's rank-1 accuracy on each of its protocols, all on the same splits.

    The standard error is over the splits, or over the people where there is only one split.
    """
    crops = benchmark.crops

    @lru_cache(2)  # the usual descriptor keeps coming back
    def described(descriptor: Any) -> np.ndarray:
        if descriptor is None:
            return crops
        chunks = [crops[some] for some in gen_batches(len(crops), 50)]
        return np.concatenate(list(batch.map(descriptor.transform, chunks, "Describing")))

    leaders: dict[tuple[str, str], Row] = {}
    for method in methods:
        protocols = benchmark.protocols if method.contest else benchmark.protocols[:1]
        X = described(method.descriptor) if method.features is None else method.features
        ranks = _ranks(method, X, benchmark.people, protocols, batch)
        for protocol, found in zip(protocols, ranks, strict=True):
            figures, curve = _summary(protocol, found, benchmark.people)
            leader, note = leaders.get((method.section, protocol.name)), ""
            lead = figures["accuracy"] - leader.figures["accuracy"] if leader else 0
            if leader and method.contest and lead > 1e-9:
                note = f"{protocol.name}: {method.name} beats {leader.method} by {lead:.2f} points."
            row = Row(benchmark.name, protocol.name, method.name, figures, method.section, note)
            leaders.setdefault((method.section, protocol.name), row)
            yield RankResult(row, curve)


def _ranks(
    method: Method,
    X: np.ndarray,
    people: np.ndarray,
    protocols: Sequence[IdentificationProtocol],
    batch: Batch,
) -> list[list[np.ndarray]]:
    """For each protocol and split, its tests' ranks. Splits that train alike share one fit."""
    tests: dict[tuple[int, ...], list[int]] = {}
    for split in (split for protocol in protocols for split in protocol.splits):
        tests.setdefault(tuple(split.train), []).extend(split.test)

    def run(train: tuple[int, ...]) -> np.ndarray:
        taught, test, ranks = list(train), np.unique(tests[train]), np.zeros(len(X))
        try:
            model, data = _fitted(method.classifier, X, taught, people[taught])
            ranks[test] = _true_ranks(model, data[test], people[test])
        except MemoryError:
            raise
        except Exception as error:  # a user's own estimator may raise anything
            kind = "" if isinstance(error, MienError) else f"{type(error).__name__}: "
            raise MienError(f"{method.name}: {kind}{' '.join(str(error).split())}") from error
        return ranks

    ranks = dict(zip(tests, batch.map(run, list(tests), method.name), strict=True))
    return [[ranks[tuple(s.train)][s.test] for s in protocol.splits] for protocol in protocols]


def _fitted(
    classifier: Any, X: np.ndarray, train: list[int], people: np.ndarray
) -> tuple[Any, np.ndarray]:
    """A fitted copy, and `X` as it takes it: flattened if it refuses `(n, height, width)`."""
    model = clone(classifier, safe=False)
    try:
        model.fit(X[train], people)
    except ValueError as error:
        if X.ndim == 2 or isinstance(error, MienError):
            raise
        return _fitted(classifier, X.reshape(len(X), -1), train, people)
    return model, X


def _true_ranks(model: Any, X: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Where each true person comes among the candidates, from 1; infinity if that is unknown."""
    if isinstance(model, ScoringClassifier):
        return _places(model.class_scores(X), model.classes_, people)
    named = np.asarray(model.predict(X))
    if named.shape != people.shape:
        raise MienError(f"expected predict to give the shape {people.shape}, not {named.shape}")
    ranks = np.full(len(X), np.inf)
    for name in ("decision_function", "predict_proba"):
        if hasattr(model, name) and hasattr(model, "classes_"):
            scores = np.asarray(getattr(model, name)(X))
            scores = np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
            if scores.shape[1] == len(model.classes_):
                ranks = _places(scores, np.asarray(model.classes_), people)
                break
    return np.where(named == people, 1, np.maximum(ranks, 2))


def _places(scores: np.ndarray, classes: np.ndarray, people: np.ndarray) -> np.ndarray:
    candidates = classes[np.argsort(-scores, axis=1, kind="stable")]
    return 1 + (candidates == people[:, None]).argmax(axis=1)


def _summary(
    protocol: IdentificationProtocol, ranks: list[np.ndarray], people: np.ndarray
) -> tuple[dict[str, float], np.ndarray]:
    groups, tested = ranks, people[protocol.splits[0].test]
    if len(ranks) == 1:
        groups = [ranks[0][tested == person] for person in np.unique(tested)]
    pooled = np.concatenate(ranks)
    last = people.max() + 1 if np.isfinite(pooled).all() else 1
    curve = 100 * np.searchsorted(np.sort(pooled), np.arange(last) + 1, "right") / len(pooled)
    figures = {
        "accuracy": curve[0],
        "standard_error": standard_error([100 * np.mean(group == 1) for group in groups]),
        **({"rank_5": curve[4]} if last > 5 else {}),
        "tests": len(tested),
    }
    return figures, curve
