"""The marked studio databases: IMM, MUCT, AR and CMU PIE. Names give the person and the shot."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from mien.datasets.landmarks import (
    MarkedFace,
    check_count,
    coordinate,
    find_files,
    read_marked,
    with_pictures,
)
from mien.datasets.tables import read_table, read_text
from mien.errors import DataError, PictureError
from mien.images import find_pictures
from mien.images.decoding import open_file

_IMM = re.compile(r"(\d\d)-([1-6])[mf]", re.IGNORECASE)
_IMM_SHOTS = ("neutral", "expression", "pose", "pose", "light", "free")
_MUCT = re.compile(r"i(\d{3})([q-z])([a-e])-[mf][gn]", re.IGNORECASE)
_MUCT_TABLE, _MUCT_FIRST_LIGHTS = "muct76-opencv.csv", "qtwy"
_AR = re.compile(r"([mw]-\d{3})-(\d\d?)", re.IGNORECASE)
_AR_SHOTS = ("neutral", *np.repeat(["expression", "light", "sunglasses", "scarf"], 3).tolist())
_AR_RAW = (3, 576, 768)
_PIE = re.compile(r"([^/]+)/ILLUM/(\d\d)_\d\d\.pts", re.IGNORECASE)


@dataclass(frozen=True)
class Studio:
    """`whole` is the size of the published database, in `unit`: "pictures" or "people"."""

    name: str
    faces: list[MarkedFace]
    whole: int
    unit: str


def read_studio(folder: Path) -> Studio | None:
    """The studio database in `folder`, if its files are named like one."""
    if tables := find_files(folder, _MUCT_TABLE):
        return Studio("MUCT", _read_muct(folder, tables[0]), 3755, "pictures")
    if files := find_files(folder, ".asf"):
        return Studio("IMM", _read_imm(folder, files), 240, "pictures")
    files = find_files(folder, ".pts")
    if files and all(_AR.fullmatch(path.stem) for path in files):
        return Studio("AR", _read_ar(folder, files), 126, "people")
    shots = [_PIE.fullmatch("/".join(path.absolute().parts[-3:])) for path in files]
    if files and all(shots):
        faces = [
            replace(face, person=shot[1], condition="light" if shot[2] == "27" else "pose")
            for face, shot in zip(read_marked(folder), filter(None, shots), strict=True)
        ]
        return Studio("CMU PIE", faces, 68, "people")
    return None


@contextmanager
def raw_decoded(faces: Sequence[MarkedFace]) -> Iterator[list[MarkedFace]]:
    """The faces, with AR's headerless `.raw` pictures replaced by temporary ordinary ones."""
    with tempfile.TemporaryDirectory() as scratch:

        def decoded(face: MarkedFace) -> MarkedFace:
            if not face.path.lower().endswith(".raw"):
                return face
            if Path(face.path).stat().st_size != np.prod(_AR_RAW):
                raise DataError(f"{face.path}: not an AR picture of 768 × 576 planar RGB bytes")
            pixels = np.fromfile(face.path, np.uint8).reshape(_AR_RAW).transpose(1, 2, 0)
            path = Path(scratch, Path(face.path).stem + ".pgm")
            Image.fromarray(pixels).convert("L").save(path)
            return replace(face, path=str(path))

        yield [decoded(face) for face in faces]


def _by_stem(folder: Path) -> dict[str, str]:
    found = find_pictures([folder], ["*.pts", "*.asf"])
    return {Path(path).stem.lower(): path for path in found}


def _read_imm(folder: Path, files: list[Path]) -> list[MarkedFace]:
    pictures, faces = _by_stem(folder), []
    marked = with_pictures(files, [pictures.get(f.stem.lower()) for f in files], read=_read_asf)
    for path, face in zip(files, marked, strict=True):
        if not (name := _IMM.fullmatch(path.stem)):
            raise DataError(f"{path}: expected a name like IMM's 01-1m.asf")
        try:
            with open_file(face.path) as header:
                # The fractions count from the picture's edge, half a pixel before the first centre.
                points = face.points * header.size - 0.5
        except PictureError as error:
            raise DataError(f"{face.path}: {error}") from None
        shot = _IMM_SHOTS[int(name[2]) - 1]
        faces.append(replace(face, points=points, person=name[1], condition=shot))
    return faces


def _read_asf(path: Path) -> np.ndarray:
    """The points, as fractions of the picture's width and height."""
    lines = [line.split() for line in read_text(path).splitlines()]
    lines = [line for line in lines if line and not line[0].startswith("#")]
    try:
        declared = int(lines[0][0])
        points = np.array([[*map(coordinate, line[2:4])] for line in lines if len(line) >= 7])
    except ValueError, IndexError:
        declared = 0
    if declared < 1:
        raise DataError(f"{path}: not an .asf file: expected a count, then a line for each point")
    check_count(path, points, declared)
    return points


def _read_muct(folder: Path, table: Path) -> list[MarkedFace]:
    columns = [f"{axis}{point:02}" for point in range(76) for axis in "xy"]
    pictures, faces = _by_stem(folder), {}
    for line, row in read_table(table, ("name", *columns)):
        # The table also lists mirror images, and cameras that one need not download.
        name = _MUCT.fullmatch(row["name"].lower())
        if not name or name[0] not in pictures:
            continue
        try:
            points = np.reshape([coordinate(row[column]) for column in columns], (-1, 2))
        except ValueError:
            raise DataError(f"{table}, line {line}: expected 76 points, as numbers") from None
        points[~points.any(axis=1)] = np.nan
        changed = ["pose"] * (name[3] != "a") + ["light"] * (name[2] not in _MUCT_FIRST_LIGHTS)
        condition = "-and-".join(changed) or "neutral"
        faces[name[0]] = MarkedFace(pictures[name[0]], points, None, name[1], condition)
    if not faces:
        raise DataError(f"{table}: none of its pictures is in {folder}")
    return [faces[name] for name in sorted(faces)]


def _read_ar(folder: Path, files: list[Path]) -> list[MarkedFace]:
    """The mark-up is published apart from the pictures, and pads the shot's number differently."""

    def shot(path: Path) -> tuple[str, int]:
        name = _AR.fullmatch(path.stem.lower())
        return (name[1], int(name[2])) if name else ("", 0)

    paths = [*map(str, find_files(folder, ".raw")), *_by_stem(folder).values()]
    pictures = {shot(Path(path)): path for path in paths}
    shots = [shot(path) for path in files]
    faces = with_pictures(files, [pictures.get(key) for key in shots])
    return [
        replace(face, person=person, condition=_AR_SHOTS[(number - 1) % len(_AR_SHOTS)])
        for face, (person, number) in zip(faces, shots, strict=True)
    ]
