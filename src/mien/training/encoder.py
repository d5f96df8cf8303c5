"""The recipe for the encoder: the metric, its cohort, and the reading of how a photo was taken."""

import numpy as np

from mien.learning.discriminant import class_contrasts, mean_contrasts
from mien.learning.logistic import log_odds
from mien.recognition.encoder import CaptureMap, PairEncoder, studio_cues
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

    posed = np.where(samples.databases == main, 0, samples.databases + 1)
    originals, points = ~samples.copies, space.points
    cues = studio_cues(samples.conditions)
    axes, bias, studio, limits = capture_axes(
        space.within @ points, points[originals], cues[originals], posed[originals]
    )
    capture = space.projection(axes)
    capture.offset[0] -= bias
    return PairEncoder(embedding, CaptureMap(capture, studio, limits))


def capture_axes(
    residuals: np.ndarray, points: np.ndarray, cues: np.ndarray, studios: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """A `CaptureMap`'s axes among the centred `points`, its bias, cues' weights and limits.

    The scatter of the `residuals` is that of one person's photos. `studios` numbers each point's
    studio, with 0 for none. They count alike, and together as much as the rest.
    """
    variances, axes = (a[..., -_CAPTURE_AXES:] for a in np.linalg.eigh(residuals.T @ residuals))
    features, posed = np.hstack([points, cues]), studios > 0
    weights, bias, limits = np.zeros(features.shape[1], np.float32), 0.0, np.zeros(2, np.float32)
    if posed.any() and not posed.all():
        shares = np.where(posed, 1 / len(set(studios[posed])), 1) / np.bincount(studios)[studios]
        weights, bias = log_odds(features, posed, penalty=0.01, weights=shares)
        # The limits keep an odd photo from earning an extreme threshold.
        lowest = np.quantile(features[~posed] @ weights + bias, 0.1)
        limits = np.array([min(lowest, 0), _SURELY_POSED], np.float32)
    size = points.shape[1]
    axes = np.vstack([weights[:size], axes.T / np.sqrt(2 * variances.sum())])
    return axes, bias, weights[size:], limits


def _cohort(samples: Samples) -> np.ndarray:
    """As many different people as there are, and the small databases' before the large ones'."""
    order = np.random.default_rng(0).permutation(len(samples))
    order = order[np.argsort(samples.people[order], kind="stable")]
    people = samples.people[order]
    turn = np.arange(len(order)) - np.searchsorted(people, people)
    sizes = np.bincount(samples.databases)[samples.databases[order]]
    priority = np.lexsort((np.random.default_rng(1).random(len(order)), (turn + 1) * sizes))
    return order[priority[turn[priority] < _COHORT_PER_PERSON]][:COHORT]
