"""Face regions in XMP: the Metadata Working Group's and Microsoft's.

A region lies in the picture *as stored*, before its orientation is applied, and is mostly given in
fractions of it. Here, as everywhere in mien, a box is x, y, width and height in upright pixels.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from lxml.etree import _Element

from mien.images.boxes import Box, same_face
from mien.images.orientation import Turn
from mien.storage.rdf import HOLDER, add, field_of, fields_holder, items_of, select, text_of

_LIST = "*/mwg-rs:Regions//mwg-rs:RegionList/*"
_SAME_SHAPE = 0.02  # between two logarithms of width over height


class Region(NamedTuple):
    """`is_ours` if mien wrote this name and nobody has changed it; it may then be a `guess`."""

    name: str
    box: Box
    is_ours: bool = False
    is_guess: bool = False


@dataclass(frozen=True)
class Frame:
    """What areas refer to. An area is MWG's centre x and y, width and height, in fractions."""

    upright: np.ndarray  # width and height
    turn: Turn

    @property
    def stored(self) -> np.ndarray:
        return self._swapped(self.upright)

    def box(self, area: np.ndarray) -> Box:
        centre, size = self._swapped(area[:2]), self._swapped(area[2:]) * self.upright
        corner = np.where(self.turn[1:], 1 - centre, centre) * self.upright - size / 2 - 0.5
        x, y, width, height = np.r_[corner, size].round(2).tolist()
        return x, y, width, height

    def area(self, box: Sequence[float]) -> np.ndarray:
        corner = np.add(box[:2], 0.5)  # fractions start at the first pixel's edge, not its centre
        ends = np.clip([corner, corner + box[2:]] / self.upright, 0, 1)
        centre = np.where(self.turn[1:], 1 - ends.mean(axis=0), ends.mean(axis=0))
        return np.r_[self._swapped(centre), self._swapped(ends[1] - ends[0])]

    def applied_to(self, size: np.ndarray | None) -> Self | None:
        """The frame of regions that were drawn on a picture of `size`. Some programs draw on the
        upright one. If it has neither shape, the photo has been cut or turned since: None."""
        if size is None or _has_shape(size, self.stored):
            return self
        return replace(self, turn=Turn()) if _has_shape(size, self.upright) else None

    def _swapped(self, pair: np.ndarray) -> np.ndarray:
        return pair[::-1] if self.turn.swap else pair


def regions_in(rdf: _Element, frame: Frame) -> list[Region]:
    """The named faces: MWG's, then Microsoft's."""
    found = [region for _, region in _mwg_faces(rdf, frame)]
    for item in select(rdf, "*/MP:RegionInfo//MPRI:Regions/*/rdf:li"):
        with suppress(ValueError):
            x, y, w, h = map(float, text_of(item, "MPReg:Rectangle").split(","))
            if _is_inside(area := np.array([x + w / 2, y + h / 2, w, h])):
                found.append(Region(text_of(item, "MPReg:PersonDisplayName"), frame.box(area)))
    return [region for region in found if region.name]


def add_region(rdf: _Element, frame: Frame, new: Region) -> None:
    """Name the unnamed region at the box, or add a region."""
    faces = _mwg_faces(rdf, frame)
    item = next((at for at, old in faces if not old.name and same_face(new.box, old.box)), None)
    if is_added := item is None:
        item = _new_item(rdf, frame, new.box)
    fields = {"mwg-rs:Name": new.name}
    if new.is_ours:
        status = "guessed" if new.is_guess else "confirmed"
        fields |= {
            "mien:WroteText": new.name,
            "mien:WroteAs": status,
            "mien:WroteArea": str(is_added),
        }
    for name, text in fields.items():
        (field := field_of(item, name)).clear()
        field.text = text
    # digiKam reads no further than the first region without a name.
    items = item.getparent()
    items[:] = sorted(
        items, key=lambda one: one.tag == item.tag and not text_of(one, "mwg-rs:Name")
    )


