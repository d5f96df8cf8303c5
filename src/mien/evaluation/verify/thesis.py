"""The thesis's comparison: features of the aligned face, PCA, a metric, a distance, a decision."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import paired_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.extmath import randomized_svd

from mien.datasets.pair_protocols import Training
from mien.evaluation.verify.benchmark import PairBenchmark, PairResult, stacked
from mien.features import BlockStatistics, LBPHistograms, ZernikeHistograms
from mien.learning import KISSME, L2MetricLearning
from mien.learning.metric import best_threshold

MOST_COMPONENTS = 400
_NEIGHBOURS = 25

_LZM: dict[str, Any] = {"layers": 1, "grid": 8, "bins": 12}
_FEATURES: dict[str, Any] = {
    "lzm-1": ZernikeHistograms(**_LZM),
    "lzm-2": ZernikeHistograms(layers=2, grid=6, bins=8),
    "lbp": LBPHistograms(scales=0, block=12),
    "gabor": BlockStatistics("gabor", orientations=8, statistics=("mean", "variance")),
    "steerable": BlockStatistics("steerable", orientations=8, statistics=("mean", "variance")),
}
_SETTINGS: dict[str, dict[str, dict[str, Any]]] = {
    "Moment order": {f"lzm-1 order {n}": {"order": n} for n in (2, 3, 5)},
    "Window": {f"lzm-1 window {n}": {"sizes": (n, 7)} for n in (3, 7, 9)},
    "Grid": {f"lzm-1 grid {n}": {"grid": n} for n in (4, 12)},
}
_METRICS = {"l2ml": L2MetricLearning, "kissme": KISSME}


@dataclass(frozen=True)
class Recipe:
    metric: str = "kissme"  # or "l2ml"; "pca" for none; "wpca" for whitening
    distance: str = "cosine"
    decision: str = "threshold"
    components: int = 300

    def __str__(self) -> str:
        size = "" if self.components == Recipe.components else f" pca-{self.components}"
        return f"{self.metric} {self.distance} {self.decision}{size}"

    def margins(self, points: np.ndarray, training: Training, test: np.ndarray) -> np.ndarray:
        """The metric leaves one training fold out, and the decision is fitted to that fold."""
        points = points[:, : self.components].astype(np.float32)
        if self.metric == "wpca":
            points /= points[training.without_spare().photos].std(axis=0) + 1e-6
        if self.metric in _METRICS:
            pairs, same = training.without_spare().all_pairs()
            kept = (points.shape[1] + 1) // 2
            points = _METRICS[self.metric](kept).fit(points[pairs], 2 * same - 1).transform(points)
        return decided(points, training, test, self.distance, self.decision)


def decided(
    points: np.ndarray,
    training: Training,
    test: np.ndarray,
    distance: str = "cosine",
    decision: str = "threshold",
) -> np.ndarray:
    """Margins from the distances between `points`, by a threshold or the nearest training pairs."""
    same = training.same[training.spare]
    known, tested = (
        -paired_distances(points[pairs[:, 0]], points[pairs[:, 1]], metric=distance)
        for pairs in (training.pairs[training.spare], test)
    )
    if decision == "threshold":
        return (tested - best_threshold(known, same)) / (known.std() or 1)
    count = min(_NEIGHBOURS, len(known) // 4 * 2 + 1)
    neighbours = KNeighborsClassifier(count).fit(known[:, None], same)
    return neighbours.predict_proba(tested[:, None])[:, 1] - 0.5


def fold_components(benchmark: PairBenchmark, features: np.ndarray) -> np.ndarray:
    """`(folds, photos, components)`: every photo on the principal axes of each training set.

    The photos' inner products, which know no labels or folds, are taken once; PCA in its dual
    form then sees only the training photos' own. It leaves out the fold that sets the threshold,
    as photos that it has seen lie further apart than new ones.
    """
    features = features.astype(np.float32, copy=False)
    features = features - features[0]  # any origin does; one nearby keeps the precision
    products, found = features @ features.T, []
    protocol = benchmark.protocol
    sets = [protocol.training(fold).without_spare().photos for fold in protocol.tested]
    count = min(MOST_COMPONENTS, features.shape[1], min(map(len, sets)) - 1)
    for photos in benchmark.batch.steps(sets, "PCA"):
        centred = products[:, photos]
        centred -= centred[photos].mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        axes, values, _ = randomized_svd(
            centred[photos], count, n_oversamples=60, n_iter=1, random_state=0
        )
        floored = np.maximum(values, 1e-6 * values[0])
        found.append(centred @ (axes / np.sqrt(floored * values[0] / len(photos))))
    return np.array(found, np.float16)


def recipe_margins(
    benchmark: PairBenchmark, label: str, components: np.ndarray, recipe: Recipe
) -> np.ndarray:
    by_fold = dict(zip(benchmark.protocol.tested, components, strict=True))
    return benchmark.margins(label, lambda fold, *rest: recipe.margins(by_fold[fold], *rest))


def recipe_result(
    benchmark: PairBenchmark, name: str, components: np.ndarray, recipe: Recipe, section: str
) -> PairResult:
    label = f"{name} {recipe}"
    return benchmark.result(label, recipe_margins(benchmark, label, components, recipe), section)


def thesis_results(benchmark: PairBenchmark) -> Iterator[PairResult]:
    descriptors = _FEATURES | {
        name: ZernikeHistograms(**_LZM | settings)
        for variants in _SETTINGS.values()
        for name, settings in variants.items()
    }

    @lru_cache(2)
    def components(name: str) -> np.ndarray:
        def compute() -> np.ndarray:
            crops, transform = benchmark.crops, descriptors[name].transform
            rows = benchmark.batch.local.map(lambda crop: transform(crop[None])[0], crops, name)  # type: ignore[arg-type]
            return fold_components(benchmark, stacked(rows, len(crops), np.float32))

        return benchmark.cache.get(name, compute)

    def row(name: str, section: str, **settings: Any) -> PairResult:
        return recipe_result(benchmark, name, components(name), Recipe(**settings), section)

    for name in ("lzm-1", "lzm-2"):
        yield from _metric_table(name, row)
    for name in ("lbp", "gabor", "steerable"):
        yield from (
            row(name, "Rival features", metric=metric) for metric in ("pca", "wpca", "kissme")
        )
    for section, variants in _SETTINGS.items():
        yield from (row(name, section) for name in variants)
    for size in (50, 100, 200, MOST_COMPONENTS):
        yield row("lzm-1", "PCA size", components=size)


def _metric_table(name: str, row: Callable[..., PairResult]) -> list[PairResult]:
    results = [
        row(name, f"Metrics on {name}", metric=metric, distance=distance, decision=decision)
        for metric in ("pca", "wpca", *_METRICS)
        for distance in ("l1", "l2", "cosine")
        for decision in ("threshold", "knn")
    ]
    accuracies = [result.row.figures["accuracy"] for result in results]
    plain, whitened, learned = max(accuracies[:6]), max(accuracies[6:12]), max(accuracies[12:])
    note = (
        f"Best against best, metric learning gains {learned - plain:.1f} points over PCA, and "
        f"{learned - whitened:.1f} over whitened PCA. The thesis reports 6 to 8."
    )
    return [*results[:-1], replace(results[-1], row=replace(results[-1].row, note=note))]
