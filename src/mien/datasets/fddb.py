"""FDDB (Jain and Learned-Miller, 2010): news photos in ten folds, with an ellipse on each face."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lxml import etree

from mien.datasets.tables import read_text
from mien.errors import DataError

TRAINING = range(1, 5)  # fold 5 is for choosing settings, and the others for testing
_SAME_PLACE = 3  # pixels between a renumbered copy's box and its ellipse, in centre and in size


class Ellipse(NamedTuple):
    """A head from crown to chin. `angle` is that of the long axis, in radians from the x axis."""

    long: float
    short: float
    angle: float
    centre: complex

    @property
    def turn(self) -> complex:
        """The direction from the left eye to the right one, if the head is not upside down."""
        across = cmath.exp(1j * (self.angle - math.pi / 2))
        return across if across.real >= 0 else -across


@dataclass(frozen=True)
class MarkedScene:
    path: str
    fold: int
    faces: tuple[Ellipse, ...]


def is_fddb(folder: Path) -> bool:
    return (folder / "FDDB-folds").is_dir()


def read_fddb(folder: Path, folds: Sequence[int]) -> list[MarkedScene]:
    """The scenes of some folds whose pictures are there: as published, in `folder` or in its
    `originalPics`, or renumbered in PASCAL VOC's layout."""
    if not is_fddb(folder):
        raise DataError(f"{folder}: expected FDDB, with its ellipses in the folder FDDB-folds")
    listed = [scene for fold in range(1, 11) for scene in _listed(folder, fold)]
    found = _renumbered(folder, listed) if (folder / "Annotations").is_dir() else listed
    if scenes := [one for one in found if one.fold in folds and Path(one.path).is_file()]:
        return scenes
    raise DataError(f"{folder}: found no picture of FDDB's folds {', '.join(map(str, folds))}")


def _listed(folder: Path, fold: int) -> list[MarkedScene]:
    """A list has each picture's name, its number of faces, and a line for each face."""
    listing = folder / "FDDB-folds" / f"FDDB-fold-{fold:02}-ellipseList.txt"
    if not listing.is_file():
        return []
    pictures = folder / "originalPics" if (folder / "originalPics").is_dir() else folder
    lines, scenes = filter(None, map(str.strip, read_text(listing).splitlines())), []
    for name in lines:
        try:
            rows = [map(float, next(lines).split()) for _ in range(int(next(lines)))]
            faces = tuple(Ellipse(a, b, angle, complex(x, y)) for a, b, angle, x, y, *_ in rows)
        except ValueError, StopIteration:
            raise DataError(
                f"{listing}: expected the number of faces after {name}, and then for each its "
                "two radii, angle and centre"
            ) from None
        scenes.append(MarkedScene(str(pictures / f"{name}.jpg"), fold, faces))
    return scenes


def _renumbered(folder: Path, listed: list[MarkedScene]) -> list[MarkedScene]:
    """Such a copy has boxes around the ellipses, less those that cross the picture's border. A
    picture belongs to the scene whose ellipses fit its boxes best."""
    owners = np.repeat(np.arange(len(listed)), [len(scene.faces) for scene in listed])
    faces = [face for scene in listed for face in scene.faces]
    centres = np.array([face.centre for face in faces])
    sizes = np.array([_box_size(face) for face in faces])
    scenes = []
    for annotation in sorted((folder / "Annotations").glob("*.xml")):
        misfits = np.zeros(len(listed))
        for low, high in (boxes := _corners(annotation)):
            distances = abs(centres - (low + high) / 2) + abs(sizes - (high - low))
            nearest = np.full(len(listed), np.inf)
            np.minimum.at(nearest, owners, distances)
            misfits += nearest
        if listed and misfits.min() < _SAME_PLACE * len(boxes):
            scene, picture = listed[misfits.argmin()], folder / "JPEGImages" / annotation.stem
            scenes.append(MarkedScene(f"{picture}.jpg", scene.fold, scene.faces))
    return scenes


def _box_size(face: Ellipse) -> complex:
    """As the renumbered copy computes it, which takes the angle for degrees."""
    cos, sin = math.cos(math.radians(face.angle)), abs(math.sin(math.radians(face.angle)))
    return 2 * complex(face.short * cos + face.long * sin, face.short * sin + face.long * cos)


def _corners(annotation: Path) -> list[tuple[complex, complex]]:
    def corner(box: etree._Element, end: str) -> complex:
        return complex(float(box.findtext(f"x{end}")), float(box.findtext(f"y{end}")))

    try:
        boxes = etree.parse(annotation).iter("bndbox")
        return [(corner(box, "min"), corner(box, "max")) for box in boxes]
    except etree.XMLSyntaxError, TypeError, ValueError:
        raise DataError(f"{annotation}: not a PASCAL VOC annotation") from None
