"""The nearest among many vectors."""

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.jit import kernel

_BLOCK = 1024  # vectors that are multiplied at once


def neighbour_graph(
    vectors: np.ndarray, count: int, wanted: int | None = None, batch: Batch = ALL_CORES
) -> np.ndarray:
    """For the first `wanted` of `(n, d)` unit vectors, the `min(count, n - 1)` others with the
    largest dot product, best first. A product is computed once, for both of its vectors."""
    shape = len(vectors), max(min(count, len(vectors) - 1), 0)
    products, others = np.full(shape, -2, np.float32), np.zeros(shape, np.int64)
    lowest = np.full(len(vectors), -2, np.float32)
    starts = range(0, len(vectors), _BLOCK) if shape[1] else ()
    asked = vectors[:wanted]
    blocks = [(top, left) for top in starts for left in starts if left >= top < len(asked)]
    for top, left in batch.steps(blocks, "Comparing"):
        block = asked[top : top + _BLOCK] @ vectors[left : left + _BLOCK].T
        _keep_best(block, top, left, lowest, products, others)
    return others[:wanted]


@kernel
def _keep_best(
    block: np.ndarray,
    top: int,
    left: int,
    lowest: np.ndarray,
    products: np.ndarray,
    others: np.ndarray,
) -> None:
    """Insert into the sorted rows of `products` and `others`; `lowest` is their last column."""
    for y in range(block.shape[0]):
        for x in range(y + 1 if top == left else 0, block.shape[1]):
            value = block[y, x]
            if value <= min(lowest[top + y], lowest[left + x]):
                continue
            for row, other in ((top + y, left + x), (left + x, top + y)):
                if value > lowest[row]:
                    place = products.shape[1] - 1
                    while place and products[row, place - 1] < value:
                        products[row, place] = products[row, place - 1]
                        others[row, place] = others[row, place - 1]
                        place -= 1
                    products[row, place], others[row, place] = value, other
                    lowest[row] = products[row, -1]
