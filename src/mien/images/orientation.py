"""Which way up a photo is shown: by its own tag, or by that of its XMP sidecar."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from mien.images.decoding import File, FilePath
from mien.images.formats.reader import Reader

_TAG = re.compile(r"""\btiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])\b""")


class Turn(NamedTuple):
    """Swap the axes, then flip x, then flip y."""

    swap: bool = False
    flip_x: bool = False
    flip_y: bool = False


# For each of EXIF's orientations.
TURNS = {
    1: Turn(),
    2: Turn(flip_x=True),
    3: Turn(flip_x=True, flip_y=True),
    4: Turn(flip_y=True),
    5: Turn(swap=True),
    6: Turn(swap=True, flip_x=True),
    7: Turn(swap=True, flip_x=True, flip_y=True),
    8: Turn(swap=True, flip_y=True),
}


def shown_orientation(file: File | Image.Image, reader: Reader) -> int:
    """A sidecar counts only where the photo claims no turn. Sidecars begin as copies of a photo's
    own XMP, whose tag is often stale, so one that only repeats that says nothing."""
    if (
        (own := reader.orientation) != 1
        or reader.is_turned
        or not isinstance(file, str | os.PathLike)
    ):
        return own
    beside = sidecar_orientation(file)
    return 1 if beside == _orientation_in(reader.info.get("xmp")) else beside


def sidecar_orientation(path: FilePath) -> int:
    with suppress(OSError):
        if (sidecar := sidecar_path(path)).is_file():
            return _orientation_in(sidecar.read_bytes())
    return 1


def sidecar_path(path: FilePath) -> Path:
    """`a.jpg.xmp`; or Adobe's `a.xmp`, if only that exists and no other file can be its owner."""
    name = os.fspath(path)
    own = [name + suffix for suffix in (".xmp", ".XMP")]
    shared = [os.path.splitext(name)[0] + suffix for suffix in (".xmp", ".XMP")]
    existing, photo = next(filter(os.path.isfile, own + shared), own[0]), Path(path)
    if existing in own:
        return Path(existing)
    owners = _stems(photo.parent.absolute(), photo.parent.stat().st_mtime_ns)[photo.stem]
    return Path(existing if owners == 1 else own[0])


@lru_cache(maxsize=4)
def _stems(folder: Path, changed: int) -> Counter[str]:
    """Kept until the folder has `changed`, since each of its photos asks."""
    return Counter(path.stem for path in folder.iterdir() if path.suffix.lower() != ".xmp")


def _orientation_in(packet: object) -> int:
    if not isinstance(packet, bytes):
        return 1
    found = _TAG.search(packet.decode(json.detect_encoding(packet), "replace"))
    return int(found[1]) if found else 1
