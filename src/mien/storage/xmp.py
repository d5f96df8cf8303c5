"""Face names in XMP, as the Metadata Working Group's regions.

A region is a centre and a size in fractions of the picture *as stored*, before its EXIF orientation
is applied. Here, as everywhere in mien, a box is x, y, width and height in upright pixels.
"""

import json
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from lxml import etree
from lxml.etree import _Element

from mien.errors import DataError
from mien.images.boxes import Box, same_face
from mien.images.decoding import FilePath, open_file
from mien.images.orientation import TURNS, shown_orientation, sidecar_path
from mien.storage import replacing

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
}
_KEYWORDS = {
    "dc:subject": ("", "rdf:Bag"),
    "Iptc4xmpExt:PersonInImage": ("", "rdf:Bag"),
    "lr:hierarchicalSubject": ("People|", "rdf:Bag"),
    "digiKam:TagsList": ("People/", "rdf:Seq"),
}
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
<rdf:Description rdf:about=""/></rdf:RDF></x:xmpmeta>""".encode()
# A structure's fields are attributes or children, of its own element or of descriptions in it.
_HOLDER = "(. | rdf:Description)"
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_lock = threading.Lock()  # threads may add to the same sidecar


def read_regions(path: FilePath) -> list[tuple[str, Box]]:
    """The named faces in the photo's sidecar, and those embedded in it that the sidecar does not
    name. Metadata that cannot be parsed names nobody."""
    photo, packets = _Photo.of(path), []
    with suppress(OSError):
        packets.append(sidecar_path(path).read_bytes())
    found: list[tuple[str, Box]] = []
    for packet in (*packets, photo.packet):
        with suppress(_InvalidError):
            named = [(name, box) for _, name, box in _faces(_parse(packet), photo) if name]
            found += [new for new in named if not any(same_face(new[1], old) for _, old in found)]
    return found


def write_regions(path: FilePath, regions: Sequence[tuple[str, Sequence[float]]]) -> Path | None:
    """Add named faces and their keywords to the photo's sidecar, and return it if it changed.

    All that is there stays, and a face that has a name keeps it. A new sidecar starts as a copy of
    the embedded XMP, which it hides from many programs. The photo is never written to.
    """
    photo, sidecar, named = _Photo.of(path), sidecar_path(path), read_regions(path)
    new = [
        (_NOT_XML.sub("\ufffd", name), box)
        for name, box in regions
        if not any(same_face(box, place) for _, place in named)
    ]
    if not new:
        return None
    try:
        with _lock:
            old = sidecar.read_bytes() if os.path.lexists(sidecar) else b""
            rdf = _parse(old) if old.strip() else _parse(photo.packet, otherwise=_EMPTY)
            for name, box in new:
                _add_face(rdf, photo, name, box)
                _add_keywords(rdf, name)
            etree.indent(document := rdf.getroottree(), " ")
            with replacing(sidecar, private=bool(old)) as file:
                file.write(etree.tostring(document, encoding="utf-8") + b"\n")
                if old:
                    shutil.copymode(sidecar, file.name)
    except _InvalidError:
        source = sidecar if old.strip() else f"the metadata in {path}"
        raise DataError(f"{source} is not valid XMP, and was left as it is") from None
    except OSError as error:
        raise DataError(f"cannot write {sidecar}: {error.strerror}") from None
    return sidecar


@dataclass(frozen=True)
class _Photo:
    """What a photo's header says. An area is MWG's centre x and y, width and height."""

    upright: np.ndarray  # width and height
    swap: bool
    flips: tuple[bool, bool]
    packet: bytes

    @classmethod
    def of(cls, path: FilePath) -> Self:
        with open_file(path) as reader:
            swap, *flips = TURNS[shown_orientation(path, reader)]
            packet = reader.info.get("xmp")
        upright = np.array(reader.size[::-1] if swap and not reader.is_turned else reader.size)
        return cls(
            upright, swap, (flips[0], flips[1]), packet if isinstance(packet, bytes) else b""
        )

    def swapped(self, pair: np.ndarray) -> np.ndarray:
        return pair[::-1] if self.swap else pair

    def box(self, area: np.ndarray) -> Box:
        centre, size = self.swapped(area[:2]), self.swapped(area[2:]) * self.upright
        corner = np.where(self.flips, 1 - centre, centre) * self.upright - size / 2 - 0.5
        x, y, width, height = np.r_[corner, size].round(2).tolist()
        return x, y, width, height

    def area(self, box: Sequence[float]) -> np.ndarray:
        corner = np.add(box[:2], 0.5)  # fractions start at the first pixel's edge, not its centre
        ends = np.clip([corner, corner + box[2:]] / self.upright, 0, 1)
        centre = np.where(self.flips, 1 - ends.mean(axis=0), ends.mean(axis=0))
        return np.r_[self.swapped(centre), self.swapped(ends[1] - ends[0])]


class _InvalidError(Exception):
    """Not XMP, or a property that mien must add to has a form that XMP does not give it."""


def _parse(packet: bytes, otherwise: bytes = b"") -> _Element:
    """The rdf:RDF element. XMP has the encodings of JSON, and no document type."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
    with suppress(UnicodeError, etree.XMLSyntaxError, IndexError):
        text = packet.decode(json.detect_encoding(packet)).strip("\0 \t\r\n")
        root = etree.fromstring(text.encode(), parser)
        if not root.getroottree().docinfo.doctype:
            return _select(root, "//rdf:RDF")[0]
    if otherwise:
        return _parse(otherwise)
    raise _InvalidError


