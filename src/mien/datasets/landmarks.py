"""Pictures with marked points: `.pts` files beside them, as 300-W has."""

import os
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from mien.datasets.tables import read_table, read_text
from mien.errors import DataError
from mien.images import find_pictures
from mien.images.folders import is_hidden
from mien.names import name_key

_BOX = ("x", "y", "width", "height")


@dataclass(frozen=True)
class MarkedFace:
    """`points` is `(n, 2)`, counted from 0, and NaN where hidden.

    The starting `box`, the `person` and the shot's `condition` are given if the database has them.
    """

    path: str
    points: np.ndarray
    box: tuple[float, ...] | None = None
    person: str = ""
    condition: str = ""


def read_pts(path: Path, expected: int | None = None) -> np.ndarray:
    """The points of a `.pts` file, whose own coordinates start at 1."""
    text = read_text(path)
    body = re.search(r"\{([^}]*)\}", text)
    try:
        rows = [line.split() for line in body[1].splitlines() if line.strip()] if body else []
        points = np.array([(coordinate(x), coordinate(y)) for x, y in rows]) - 1
    except ValueError:
        points = np.empty((0, 2))
    if not len(points):
        raise DataError(f"{path}: not a .pts file: expected an 'x y' on each line between {{ }}")
    declared = re.search(r"n_points\s*:\s*(\d+)", text, re.IGNORECASE)
    for count in (expected, int(declared[1]) if declared else None):
        check_count(path, points, count)
    if not points.std(axis=0).all():
        raise DataError(f"{path}: the points do not span a face")
    return points


def find_files(folder: Path, suffix: str) -> list[Path]:
    """The files under `folder` whose names end so, in any letter case, but for hidden ones."""
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder")
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.name.lower().endswith(suffix)
        and not any(map(is_hidden, path.relative_to(folder).parts))
    ]


def read_marked(folder: Path, points: int | None = None) -> list[MarkedFace]:
    """Every `.pts` file under `folder` with its picture, and its box if a `boxes.csv` lists one.

    Each must have `points` points; by default, as many as most of them have.
    """
    files = find_files(folder, ".pts")
    if not files:
        raise DataError(f"{folder}: expected pictures, each with a .pts file of the same name")
    pictures = {Path(path).with_suffix(""): path for path in find_pictures([folder], ["*.pts"])}
    alike = defaultdict(list)
    for stem, picture in pictures.items():
        alike[stem.parent, name_key(stem.name)].append(picture)

    def picture_of(file: Path) -> str | None:
        if exact := pictures.get(file.with_suffix("")):
            return exact
        fitting = alike[file.parent, name_key(file.stem)]
        if len(fitting) > 1:
            raise DataError(f"{file}: could belong to {' or '.join(fitting)}; rename one")
        return fitting[0] if fitting else None

    return with_pictures(files, [picture_of(file) for file in files], points)


def with_pictures(
    files: Sequence[Path],
    pictures: Sequence[str | None],
    points: int | None = None,
    read: Callable[[Path], np.ndarray] = read_pts,
) -> list[MarkedFace]:
    """Read files of points, each of which must have its picture and the same number of points."""
    shapes = [read(path) for path in files]
    points = points or statistics.mode(map(len, shapes))
    boxes = {parent: _read_boxes(parent) for parent in {path.parent for path in files}}
    faces = []
    for path, picture, shape in zip(files, pictures, shapes, strict=True):
        if picture is None:
            raise DataError(f"{path}: there is no picture of the same name")
        check_count(path, shape, points)
        box = boxes[path.parent].get(name_key(os.path.basename(picture)))
        faces.append(MarkedFace(picture, shape, box))
    return faces


def check_count(path: Path, points: np.ndarray, expected: int | None) -> None:
    if expected and len(points) != expected:
        raise DataError(f"{path}: has {len(points)} points, but {expected} were expected")


def _read_boxes(folder: Path) -> dict[str, tuple[float, ...]]:
    path = folder / "boxes.csv"
    boxes: dict[str, tuple[float, ...]] = {}
    for line, row in read_table(path, ("image", *_BOX)) if path.is_file() else ():
        try:
            box = tuple(coordinate(row[column]) for column in _BOX)
        except ValueError:
            box = (0, 0, 0, 0)
        if min(box[2:]) <= 0:
            raise DataError(f"{path}, line {line}: expected x, y and a positive width and height")
        if boxes.setdefault(name_key(PureWindowsPath(row["image"]).name), box) != box:
            raise DataError(f"{path}, line {line}: a second box for {row['image']}")
    return boxes


def undetected(folder: Path) -> set[str]:
    """The `name_key`s of the pictures whose box a `boxes.csv` marks as not from a detector."""
    with suppress(DataError):  # the file, or this column, is optional
        rows = read_table(folder / "boxes.csv", ("image", "detected"))
        return {name_key(PureWindowsPath(r["image"]).name) for _, r in rows if r["detected"] == "0"}
    return set()


def coordinate(text: str) -> float:
    """Coordinates are written without thousands separators, so a comma is a decimal one."""
    value = float(text.replace(",", ".").replace("−", "-"))
    if not abs(value) < 1e9:  # also NaN
        raise ValueError(text)
    return value
