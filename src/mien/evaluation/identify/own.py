"""A researcher's own method or features in the identification benchmark."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import make_pipeline

from mien.datasets.pair_protocols import draw_pairs
from mien.errors import MienError
from mien.evaluation.identify.methods import Method
from mien.evaluation.own_method import checked_features, method_error
from mien.learning.lda import LDA
from mien.learning.neighbour import NearestNeighbour

_PAIRS = 1000  # true ones that a pair learner is given, at most, and as many false ones


def own_methods(name: str, method: Any, crops: np.ndarray) -> Iterator[Method]:
    """A classifier of crops; or what pair matching takes: a pair learner, a transformer, or a
    function from crops to vectors. Their vectors go to the nearest neighbour by cosine."""
    if hasattr(method, "pair_score") and hasattr(method, "transform"):
        yield Method(name, make_pipeline(_PairTaught(method), NearestNeighbour()))
    elif hasattr(method, "fit") and hasattr(method, "predict"):
        yield Method(name, method)
    elif hasattr(method, "fit") and hasattr(method, "transform"):
        yield Method(name, make_pipeline(method, NearestNeighbour()))
    elif callable(method):
        try:
            features = method(crops)
        except Exception as error:  # the user's code may raise anything
            raise method_error(name, error) from None
        yield from feature_methods(name, checked_features(features, len(crops), name))
    else:
        raise MienError(f"--method {name}: expected a function, or fit with predict or transform")


def feature_methods(name: str, features: np.ndarray) -> Iterator[Method]:
    """As they are, and with the publication's LDA."""
    yield Method(name, NearestNeighbour(), features=features)
    yield Method(f"{name} + LDA", make_pipeline(LDA(), NearestNeighbour()), features=features)


class _PairTaught(TransformerMixin, BaseEstimator):
    """A pair learner that is taught by pairs of the training pictures."""

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        pairs, same = draw_pairs(y, _PAIRS, np.random.default_rng(0))
        if not len(pairs):
            raise MienError("a pair learner needs two training pictures of a person")
        self.learner_ = clone(self.learner, safe=False).fit(X[pairs], 2 * same - 1)
        return self

    def transform(self, X: np.ndarray) -> Any:
        return self.learner_.transform(X)
