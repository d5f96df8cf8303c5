"""Face names in a photo's XMP: read from the photo and its sidecars, written to sidecars only."""

import copy
import os
import re
import threading
from collections.abc import Callable, Sequence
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
from mien.images.orientation import TURNS, shown_orientation
from mien.images.sidecars import existing_sidecars, sidecar_paths
from mien.storage.files import replacing, restrict, shared_mode
from mien.storage.rdf import (
    EMPTY,
    InvalidXmpError,
    add,
    field_of,
    items_of,
    parse,
    select,
    text_of,
)
from mien.storage.regions import Frame, Region, add_region, drop_named, drop_ours, regions_in

# For each list of keywords: what goes before a person's name, and its kind of array.
_KEYWORDS = {
    "dc:subject": ("", "rdf:Bag"),
    "Iptc4xmpExt:PersonInImage": ("", "rdf:Bag"),
    "lr:hierarchicalSubject": ("People|", "rdf:Bag"),
    "digiKam:TagsList": ("People/", "rdf:Seq"),
}
_OUR_WORDS = "mien:Keywords"  # those that mien added, each after its list's name and a space
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_lock = threading.Lock()  # threads may add to the same sidecar


@dataclass(frozen=True)
class Tags:
    """What a photo's XMP says: named faces, the sidecar's before the embedded ones, and a date."""

    regions: tuple[Region, ...] = ()
    taken: str = ""


def read_tags(path: FilePath) -> Tags:
    """Metadata that cannot be parsed says nothing."""
    photo, documents = _Photo.of(path), []
    for sidecar in existing_sidecars(path):
        with suppress(OSError, InvalidXmpError):
            documents.append(parse(sidecar.read_bytes()))
    documents.append(photo.embedded)
    dates = (
        text_of(rdf, name)
        for rdf in documents
        for name in ("exif:DateTimeOriginal", "photoshop:DateCreated")
    )
    regions = (region for rdf in documents for region in regions_in(rdf, photo.frame))
    return Tags(tuple(regions), next(filter(None, dates), ""))


def read_regions(path: FilePath) -> list[tuple[str, Box]]:
    """The named faces in the photo's sidecar, and the embedded ones that it does not name."""
    found: list[tuple[str, Box]] = []
    for name, box, *_ in read_tags(path).regions:
        if not any(same_face(box, old) for _, old in found):
            found.append((name, box))
    return found


def write_regions(
    path: FilePath, regions: Sequence[tuple[str, Any]], guessed: bool = False
) -> Path | None:
    """Add named faces and their keywords to the photo's sidecar, and return it if it changed.

    All that is there stays, and a face that has a name keeps it. `guessed` names are marked as
    mien's, so that no scan takes them for the user's.
    """
    named = read_regions(path)
    new = [
        Region(name, box, guessed, guessed)
        for name, box in regions
        if not any(same_face(box, place) for _, place in named)
    ]
    changed = _edit(path, False, lambda rdf, photo: _add_all(rdf, photo, new)) if new else []
    return changed[0] if changed else None


def update_regions(path: FilePath, ours: Sequence[Region], adobe: bool = False) -> list[Path]:
    """Make `ours` the names that mien has in the photo's sidecars, and return those that changed.
    What other programs wrote stays."""

    def change(rdf: _Element, photo: _Photo) -> None:
        drop_ours(rdf)
        _drop_our_words(rdf)
        _add_all(rdf, photo, ours)

    return _edit(path, adobe, change) if ours or existing_sidecars(path) else []


@dataclass(frozen=True)
class _Photo:
    """What a photo's header says. `embedded` has all its XMP, and its IPTC keywords."""

    frame: Frame
    embedded: _Element

    @classmethod
    def of(cls, path: FilePath) -> Self:
        with open_file(path) as reader:
            turn = TURNS[shown_orientation(path, reader)]
            (main, *extensions), words = reader.packets() or [EMPTY], reader.keywords()
        rdf = parse(main, otherwise=EMPTY)
        for packet in extensions:
            rdf.extend(parse(packet, otherwise=EMPTY))
        with suppress(InvalidXmpError):
            if extensions:
                (pointer := field_of(rdf, "xmpNote:HasExtendedXMP")).getparent().remove(pointer)
            for word in words:
                _add_word(rdf, "dc:subject", _NOT_XML.sub("", _iptc_text(word)))
        upright = np.array(reader.size[::-1] if turn.swap and not reader.is_turned else reader.size)
        return cls(Frame(upright, turn), rdf)


