import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mien.learning.boosted_trees import boost
from mien.learning.discriminant import Blocks, Subspace, class_contrasts
from mien.learning.embedding import Embedding
from mien.storage.quantised import Quantised
from mien.training.calibration import tail_thresholds


@given(st.integers(1, 4), st.integers(1, 9), st.integers(1, 3000))
def test_quantised_products_agree_with_floats(stack, rows, length):
    rng = np.random.default_rng(length)
    matrix, vectors = rng.normal(size=(stack, rows, length)), rng.normal(size=(stack, length))
    expected, quantised = np.einsum("srl,sl->sr", matrix, vectors), Quantised.of(matrix)
    for found in (quantised.apply(vectors), quantised.apply(vectors[None])[0]):
        np.testing.assert_allclose(found, expected, atol=0.05 * length**0.5)


def test_integer_products_do_not_overflow():
    assert Quantised.of(np.ones((1, 50_000))).apply(np.ones(50_000))[0] == pytest.approx(
        50_000, 1e-4
    )


def test_class_contrasts_give_the_scatter_within_classes():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(14, 3)), rng.permutation([0] * 5 + [1] * 4 + [2] * 4 + [3])
    residuals = X - np.array([X[labels == label].mean(axis=0) for label in labels])
    rows = class_contrasts(labels) @ X
    np.testing.assert_allclose(rows.T @ rows, residuals.T @ residuals / 10, atol=1e-6)


def test_one_description_is_embedded_as_in_a_batch_and_after_storing():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(50), 3)
    X = (rng.normal(size=(50, 40))[people] + rng.normal(0, 0.3, (150, 40))).astype(np.float32)
    fitted = Subspace.of(
        X, class_contrasts(people), [Blocks(3, 8, 5), Blocks(1, 16, 9)], 20
    ).embedding(10, 0.4)
    vectors, levels = fitted.apply(X)
    vector, level = Embedding.from_arrays(fitted.to_arrays()).apply(X[7])
    np.testing.assert_allclose(vector, vectors[7], atol=1e-3)
    assert level == pytest.approx(levels[7], abs=1e-3)
    assert np.mean(people[np.argsort(vectors @ vectors.T)[:, -2]] == people) > 0.9


def test_thresholds_are_quantiles_and_their_extrapolation_errs_on_the_safe_side():
    false = np.random.default_rng(0).normal(size=200_000)
    rates = np.array([0.1, 1e-3, 1e-5, 1e-7])
    found = tail_thresholds(false, rates, 1e-3)
    np.testing.assert_allclose(found[:2], stats.norm.isf(rates[:2]), atol=0.05)
    assert (found[2:] > stats.norm.isf(rates[2:])).all()


def test_boosted_trees_learn_a_ring():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 64, (6000, 10), np.uint8)
    ring = np.abs(np.hypot(X[:, 0] - 32.0, X[:, 1] - 32.0) - 20) < 6
    trees = boost(
        X[:4000][ring[:4000]], X[:4000][~ring[:4000]], X[4000:5000][ring[4000:5000]], 80, 0.02, rng
    )
    starts = np.arange(5000, 6000, dtype=np.uint32) * 10
    kept, scores = trees.survivors(X.ravel(), starts, np.arange(10, dtype=np.uint32))
    assert np.mean(np.isin(starts, kept[scores > 0]) == ring[5000:]) > 0.92


@pytest.mark.parametrize("rows", [1, 3, 6, 9])
@pytest.mark.parametrize("length", [1, 31, 32, 33, 64, 72])
def test_integer_products_are_exact_whatever_is_left_over_of_rows_and_runs(rows, length):
    rng = np.random.default_rng(0)
    values, vectors = rng.integers(-127, 128, (2, rows, length)), rng.integers(-9, 9, (2, length))
    vectors[:, 0] = 32767
    found = Quantised(values.astype(np.int8), np.ones((2, rows), "f")).apply(vectors.astype("f"))
    np.testing.assert_array_equal(found, np.einsum("srl,sl->sr", values, vectors))
