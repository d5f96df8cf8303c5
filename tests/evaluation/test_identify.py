import numpy as np
import pytest
import scipy.stats
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import top_k_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from mien.datasets.identification import IdentificationSet, random_splits
from mien.evaluation.identify.benchmark import evaluate
from mien.evaluation.identify.methods import Method
from mien.learning import NearestNeighbour

PEOPLE = np.repeat(np.arange(8), 6)
RANDOM = np.random.default_rng(0)
CROPS = RANDOM.normal(size=(8, 3, 3))[PEOPLE] + RANDOM.normal(size=(48, 3, 3))
FLAT = CROPS.reshape(48, 9)


def benchmark(repeats):
    return IdentificationSet(
        "noise", CROPS, PEOPLE, (random_splits(np.arange(48), PEOPLE, 2, repeats),)
    )


class Always:
    """No scikit-learn estimator, and it ranks nobody."""

    def fit(self, X, y):
        assert X.shape[1:] == (3, 3)

    def predict(self, X):
        return np.zeros(len(X), int)


def test_figures_are_scikit_learns_on_the_same_splits():
    (result,) = evaluate(benchmark(4), [Method("ridge", RidgeClassifier())])
    shares = []
    for split in benchmark(4).protocols[0].splits:
        ridge = RidgeClassifier().fit(FLAT[split.train], PEOPLE[split.train])
        scores = ridge.decision_function(FLAT[split.test])
        shares.append([100 * top_k_accuracy_score(PEOPLE[split.test], scores, k=k) for k in (1, 5)])
    first, fifth = np.transpose(shares)
    expected = {"accuracy": first.mean(), "standard_error": scipy.stats.sem(first)}
    assert result.row.figures == pytest.approx(expected | {"rank_5": fifth.mean(), "tests": 32})
    assert result.curve[-1] == 100


def test_own_and_foreign_nearest_neighbours_agree():
    flatten = FunctionTransformer(lambda crops: crops.reshape(len(crops), -1))
    methods = [Method("a", NearestNeighbour("l2"), flatten), Method("b", KNeighborsClassifier(1))]
    ours, theirs = evaluate(benchmark(3), methods)
    assert ours.row.figures["accuracy"] == theirs.row.figures["accuracy"]
    assert not theirs.row.note


def test_one_split_takes_its_error_over_people_and_a_winning_rival_is_named():
    always, rival = evaluate(benchmark(1), [Method("a", Always()), Method("b", RidgeClassifier())])
    expected = {"accuracy": 12.5, "standard_error": scipy.stats.sem([100] + [0] * 7), "tests": 32}
    assert always.row.figures == pytest.approx(expected)
    assert len(always.curve) == 1
    assert f"b beats a by {rival.row.figures['accuracy'] - 12.5:.2f} points" in rival.row.note
