"""HEIC, whose turn may stand in its container, in its EXIF, or in both."""

import re
from typing import BinaryIO

from mien.images.formats.pillow import PillowReader, valid_orientation
from mien.images.formats.reader import box_start

_ROTATION, _MIRROR = re.compile(rb"\0\0\0\x09irot([\0-\3])"), re.compile(rb"\0\0\0\x09imir([\0\1])")
# EXIF's orientation for each quarter turn to the left: alone, then flipped upside down, or
# sideways.
_ORIENTATIONS = (1, 8, 3, 6), (4, 5, 2, 7), (2, 7, 4, 5)
_LONGEST_INDEX = 2**22  # bytes


class HeifReader(PillowReader):
    """libheif makes the container's turn, and pillow-heif takes EXIF's for a copy of that."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        index = box_start(stream, (b"meta",), _LONGEST_INDEX)[1]
        rotation, mirror = _ROTATION.search(index), _MIRROR.search(index)
        flip = mirror[1][0] + 1 if mirror else 0
        quarter_turns = rotation[1][0] if rotation else 0
        self._own = _ORIENTATIONS[flip][quarter_turns]
        self.is_turned = self._own != 1

    @property
    def orientation(self) -> int:
        if self.is_turned:
            return self._own
        return valid_orientation(self.info.get("original_orientation"))
