"""A long job's results in a file that only grows, so that a kill loses almost none of them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class RowFile:
    """Raw rows of one structured `dtype`. It travels to other processes as its path."""

    path: Path
    dtype: np.dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.dtype)

    @property
    def count(self) -> int:
        """Of whole rows."""
        return self.path.stat().st_size // self.dtype.itemsize if self.path.exists() else 0

    def extend(self, rows: Iterable[tuple[Any, ...]]) -> None:
        with open(self.path, "ab") as file:
            file.truncate(self.count * self.dtype.itemsize)
            for row in rows:
                file.write(np.array(row, self.dtype).tobytes())
            file.flush()
            os.fsync(file.fileno())

    @cached_property
    def rows(self) -> np.ndarray:
        """Mapped from the disk. Ask once all are written."""
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=(self.count,)))