def drop_ours(rdf: _Element) -> None:
    """Undo `add_region` for the names that are still as mien wrote them."""
    for item in filter(_is_ours, select(rdf, f"{_LIST}/rdf:li")):
        if text_of(item, "mien:WroteArea") == "True":
            item.getparent().remove(item)
        else:
            for name in ("mwg-rs:Name", "mien:WroteText", "mien:WroteAs", "mien:WroteArea"):
                (field := field_of(item, name)).getparent().remove(field)


def drop_named(rdf: _Element, frame: Frame) -> None:
    """Remove the regions that `regions_in` gives."""
    named = [item for item, region in _mwg_faces(rdf, frame) if region.name]
    for item in named + select(rdf, "*/MP:RegionInfo"):
        item.getparent().remove(item)


def _mwg_faces(rdf: _Element, frame: Frame) -> Iterator[tuple[_Element, Region]]:
    size = _applied_size(rdf)
    applied = frame.applied_to(size)
    for item in select(rdf, f"{_LIST}/rdf:li"):
        with suppress(ValueError):
            (place,) = select(item, f"{HOLDER}/mwg-rs:Area")
            area, is_ours = _area(place, frame.stored if size is None else size), _is_ours(item)
            used = applied or (frame if is_ours else None)
            if used and text_of(item, "mwg-rs:Type").lower() in ("face", "") and _is_inside(area):
                is_guess = is_ours and text_of(item, "mien:WroteAs") == "guessed"
                yield item, Region(text_of(item, "mwg-rs:Name"), used.box(area), is_ours, is_guess)


def _area(place: _Element, size: np.ndarray) -> np.ndarray:
    """Of a rectangle or a circle, in pixels or not. A circle's fraction is of the shorter side."""
    x, y, w, h, d = (text_of(place, f"stArea:{name}") for name in "xywhd")
    in_pixels = text_of(place, "stArea:unit").lower().startswith("pixel")
    if w or not d:
        extent = np.array([float(w), float(h)])
    else:
        extent = np.full(2, float(d)) * (1 if in_pixels else size.min() / size)
    area = np.r_[float(x), float(y), extent]
    return area / np.tile(size, 2) if in_pixels else area


def _new_item(rdf: _Element, frame: Frame, box: Box) -> _Element:
    regions = field_of(rdf, "mwg-rs:Regions")
    if not select(rdf, f"{_LIST}/rdf:li"):  # no region rests on the old size
        for old in select(regions, ".//mwg-rs:AppliedToDimensions"):
            old.getparent().remove(old)
    if not select(regions, ".//mwg-rs:AppliedToDimensions"):
        w, h = map(str, frame.stored)
        add(fields_holder(regions), "mwg-rs:AppliedToDimensions", "stDim", w=w, h=h, unit="pixel")
    item = add(items_of(field_of(regions, "mwg-rs:RegionList"), "rdf:Bag"), "rdf:li")
    fields = add(item, "rdf:Description", "mwg-rs", Type="Face")
    applied = frame.applied_to(_applied_size(rdf)) or frame
    x, y, w, h = (f"{value:.6f}" for value in applied.area(box))
    add(fields, "mwg-rs:Area", "stArea", x=x, y=y, w=w, h=h, unit="normalized")
    return item


def _applied_size(rdf: _Element) -> np.ndarray | None:
    with suppress(ValueError, IndexError):
        found = select(rdf, "*/mwg-rs:Regions//mwg-rs:AppliedToDimensions")[0]
        size = np.array([float(text_of(found, f"stDim:{side}")) for side in "wh"])
        return size if (size > 1).all() and np.isfinite(size).all() else None
    return None


def _is_ours(item: _Element) -> bool:
    return bool(name := text_of(item, "mien:WroteText")) and name == text_of(item, "mwg-rs:Name")


def _is_inside(area: np.ndarray) -> bool:
    return bool((abs(area - 0.5) <= 0.5).all() and area[2:].all())


def _has_shape(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(abs(np.log(a[0] / a[1] * b[1] / b[0])) < _SAME_SHAPE)
