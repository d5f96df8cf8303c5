"""Matrices kept in eight bits: a quarter of the file, and of the memory that a product reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.jit import kernel
from mien.lanes import LANES, add_products, no_sums, total

_RUN = 2 * LANES


@dataclass(frozen=True)
class Quantised:
    """A matrix, or a stack of them, as int8 `values` times a float32 `scale` for each row."""

    values: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        scale = (np.abs(matrix).max(axis=-1) / 127).astype(np.float32)
        scale[scale == 0] = 1
        return cls(np.ascontiguousarray(np.rint(matrix / scale[..., None]), np.int8), scale)

    @property
    def matrix(self) -> np.ndarray:
        return self.values * self.scale[..., None]

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """`matrix @ vector`, for one vector or a row of them. A stack takes a stack of vectors."""
        rows, length = self.values.shape[-2:]
        if vectors.shape[-1] != length:
            raise ValueError(f"expected {length} values, not {vectors.shape[-1]}")
        if length < _RUN and vectors.ndim < self.values.ndim:
            return self.apply(vectors[None])[0]
        if vectors.ndim == self.values.ndim:
            return (vectors.swapaxes(0, -2) @ self.matrix.swapaxes(-1, -2)).swapaxes(0, -2)
        stack = np.ascontiguousarray(vectors, np.float32).reshape(-1, length)
        values = np.ascontiguousarray(self.values).reshape(len(stack), rows, length)
        products = _products(values, stack)
        return products.reshape(self.scale.shape) * self.scale

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}/values": self.values, f"{name}/scale": self.scale}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], name: str) -> Self:
        return cls(arrays[f"{name}/values"], arrays[f"{name}/scale"])


@kernel
def _products(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """In integers, which multiply and add in one instruction. A vector gets as many of its 16
    bits as cannot overflow a 32-bit sum.

    Four rows are read at once, far apart, since memory gives several streams faster than one.
    A row's last run ends with it, and so overlaps the one before; the vector has zeros there.
    """
    count, rows, length = values.shape
    body = (length - 1) // _RUN * _RUN
    out, whole = np.empty((count, rows), np.float32), np.zeros(body + _RUN, np.int16)
    for index in range(count):
        largest = np.float32(1e-30)
        for i in range(length):
            largest = max(largest, abs(vectors[index, i]))
        gain = np.float32(min(32767, (2**31 - 1) // (127 * length))) / largest
        for i in range(body):
            whole[i] = np.int32(np.rint(vectors[index, i] * gain))
        for i in range(body, length):
            whole[i + len(whole) - length] = np.int32(np.rint(vectors[index, i] * gain))
        quarter = (rows + 3) // 4
        for row in range(quarter):
            second, third = min(row + quarter, rows - 1), min(row + 2 * quarter, rows - 1)
            fourth = min(row + 3 * quarter, rows - 1)
            a = b = c = d = no_sums()
            for start in range(0, len(whole), _RUN):
                at = index * rows * length + min(start, length - _RUN)
                a = add_products(a, values, at + row * length, whole, start)
                b = add_products(b, values, at + second * length, whole, start)
                c = add_products(c, values, at + third * length, whole, start)
                d = add_products(d, values, at + fourth * length, whole, start)
            out[index, row] = np.float32(total(a)) / gain
            out[index, second] = np.float32(total(b)) / gain
            out[index, third] = np.float32(total(c)) / gain
            out[index, fourth] = np.float32(total(d)) / gain
    return out
