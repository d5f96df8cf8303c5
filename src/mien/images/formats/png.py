"""PNG: through Pillow, or through libpng where Pillow would lose the picture or its low bits."""

import io
import logging
from contextlib import suppress
from typing import BinaryIO

from PIL import Image, ImageFile

from mien.images.formats.pillow import PillowReader, opened
from mien.images.formats.reader import whole
from mien.images.pixels import from_array

_DEPTH = 24  # where the header has the bits of a sample
_HEADER = 33  # bytes of signature and header
_NO_PIXELS = b"\0\0\0\0IDAT"

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # its remarks on metadata


class PngReader(PillowReader):
    """Pillow keeps only the high bytes of deep colour, and gives up at a damaged text."""

    def _open(self, stream: BinaryIO) -> ImageFile.ImageFile:
        header = stream.read(_HEADER)
        self._plain = header[_DEPTH] <= 8
        with suppress(OSError, ValueError):
            return opened(stream)
        self._plain = False
        return opened(io.BytesIO(header + _NO_PIXELS))

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        with suppress(OSError, ValueError, SyntaxError):
            if self._plain:
                return super().decode(mode, reduction)
        from imagecodecs import png_decode

        return from_array(png_decode(whole(self.stream)), any_range=True), 1
