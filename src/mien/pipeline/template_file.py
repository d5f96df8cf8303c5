"""The NumPy file of `mien embed`: a row for each face."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mien.images.boxes import Box
from mien.matching.template import Template

_ARRAYS = {"paths", "boxes", "templates", "serialised", "model"}


def is_template_file(path: Path) -> bool:
    """Whether `TemplateFile` wrote it, and nothing was added since."""
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist()) == {f"{name}.npy" for name in _ARRAYS}
    except zipfile.BadZipFile:
        return False


class TemplateFile:
    """Collects faces: each one's path, box and template."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._rows: list[tuple[str, Box, Template]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, path: str, faces: Iterable[tuple[Box, Template]]) -> None:
        self._rows += [(path, *face) for face in faces]

    def write(self, file: BinaryIO) -> None:
        paths, boxes, templates = zip(*self._rows, strict=True) if self._rows else ((), (), ())
        shape = len(self), -1 if self._rows else 0
        np.savez(
            file,
            paths=np.array(paths, str),
            boxes=np.array(boxes, np.float32).reshape(-1, 4),
            templates=np.array([t.vector for t in templates], np.float32).reshape(shape),
            serialised=np.frombuffer(b"".join(map(bytes, templates)), np.uint8).reshape(shape),
            model=np.array(self._model),
        )
