import numpy as np
import pytest

from mien.matching.neighbours import neighbour_graph


@pytest.mark.parametrize("size", [0, 1, 2, 7, 2100])
def test_the_graph_equals_sorting_all_products(size):
    vectors = np.random.default_rng(0).normal(size=(size, 8)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    products = vectors @ vectors.T - 9 * np.eye(size)
    found = np.take_along_axis(products, neighbour_graph(vectors, 5), axis=1)
    assert found == pytest.approx(-np.sort(-products)[:, : min(5, max(size - 1, 0))], abs=1e-5)
