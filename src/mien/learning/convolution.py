"""A small convolutional network, run without a neural runtime."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from mien.jit import kernel
from mien.lanes import LANES, add_product, load, store

_TILE = 6  # places that are summed at once: on AVX2, their sums fill twelve of sixteen registers


@dataclass(frozen=True)
class Convolution:
    """A correlation without padding. `weights` is `(outputs, inputs, side, side)`."""

    weights: np.ndarray
    biases: np.ndarray
    stride: int

    @cached_property
    def _blocks(self) -> np.ndarray:
        """`(blocks, 1 + side² · inputs, LANES)`: for some outputs the biases, then the weights in
        the order in which a window's values lie."""
        count = len(self.weights)
        rows = np.column_stack([self.biases, self.weights.transpose(0, 2, 3, 1).reshape(count, -1)])
        blocks = np.pad(rows, ((0, -count % LANES), (0, 0))).reshape(-1, LANES, rows.shape[1])
        return np.ascontiguousarray(blocks.swapaxes(1, 2), np.float32)

    def apply(self, maps: np.ndarray, least: float) -> np.ndarray:
        """From float32 `(n, height, width, inputs)` to `(n, rows, columns, outputs)`, with no value
        below `least`."""
        (outputs, _, side, _), (count, height, width, _) = self.weights.shape, maps.shape
        rows, columns = (height - side) // self.stride + 1, (width - side) // self.stride + 1
        size = count * rows * columns * outputs
        out = np.empty(size + _TILE * outputs + LANES, np.float32)
        starts = _starts(maps.shape, rows, columns, self.stride)
        shape = side, side * maps.shape[3], width * maps.shape[3], outputs
        _weighted_sums(maps.ravel(), starts, self._blocks, shape, least, out)
        return out[:size].reshape(count, rows, columns, outputs)


@dataclass(frozen=True)
class ConvNet:
    """Convolutions with a rectifier between each two. It maps a picture of any size to a grid."""

    layers: tuple[Convolution, ...]

    def apply(self, pictures: np.ndarray) -> np.ndarray:
        """From float32 `(n, height, width)` to `(outputs, n, rows, columns)`."""
        maps = pictures[..., None]
        for layer in self.layers:
            maps = layer.apply(maps, -1e30 if layer is self.layers[-1] else 0.0)
        return maps.transpose(3, 0, 1, 2)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        arrays = {f"{name}/strides": np.array([layer.stride for layer in self.layers], np.int32)}
        for index, layer in enumerate(self.layers):
            arrays[f"{name}/{index}/weights"] = layer.weights.astype(np.float16)
            arrays[f"{name}/{index}/biases"] = layer.biases
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], name: str) -> Self:
        layers = (
            Convolution(arrays[f"{name}/{index}/weights"], arrays[f"{name}/{index}/biases"], stride)
            for index, stride in enumerate(arrays[f"{name}/strides"].tolist())
        )
        return cls(tuple(layers))


@lru_cache(maxsize=128)
def _starts(shape: tuple[int, ...], rows: int, columns: int, stride: int) -> np.ndarray:
    """Where each window begins in the flat maps; filled up to whole tiles."""
    index, y, x = np.indices((shape[0], rows, columns), np.uint32, sparse=True)
    starts = (((index * shape[1] + y * stride) * shape[2] + x * stride) * shape[3]).ravel()
    return np.pad(starts, (0, -len(starts) % _TILE))


@kernel
def _weighted_sums(
    values: np.ndarray,
    starts: np.ndarray,
    blocks: np.ndarray,
    shape: tuple[int, int, int, int],
    least: float,
    out: np.ndarray,
) -> None:
    """A window is `side` runs of values, `pitch` apart. Not BLAS, which would need each window
    copied out, and whose own threads would fight a batch's.

    A place's last block may spill into the next place, so it is written first.
    """
    (side, run, pitch, outputs), u = shape, np.uint64
    for place in range(0, len(starts), _TILE):
        p, q, r = u(starts[place]), u(starts[place + 1]), u(starts[place + 2])
        s, t, v = u(starts[place + 3]), u(starts[place + 4]), u(starts[place + 5])
        for block in range(len(blocks) - 1, -1, -1):
            at = block * blocks.shape[1] * LANES
            a = b = c = d = e = f = load(blocks, at)
            for y in range(side):
                for x in range(y * pitch, y * pitch + run):
                    at += LANES
                    weights, i = load(blocks, at), u(x)
                    a = add_product(a, weights, values[p + i])
                    b = add_product(b, weights, values[q + i])
                    c = add_product(c, weights, values[r + i])
                    d = add_product(d, weights, values[s + i])
                    e = add_product(e, weights, values[t + i])
                    f = add_product(f, weights, values[v + i])
            at = place * outputs + block * LANES
            store(out, at, a, least)
            store(out, at + outputs, b, least)
            store(out, at + 2 * outputs, c, least)
            store(out, at + 3 * outputs, d, least)
            store(out, at + 4 * outputs, e, least)
            store(out, at + 5 * outputs, f, least)
