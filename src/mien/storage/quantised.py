"""Matrices kept in eight bits: a quarter of the file, and of the memory that a product reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.jit import kernel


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
        if vectors.ndim == self.values.ndim:
            return (vectors.swapaxes(0, -2) @ self.matrix.swapaxes(-1, -2)).swapaxes(0, -2)
        stack = np.ascontiguousarray(vectors, np.float32).reshape(-1, length)
        products = _products(self.values.reshape(len(stack), rows, length), stack)
        return products.reshape(self.scale.shape) * self.scale

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}/values": self.values, f"{name}/scale": self.scale}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], name: str) -> Self:
        return cls(arrays[f"{name}/values"], arrays[f"{name}/scale"])


@kernel
def _products(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """In integers, which multiply and add in one instruction. A vector gets as many of its 16
    bits as cannot overflow a 32-bit sum."""
    count, rows, length = values.shape
    out, whole = np.empty((count, rows), np.float32), np.empty(length, np.int16)
    for index in range(count):
        matrix, vector, largest = values[index], vectors[index], np.float32(1e-30)
        for i in range(length):
            largest = max(largest, abs(vector[i]))
        gain = np.float32(min(32767, (2**31 - 1) // (127 * length))) / largest
        for i in range(length):
            whole[i] = np.int32(np.rint(vector[i] * gain))
        for row in range(rows):
            total = np.int32(0)
            for i in range(length):
                total = np.int32(total + np.int32(matrix[row, i]) * np.int32(whole[i]))
            out[index, row] = np.float32(total) / gain
    return out
