"""HEIC, whose turn may stand in its container, in its EXIF, or in both."""

import re
from typing import BinaryIO

from mien.images.formats.pillow import PillowReader, valid_orientation
from mien.images.formats.reader import box_start

_TURN = re.compile(rb"\0\0\0\x09(irot[\x01-\x03]|imir)")
_LONGEST_INDEX = 2**22  # bytes


class HeifReader(PillowReader):
    """libheif makes the container's turn, and pillow-heif takes EXIF's for a copy of that."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self.is_turned = bool(_TURN.search(box_start(stream, (b"meta",), _LONGEST_INDEX)[1]))

    @property
    def orientation(self) -> int:
        return valid_orientation(self.info.get("original_orientation"))