def _edit(path: FilePath, adobe: bool, change: Callable[[_Element, _Photo], None]) -> list[Path]:
    """A new sidecar starts as a copy of the embedded XMP, which it hides from many programs."""
    photo, changed = _Photo.of(path), []
    for sidecar in sidecar_paths(path, adobe):
        try:
            with _lock:
                old = sidecar.read_bytes() if os.path.lexists(sidecar) else b""
                rdf = parse(old) if old.strip() else _copy_of(photo)
                before = _meaning(rdf, photo.frame)
                change(rdf, photo)
                if _meaning(rdf, photo.frame) != before:
                    _save(rdf, sidecar, path)
                    changed.append(sidecar)
                elif old and any(region.is_ours for region in before[0]):
                    restrict(sidecar, [path])
        except InvalidXmpError:
            source = sidecar if old.strip() else f"the metadata in {path}"
            raise DataError(f"{source} is not valid XMP, and was left as it is") from None
        except OSError as error:
            raise DataError(f"cannot write {sidecar}: {error.strerror}") from None
    return changed


def _copy_of(photo: _Photo) -> _Element:
    """Its names are added as mien's, or they would hide a later change to the embedded ones."""
    rdf = select(copy.deepcopy(photo.embedded.getroottree()).getroot(), "//rdf:RDF")[0]
    drop_named(rdf, photo.frame)
    return rdf


def _meaning(rdf: _Element, frame: Frame) -> tuple[list[Any], ...]:
    """All that mien changes, in any order. A file is not written again for its layout."""
    return sorted(regions_in(rdf, frame)), *(sorted(_words(rdf, key)) for key in _KEYWORDS)


def _save(rdf: _Element, sidecar: Path, photo: FilePath) -> None:
    """The sidecar keeps its permissions, less those that the photo lacks."""
    exists = sidecar.exists()
    if exists and not (sidecar.stat().st_mode & 0o222 and os.access(sidecar, os.W_OK)):
        raise DataError(f"{sidecar} is read-only, and was left as it is")
    etree.indent(document := rdf.getroottree(), " ")
    with replacing(sidecar, private=exists, like=[photo]) as file:
        file.write(etree.tostring(document, encoding="utf-8") + b"\n")
        if exists:
            with suppress(OSError):  # FAT has no permissions
                os.chmod(file.name, shared_mode([sidecar, photo]))


def _add_all(rdf: _Element, photo: _Photo, regions: Sequence[Region]) -> None:
    """A sidecar's lists hide the embedded ones, so those come along."""
    if not regions:
        return
    present = regions_in(rdf, photo.frame)
    for old in regions_in(photo.embedded, photo.frame):
        if not any(same_face(old.box, other.box) for other in (*present, *regions)):
            add_region(rdf, photo.frame, old._replace(is_ours=True, is_guess=True))
            present.append(old)
    for key in _KEYWORDS:
        if not _words(rdf, key):
            for word in _words(photo.embedded, key):
                _add_word(rdf, key, word)
    for region in regions:
        name = _NOT_XML.sub("\ufffd", region.name)
        if not any(old.name == name and same_face(old.box, region.box) for old in present):
            add_region(rdf, photo.frame, region._replace(name=name))
        for key, (parent, _) in _KEYWORDS.items():
            # The separator of a hierarchy has no escape, and would split the name.
            word = parent + name.replace(parent[-1], "-") if parent else name
            if _add_word(rdf, key, word) and region.is_ours:
                add(items_of(field_of(rdf, _OUR_WORDS), "rdf:Bag"), "rdf:li").text = f"{key} {word}"


def _drop_our_words(rdf: _Element) -> None:
    """But for a name that the user has since given to a face."""
    theirs = {text_of(item, "mwg-rs:Name") for item in select(rdf, "*/mwg-rs:Regions//rdf:li")}
    for key, _, word in (entry.partition(" ") for entry in _words(rdf, _OUR_WORDS)):
        if key in _KEYWORDS and word.removeprefix(_KEYWORDS[key][0]) not in theirs:
            for item in select(rdf, f"*/{key}/*/rdf:li"):
                if (item.text or "").strip() == word:
                    item.getparent().remove(item)
    for record in select(rdf, f"*/{_OUR_WORDS}"):
        record.getparent().remove(record)


def _words(rdf: _Element, key: str) -> list[str]:
    return [word for text in select(rdf, f"*/{key}//text() | */@{key}") if (word := text.strip())]


def _add_word(rdf: _Element, key: str, word: str) -> bool:
    """Says whether it was new."""
    if is_new := word.strip() not in _words(rdf, key):
        add(items_of(field_of(rdf, key), _KEYWORDS[key][1]), "rdf:li").text = word
    return is_new


def _iptc_text(word: bytes) -> str:
    with suppress(UnicodeError):
        return word.decode()
    return word.decode("cp1252", "replace")
