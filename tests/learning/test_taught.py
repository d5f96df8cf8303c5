import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from mien.batch import Batch
from mien.learning import TaughtMetric, backpropagation
from mien.learning.embedding import unit
from mien.learning.taught import telling_axes

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 16)).astype(np.float32)
CURVED = unit(np.abs(X[:, :8]) - 0.8 + 0.2 * X[:, 8:])  # mostly out of a linear map's reach


def agreement(metric):
    return (metric.transform(X[2500:]) * CURVED[2500:]).sum(axis=1).mean()


@parametrize_with_checks([TaughtMetric()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_linear_form_is_ridge_regression():
    targets = unit(X @ RNG.normal(size=(16, 5)) + 1)
    ridge = Ridge(0.25 * len(X) * X.var(axis=0).mean()).fit(X, targets)
    found = TaughtMetric().fit(X, targets).transform(X)
    np.testing.assert_allclose(found, unit(ridge.predict(X)), atol=0.03)


def test_the_network_learns_what_the_linear_form_cannot():
    network = TaughtMetric("network", regions=2, width=32, steps=300, dropout=0)
    linear = TaughtMetric().fit(X[:2500], CURVED[:2500])
    assert agreement(linear) < 0.4 < 0.9 < agreement(network.fit(X[:2500], CURVED[:2500]))
    one = network.perceptron_.apply(X[7])
    np.testing.assert_allclose(one, network.transform(X[7:8])[0], atol=2e-3)


def test_training_that_is_cut_short_goes_on_to_the_same_network(tmp_path, monkeypatch):
    monkeypatch.setattr(backpropagation, "_SAVED_EVERY", 10)
    metric, taken = TaughtMetric("network", width=16, steps=30), []

    def until_step_25(steps, *_):
        for step in steps:
            taken.append(step)
            if taken == list(range(26)):
                raise KeyboardInterrupt
            yield step

    expected = metric.fit(X, CURVED, batch=Batch(1)).transform(X)
    with pytest.raises(KeyboardInterrupt):
        metric.fit(X, CURVED, tmp_path / "state", Batch(1, until_step_25))
    found = metric.fit(X, CURVED, tmp_path / "state", Batch(1, until_step_25)).transform(X)
    assert taken[26:] == list(range(20, 30))
    np.testing.assert_array_equal(found, expected)


def test_the_first_telling_axis_is_the_one_that_predicts_and_not_the_widest():
    data = X * np.r_[5, np.ones(15)]
    axis = telling_axes(data, data[:, 3:4])[0]
    assert np.abs(axis).argmax() == 3
