"""Logistic regression, reduced to the weights that inference needs."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression


def log_odds(
    features: Any, labels: Any, penalty: float = 1.0, weights: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Coefficients and a bias that give the log-odds of a true label. Centring speeds the solver
    up. `weights` are the samples'; the `penalty` is relative to their sum."""
    centred = np.array(features, np.float32)
    mean = centred.mean(axis=0)
    centred -= mean
    if weights is not None:  # the solver's tolerance expects weights near 1
        weights, penalty = weights / weights.mean(), penalty / weights.mean()
    fitted = LogisticRegression(alpha=penalty, max_iter=500).fit(centred, labels, weights)
    coefficients = fitted.coef_[0].astype(np.float32)
    return coefficients, float(fitted.intercept_[0] - coefficients @ mean)
