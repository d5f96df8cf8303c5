"""The NumPy file of `mien embed`: a row for each face."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from mien.images.boxes import Box, Span
from mien.matching.template import Template

_MEMBERS = {"paths.npy", "boxes.npy", "templates.npy", "serialised.npy", "model.npy"}
_VIDEO_MEMBERS = {"start.npy", "end.npy"}


def is_template_file(path: Path) -> bool:
    """Whether `TemplateFile` wrote it, and nothing was added since."""
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist()) - _VIDEO_MEMBERS == _MEMBERS
    except zipfile.BadZipFile:
        return False


class FaceRow(NamedTuple):
    box: Box
    template: Template
    span: Span | None = None


class TemplateFile:
    """Collects faces: each one's path, box and template. With a video among them, there is
    a `start` and an `end` too, which are NaN for photos."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._rows: list[tuple[str, Box, Template, Span | None]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, path: str, faces: Iterable[FaceRow]) -> None:
        self._rows += [(path, *face) for face in faces]

    def write(self, file: BinaryIO) -> None:
        paths, boxes, templates, spans = zip(*self._rows, strict=True) if self._rows else [()] * 4
        times = np.array([span[:2] if span else (np.nan, np.nan) for span in spans])
        extra: dict[str, Any] = {"start": times[:, 0], "end": times[:, 1]} if any(spans) else {}
        shape = len(self), -1 if self._rows else 0
        np.savez(
            file,
            paths=np.array(paths, str),
            boxes=np.array(boxes, np.float32).reshape(-1, 4),
            templates=np.array([t.vector for t in templates], np.float32).reshape(shape),
            serialised=np.frombuffer(b"".join(map(bytes, templates)), np.uint8).reshape(shape),
            model=np.array(self._model),
            **extra,
        )
