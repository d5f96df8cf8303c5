"""A researcher's own method or features in the pair-matching benchmark."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from sklearn.base import clone

from mien.datasets.pair_protocols import Training
from mien.errors import DataError, MienError
from mien.evaluation.verify.benchmark import PairBenchmark, PairResult
from mien.evaluation.verify.thesis import Recipe, decided, fold_components, recipe_result
from mien.names import name_key

_SECTION = "Your own"


def method_results(benchmark: PairBenchmark, name: str, method: Any) -> Iterator[PairResult]:
    """A pair classifier or a transformer of aligned crops, or a function from crops to features."""
    crops = benchmark.crops

    def run(_: int, training: Training, test: np.ndarray) -> np.ndarray:
        fresh = clone(method, safe=False)
        if not hasattr(method, "predict"):
            features = fresh.fit(crops[training.without_spare().photos]).transform(crops)
            return decided(_checked(features, len(crops), name), training, test)
        pairs, same = training.all_pairs()
        fresh.fit(crops[pairs], 2 * same - 1)
        called = np.asarray(fresh.predict(crops[test])) > 0
        if not hasattr(method, "decision_function"):
            return called - 0.5
        scores = fresh.decision_function(crops[test])
        return scores - (scores[called].min() if called.any() else scores.max() + 1)

    try:
        if hasattr(method, "fit"):
            yield benchmark.result(name, benchmark.margins(name, run), _SECTION)
        else:
            yield from feature_results(benchmark, name, _checked(method(crops), len(crops), name))
    except MienError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise MienError(f"--method {name}: {type(error).__name__}: {error}") from None


def feature_results(
    benchmark: PairBenchmark, name: str, features: np.ndarray
) -> Iterator[PairResult]:
    """As they are, and with the thesis's PCA and metric."""
    margins = benchmark.margins(
        name, lambda _, known, test: decided(features, known.all_spare(), test)
    )
    yield benchmark.result(name, margins, _SECTION)
    yield recipe_result(benchmark, name, fold_components(benchmark, features), Recipe(), _SECTION)


def read_features(file: Path, photos: list[str]) -> np.ndarray:
    """The row of `features` for each photo: the one whose entry in `paths` ends most like it."""
    try:
        with np.load(file) as arrays:
            names = arrays["paths"].astype(str).tolist()
            features = arrays["features" if "features" in arrays else "templates"]
    except KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile:
        raise DataError(
            f"{file}: expected a NumPy .npz file with the arrays paths and features"
        ) from None
    features = _checked(features, len(names), str(file))
    rows: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for row, name in enumerate(names):
        for ending in _endings(name):
            rows[ending].setdefault(name, row)  # of a photo's faces, the main one comes first
    chosen: list[int] = []
    for photo in photos:
        found = next(
            (rows[end] for end in _endings(str(Path(photo).absolute())) if end in rows), {}
        )
        if len(found) != 1:
            raise DataError(
                f"{file}: {'several paths fit' if found else 'no features for'} {photo}"
            )
        chosen += found.values()
    if len(set(chosen)) < len(chosen):
        raise DataError(f"{file}: one path fits several photos; give the paths with their folders")
    return features[chosen]


def _endings(path: str) -> list[tuple[str, ...]]:
    """Longest first, and without the suffix, which an exported crop does not share."""
    pure = PureWindowsPath(name_key(path))
    parts = (*pure.parent.parts, pure.stem)
    return [parts[start:] for start in range(len(parts))]


def _checked(features: Any, count: int, name: str) -> np.ndarray:
    features = np.asarray(features)
    if features.ndim < 2 or len(features) != count or features.dtype.kind not in "buif":
        raise DataError(f"{name}: expected {count} rows of numbers, not the shape {features.shape}")
    if not np.isfinite(features).all():
        raise DataError(f"{name}: the features hold NaN or infinity")
    return features.reshape(count, -1).astype(np.float32)
