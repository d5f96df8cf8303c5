import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from mien.learning import KISSME, L2MetricLearning
from mien.learning.metric import best_threshold
from mien.recognition import PairMatcher

LEARNERS = [KISSME(), L2MetricLearning(4), PairMatcher(n_components=4, shrinkage=0.01)]


def pairs(count, dimensions=12, seed=0):
    """Identity lies in four quiet directions, beside two loud ones of noise."""
    rng, y = np.random.default_rng(seed), np.resize([1, -1], count)
    X = rng.normal(0, 0.1, (count, 2, dimensions))
    people = rng.normal(size=(count, 2, 4))
    people[y == 1, 1] = people[y == 1, 0]
    X[..., :4] += people
    X[..., 4:6] += rng.normal(0, 5, (count, 2, 2))
    return X, y


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_learned_metric_separates_what_euclidean_distance_cannot(learner):
    (X, y), (test, truth) = pairs(600), pairs(600, seed=1)
    euclidean = -np.linalg.norm(test[:, 0] - test[:, 1], axis=1)
    assert np.mean((euclidean >= best_threshold(euclidean, truth == 1)) == (truth == 1)) < 0.65
    fitted = clone(learner).fit(X, y)
    assert np.mean(fitted.predict(test) == truth) > 0.9
    np.testing.assert_allclose(fitted.pair_score(test), fitted.pair_score(test[:, ::-1]), atol=1e-5)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_fewer_pairs_than_dimensions_still_help(learner):
    assert clone(learner).fit(*pairs(60, 100)).score(*pairs(400, 100, 1)) > 0.85


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_learners_work_in_a_grid_search_and_refuse_other_labels(learner):
    X, y = pairs(200)
    assert GridSearchCV(learner, {"shrinkage": [0.01, 1]}, cv=2).fit(X, y).best_score_ > 0.9
    with pytest.raises(ValueError, match="-1"):
        clone(learner).fit(X, y > 0)


def test_kissme_is_the_difference_of_the_inverse_covariances():
    rng, y = np.random.default_rng(0), np.resize([1, -1], 500)
    X = (
        rng.normal(size=(500, 2, 5))
        * np.where(y == 1, 1, 3)[:, None, None]
        @ rng.normal(size=(5, 5))
    )
    same, different = (d.T @ d / len(d) for d in ((X[:, 0] - X[:, 1])[y == k] for k in (1, -1)))
    expected = np.linalg.inv(same) - np.linalg.inv(different)
    np.testing.assert_allclose(
        KISSME(shrinkage=0).fit(X, y).get_mahalanobis_matrix(), expected, rtol=1e-5
    )


def test_the_l2_metric_whitens_the_true_pairs():
    X, y = pairs(400)
    mapped = L2MetricLearning(shrinkage=0).fit(X, y).transform((X[:, 0] - X[:, 1])[y == 1])
    np.testing.assert_allclose(mapped.T @ mapped / len(mapped), np.eye(12), atol=1e-6)


def test_the_pair_matcher_takes_crops():
    rng, y = np.random.default_rng(0), np.resize([1, -1], 80)
    crops = rng.uniform(0, 255, (80, 2, 20, 20))
    crops[y == 1, 1] = crops[y == 1, 0] + rng.normal(0, 10, (40, 20, 20))
    assert PairMatcher().fit(crops[:60], y[:60]).score(crops[60:], y[60:]) > 0.95
