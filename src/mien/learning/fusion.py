"""Decision fusion: a classifier for each part of a description, and one verdict from them all."""

from typing import Any, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted, validate_data

from mien.errors import MienError
from mien.learning.classifier import PosteriorClassifier, encode_classes
from mien.learning.lda import ProbabilisticClassifier

RULES = ("sum", "product", "max", "vote")


class DecisionFusion(PosteriorClassifier):
    """Combines the posteriors of a classifier on each of `parts` equal runs of columns.

    Parameters
    ----------
    estimator
        Any classifier with `predict_proba`; by default a `ProbabilisticClassifier`.
    parts
        For `BlockStatistics`, the number of bands. Never more are made than there are columns.
    rule
        "sum", "product" or "max" of the posteriors, or a "vote" in which the sum breaks ties.
    """

    def __init__(self, estimator: Any = None, parts: int = 12, rule: str = "sum") -> None:
        self.estimator = estimator
        self.parts = parts
        self.rule = rule

    def fit(self, X: Any, y: Any) -> Self:
        if self.rule not in RULES:
            raise MienError(f"rule must be one of {', '.join(RULES)}, not {self.rule!r}")
        estimator = ProbabilisticClassifier() if self.estimator is None else self.estimator
        if self.parts < 1 or not hasattr(estimator, "predict_proba"):
            raise MienError("expected at least 1 part, and an estimator with predict_proba")
        X, y = validate_data(self, X, y)
        self.classes_, labels = encode_classes(y)
        parts = np.array_split(X, min(self.parts, X.shape[1]), axis=1)
        self.estimators_ = [clone(estimator).fit(part, labels) for part in parts]
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        parts = np.array_split(validate_data(self, X, reset=False), len(self.estimators_), axis=1)
        logs = np.stack(list(map(_log_posteriors, self.estimators_, parts, strict=True)))
        if self.rule == "product":
            return logs.sum(axis=0)
        if self.rule == "max":
            # Posteriors near 1 round to it; the lead over the runner-up still tells them apart.
            runner_up = np.partition(logs, -2, axis=2)[..., -2:-1]
            return (logs - 1e-9 * runner_up * (logs > runner_up)).max(axis=0)
        total = logsumexp(logs, axis=0)
        if self.rule == "sum":
            return total
        votes = (logs.argmax(axis=2)[..., None] == np.arange(len(self.classes_))).sum(axis=0)
        with np.errstate(divide="ignore"):
            return np.logaddexp(np.log(votes), total - np.log(2 * len(logs)))


def _log_posteriors(estimator: Any, X: np.ndarray) -> np.ndarray:
    if isinstance(estimator, PosteriorClassifier):
        return estimator.predict_log_proba(X)
    return np.log(np.maximum(estimator.predict_proba(X), 1e-30))
