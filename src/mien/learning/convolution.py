"""A small convolutional network, run without a neural runtime."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from mien.jit import kernel

_TILE = 256  # places that are summed at once: their inputs and sums stay in the first cache
_LANES = 16  # runs are rounded up to whole vectors of this length


@dataclass(frozen=True)
class Convolution:
    """A correlation without padding. `weights` is `(outputs, inputs, side, side)`. The outputs, and
    the weights of each, must be a multiple of four."""

    weights: np.ndarray
    biases: np.ndarray
    stride: int

    @cached_property
    def _blocks(self) -> np.ndarray:
        """In blocks of four outputs by four inputs, in the order in which they are used."""
        blocks = self.weights.reshape(len(self.weights) // 4, 4, -1, 4).swapaxes(1, 2)
        return np.ascontiguousarray(blocks, np.float32).reshape(*blocks.shape[:2], 16)

    def apply(self, maps: np.ndarray, rows: int, columns: int, least: float) -> np.ndarray:
        """Of `maps` `(channels, n, ·, ·)`, the top left `rows` × `columns` count. The result has
        spare rows and columns likewise, and no value below `least`."""
        (_, inputs, side, _), stride = self.weights.shape, self.stride
        shape = maps.shape[1], -(-rows // stride), -(-columns // stride)
        phases = _phases(maps, rows, columns, stride)
        offsets = _offsets(inputs, side, stride, *shape)
        return _weighted_sums(phases, offsets, self._blocks, self.biases, np.float32(least), shape)


@dataclass(frozen=True)
class ConvNet:
    """Convolutions with a rectifier between each two. It maps a picture of any size to a grid."""

    layers: tuple[Convolution, ...]

    def apply(self, pictures: np.ndarray) -> np.ndarray:
        """From float32 `(n, height, width)` to `(outputs, n, rows, columns)`."""
        maps, (rows, columns) = pictures[None], pictures.shape[1:]
        for layer in self.layers:
            maps = layer.apply(maps, rows, columns, -1e30 if layer is self.layers[-1] else 0)
            side = layer.weights.shape[-1]
            rows, columns = ((length - side) // layer.stride + 1 for length in (rows, columns))
        return maps[:, :, :rows, :columns]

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


@lru_cache(maxsize=512)
def _offsets(inputs: int, side: int, stride: int, n: int, rows: int, columns: int) -> np.ndarray:
    """For each weight, where its input lies among the `_phases`, from the output's own place."""
    channel, y, x = np.indices((inputs, side, side)).reshape(3, -1)
    plane = (channel * stride + y % stride) * stride + x % stride
    return (plane * n * rows * columns + y // stride * columns + x // stride).astype(np.uint64)


@kernel
def _phases(maps: np.ndarray, rows: int, columns: int, stride: int) -> np.ndarray:
    """Each channel as stride² planes of every stride-th value, in one flat array. A weight then
    meets a run of neighbouring values, whatever the stride. Runs may reach into a spare end."""
    channels, count = maps.shape[:2]
    height, width = -(-rows // stride), -(-columns // stride)
    plane, u = count * height * width, np.uint64
    out = np.zeros((channels * stride * stride + 1) * plane + _LANES, np.float32)
    for channel in range(channels):
        for index in range(count):
            for y in range(rows):
                row, first = maps[channel, index, y], (channel * stride + y % stride) * stride
                for phase in range(stride):
                    start = u((first + phase) * plane + (index * height + y // stride) * width)
                    if stride == 1:
                        for x in range(u(columns)):
                            out[start + x] = row[x]
                    else:
                        for x in range(u((columns - phase + stride - 1) // stride)):
                            out[start + x] = row[x * u(stride) + u(phase)]
    return out


@kernel
def _weighted_sums(
    values: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    least: np.float32,
    shape: tuple[int, int, int],
) -> np.ndarray:
    """out[c, i] = biases[c] + Σₖ weight(c, k) · values[offsets[k] + i], for four k and four c at
    a time, so that a loaded value serves several products. Not BLAS, which would need each
    window copied out, and whose own threads would fight a batch's."""
    u, places = np.uint64, shape[0] * shape[1] * shape[2]
    out, sums = np.empty((len(biases), places), np.float32), np.empty(4 * _TILE, np.float32)
    for start in range(0, places, _TILE):
        count = min(_TILE, places - start)
        run = u(-(-count // _LANES) * _LANES)
        for c in range(0, len(biases), 4):
            sums[:] = 0
            for k in range(0, len(offsets), 4):
                p, q = offsets[u(k)] + u(start), offsets[u(k + 1)] + u(start)
                r, s = offsets[u(k + 2)] + u(start), offsets[u(k + 3)] + u(start)
                w = weights[u(c // 4), u(k // 4)]
                a0, a1, a2, a3, b0, b1, b2, b3 = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
                c0, c1, c2, c3 = w[8], w[9], w[10], w[11]
                d0, d1, d2, d3 = w[12], w[13], w[14], w[15]
                for i in range(run):
                    x0, x1, x2, x3 = values[p + i], values[q + i], values[r + i], values[s + i]
                    sums[i] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                    sums[i + u(_TILE)] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
                    sums[i + u(2 * _TILE)] += c0 * x0 + c1 * x1 + c2 * x2 + c3 * x3
                    sums[i + u(3 * _TILE)] += d0 * x0 + d1 * x1 + d2 * x2 + d3 * x3
            for e in range(4):
                row, done, bias = out[c + e, start:], sums[e * _TILE :], biases[c + e]
                for i in range(u(count)):
                    row[i] = max(done[i] + bias, least)
    return out.reshape(len(biases), *shape)