def _faces(rdf: _Element, photo: _Photo) -> Iterator[tuple[_Element, str, Box]]:
    """Each face region, with its name and box."""
    for region in _select(rdf, "*/mwg-rs:Regions//mwg-rs:RegionList/*/rdf:li"):
        with suppress(ValueError):
            (place,) = _select(region, f"{_HOLDER}/mwg-rs:Area")
            area = np.array([float(_value(place, f"stArea:{field}")) for field in "xywh"])
            if _value(region, "mwg-rs:Type") in ("Face", "") and (abs(area - 0.5) <= 0.5).all():
                yield region, _value(region, "mwg-rs:Name"), photo.box(area)


def _add_face(rdf: _Element, photo: _Photo, name: str, box: Sequence[float]) -> None:
    """Name the unnamed region at `box`, or add a region."""
    for region, old, place in _faces(rdf, photo):
        if not old and same_face(box, place):
            (field := _field(region, "mwg-rs:Name")).clear()
            field.text = name
            return
    regions = _field(rdf, "mwg-rs:Regions")
    if not _select(regions, ".//mwg-rs:AppliedToDimensions"):
        w, h = map(str, photo.swapped(photo.upright))
        _add(_holder(regions), "mwg-rs:AppliedToDimensions", "stDim", w=w, h=h, unit="pixel")
    item = _add(_array(_field(regions, "mwg-rs:RegionList"), "rdf:Bag"), "rdf:li")
    region = _add(item, "rdf:Description", "mwg-rs", Name=name, Type="Face")
    x, y, w, h = (f"{value:.6f}" for value in photo.area(box))
    _add(region, "mwg-rs:Area", "stArea", x=x, y=y, w=w, h=h, unit="normalized")


def _add_keywords(rdf: _Element, name: str) -> None:
    for key, (parent, kind) in _KEYWORDS.items():
        words = _array(_field(rdf, key), kind)
        # The separator of a hierarchy has no escape, and would split the name.
        word = parent + name.replace(parent[-1], "-") if parent else name
        if word.strip() not in map(str.strip, _select(words, "rdf:li//text()")):
            _add(words, "rdf:li").text = word


def _select(node: _Element, path: str) -> Any:
    return node.xpath(path, namespaces=_NAMESPACES)


def _value(struct: _Element, name: str) -> str:
    """A field's text. One that has qualifiers keeps it in rdf:value."""
    field = f"({_HOLDER}/{name} | {_HOLDER}/@{name})"
    qualified = _select(struct, f"string({field}//rdf:value | {field}//@rdf:value)")
    return (qualified or _select(struct, f"string({field})")).strip()


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _add(parent: _Element, name: str, prefix: str = "rdf", **fields: str) -> _Element:
    """A new element, with `fields` as attributes in the namespace of `prefix`."""
    used = {key: _NAMESPACES[key] for key in (name.split(":")[0], prefix)}
    new = {key: uri for key, uri in used.items() if uri not in parent.nsmap.values()}
    attributes = {_tag(f"{prefix}:{key}"): text for key, text in fields.items()}
    return etree.SubElement(parent, _tag(name), attributes, new)


def _holder(struct: _Element) -> _Element:
    """Give a structure the one form that takes both attributes and elements: a description."""
    if not _select(struct, "rdf:Description"):
        if _select(struct, "text()[normalize-space()] | rdf:* | @rdf:resource"):
            raise _InvalidError
        fields = list(struct)
        struct.attrib.pop(_tag("rdf:parseType"), None)
        etree.SubElement(struct, _tag("rdf:Description"), struct.attrib).extend(fields)
        struct.attrib.clear()
    return _select(struct, "rdf:Description")[0]


def _field(struct: _Element, name: str) -> _Element:
    """A field as an element, even if it was an attribute or missing."""
    first = _holder(struct)
    holder, *_ = _select(struct, f"*[{name} or @{name}]") or [first]
    if (element := holder.find(_tag(name))) is None:
        element = _add(holder, name)
        element.text = holder.attrib.pop(_tag(name), None)
    return element


def _array(element: _Element, kind: str) -> _Element:
    """The node that holds an array's items. A lone text becomes the first."""
    if found := _select(element, "rdf:Bag | rdf:Seq | rdf:Alt"):
        return found[0]
    if _select(element, "* | @*[name() != 'xml:lang']"):
        raise _InvalidError
    lone, element.text, element[:] = _select(element, "string()"), None, []
    items = _add(element, kind)
    if lone.strip():
        _add(items, "rdf:li").text = lone
    return items
