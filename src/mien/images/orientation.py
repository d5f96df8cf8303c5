"""Which way up a photo is shown: by its own tag, or by that of its XMP sidecar."""

import json
import os
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mien.images.decoding import FilePath
from mien.images.formats.reader import Reader
from mien.images.sidecars import existing_sidecars

_TAG = re.compile(r"""\btiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])\b""")


class Turn(NamedTuple):
    """Swap the axes, then flip x, then flip y."""

    swap: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def applied(self, pixels: np.ndarray) -> np.ndarray:
        pixels = pixels.swapaxes(0, 1) if self.swap else pixels
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]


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


def shown_orientation(file: object, reader: Reader) -> int:
    """A sidecar counts only where the photo claims no turn. Sidecars begin as copies of a photo's
    own XMP, whose tag is often stale, so one that only repeats that says nothing."""
    own = reader.orientation
    if own != 1 or reader.is_turned or not isinstance(file, str | os.PathLike):
        return own
    beside = sidecar_orientation(file)
    return 1 if beside == _orientation_in(reader.info.get("xmp")) else beside


def sidecar_orientation(path: FilePath) -> int:
    with suppress(OSError):
        if sidecars := existing_sidecars(path):
            return _orientation_in(sidecars[0].read_bytes())
    return 1


def _orientation_in(packet: object) -> int:
    if not isinstance(packet, bytes):
        return 1
    found = _TAG.search(packet.decode(json.detect_encoding(packet), "replace"))
    return int(found[1]) if found else 1
