"""The recipe for the encoder: the metric, its cohort, and the reading of how a photo was taken."""

import numpy as np

from mien.learning.discriminant import class_contrasts, mean_contrasts
from mien.learning.logistic import log_odds
from mien.recognition.encoder import PairEncoder, studio_cues
from mien.recognition.matcher import COHORT, PairMatcher
from mien.recognition.patches import PatchDescriptor
from mien.training.samples import Samples

_NUISANCE = 10  # the weight of the databases' mean faces, as variation that must not count
_COHORT_PER_PERSON = 4
_CAPTURE_AXES = 12
_SURELY_POSED = 3.0  # log-odds; the training databases' own photos reach far more than a user's


def fit_encoder(samples: Samples, descriptor: PatchDescriptor, main: int) -> PairEncoder:
    """Photos count as posed if they are not from the database `main`."""
    matcher = PairMatcher(descriptor.blocks)
    space = matcher.reduce(samples.descriptions, class_contrasts(samples.people))
    nuisance = mean_contrasts(samples.databases) * _NUISANCE**0.5
    embedding = space.embedding(matcher.n_components, matcher.shrinkage, _cohort(samples), nuisance)

    residuals = space.within @ space.points
    variances, axes = (a[..., -_CAPTURE_AXES:] for a in np.linalg.eigh(residuals.T @ residuals))
    size = space.points.shape[1]
    features = np.hstack([space.points, studio_cues(samples.conditions)])[~samples.copies]
    weights, bias, limits = _studio(features, samples.databases[~samples.copies], main)
    capture = space.projection(np.vstack([weights[:size], axes.T / np.sqrt(2 * variances.sum())]))
    capture.offset[0] -= bias
    return PairEncoder(embedding, capture, weights[size:], limits)


def _studio(
    features: np.ndarray, databases: np.ndarray, main: int
) -> tuple[np.ndarray, float, np.ndarray]:
    """Logistic regression in which the other databases count alike, and together as the main one.
    Its limits keep an odd photo from earning an extreme threshold."""
    posed, others = databases != main, len(set(databases) - {main})
    if not others or posed.all():
        return np.zeros(features.shape[1], np.float32), 0.0, np.zeros(2, np.float32)
    shares = np.where(posed, 1 / others, 1) / np.bincount(databases)[databases]
    weights, bias = log_odds(features, posed, penalty=0.01, weights=shares)
    lowest = np.quantile(features[~posed] @ weights + bias, 0.1)
    return weights, bias, np.array([min(lowest, 0), _SURELY_POSED], np.float32)


def _cohort(samples: Samples) -> np.ndarray:
    """As many different people as there are, and the small databases' before the large ones'."""
    order = np.random.default_rng(0).permutation(len(samples))
    order = order[np.argsort(samples.people[order], kind="stable")]
    people = samples.people[order]
    turn = np.arange(len(order)) - np.searchsorted(people, people)
    sizes = np.bincount(samples.databases)[samples.databases[order]]
    priority = np.lexsort((np.random.default_rng(1).random(len(order)), (turn + 1) * sizes))
    return order[priority[turn[priority] < _COHORT_PER_PERSON]][:COHORT]
