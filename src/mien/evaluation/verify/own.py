"""A researcher's own method or features in the pair-matching benchmark."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from mien.datasets.pair_protocols import Training
from mien.errors import MienError
from mien.evaluation.own_method import checked_features, method_error
from mien.evaluation.verify.benchmark import UNKNOWN, PairBenchmark, PairResult
from mien.evaluation.verify.thesis import Recipe, decided, fold_components, recipe_margins

_SECTION = "Your own"


def method_results(benchmark: PairBenchmark, name: str, method: Any) -> Iterator[PairResult]:
    """A pair classifier or a transformer of aligned crops, or a function from crops to features."""
    crops = benchmark.crops

    def run(_: int, training: Training, test: np.ndarray) -> np.ndarray:
        fresh = clone(method, safe=False)
        if not hasattr(method, "predict"):
            features = fresh.fit(crops[training.without_spare().photos]).transform(crops)
            return decided(checked_features(features, len(crops), name), training, test)
        pairs, same = training.all_pairs()
        fresh.fit(crops[pairs], 2 * same - 1)
        called = np.asarray(fresh.predict(crops[test])) > 0
        if not hasattr(method, "decision_function"):
            return called - 0.5
        scores = fresh.decision_function(crops[test])
        return scores - (scores[called].min() if called.any() else scores.max() + 1)

    try:
        if hasattr(method, "fit"):
            yield benchmark.result(name, benchmark.margins(name, run), _SECTION, outside=UNKNOWN)
        else:
            features = checked_features(method(crops), len(crops), name)
            yield from feature_results(benchmark, name, features)
    except MienError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise method_error(name, error) from None


def feature_results(
    benchmark: PairBenchmark, name: str, features: np.ndarray
) -> Iterator[PairResult]:
    """As they are, and with the thesis's PCA and metric."""
    margins = benchmark.margins(
        name, lambda _, known, test: decided(features, known.all_spare(), test)
    )
    yield benchmark.result(name, margins, _SECTION, outside=UNKNOWN)
    label, components = f"{name} {Recipe()}", fold_components(benchmark, features)
    margins = recipe_margins(benchmark, label, components, Recipe())
    yield benchmark.result(label, margins, _SECTION, outside=UNKNOWN)
