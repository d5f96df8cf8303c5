"""Camera RAW files, through LibRaw."""

import io
from contextlib import suppress
from typing import BinaryIO

from PIL import Image

from mien.errors import PictureError, needing
from mien.images.formats.jpeg import JpegReader
from mien.images.formats.reader import Reader

# Those that are no TIFF: Fujifilm, Panasonic, Olympus, Minolta, Sigma, and Canon's CRW and CR3.
_STARTS = b"FUJIFILM", b"IIU\0", b"IIRO", b"IIRS", b"MMOR", b"\0MRM", b"FOVb", b"II\x1a\0\0\0HEAP"
_CR3 = b"ftypcrx "
_ORIENTATIONS = 1, 2, 4, 3, 5, 8, 6, 7  # for each of LibRaw's flips


def is_raw(start: bytes) -> bool:
    return start.startswith(_STARTS) or start[4:12] == _CR3


def is_full_size(preview: tuple[int, int], sensor: tuple[int, int]) -> bool:
    """Whether a preview will do. Developing takes seconds, and has one true colour a pixel."""
    return max(preview) >= 0.48 * max(sensor)


class RawReader(Reader):
    """The camera's own preview if it is large enough, or else the developed sensor data."""

    def __init__(self, stream: BinaryIO) -> None:
        with needing("raw"):
            import rawpy

        stream.seek(0)
        try:
            self._raw = rawpy.imread(stream)
        except rawpy.LibRawFileUnsupportedError:
            raise PictureError("a RAW file that is damaged, or of an unknown camera") from None
        self._taken: object = None
        sizes, self._preview = self._raw.sizes, None
        self.size, self._flip = (sizes.width, sizes.height), sizes.flip
        with suppress(rawpy.LibRawError):
            if (found := self._raw.extract_thumb()).format == rawpy.ThumbFormat.JPEG:
                preview = JpegReader(io.BytesIO(bytes(found.data)))
                self._taken = preview.taken
                if is_full_size(preview.size, self.size):
                    self._preview, self.size = preview, preview.size

    @property
    def orientation(self) -> int:
        return _ORIENTATIONS[self._flip & 7]

    @property
    def taken(self) -> object:
        return self._taken

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        if self._preview:
            return self._preview.decode(mode, reduction)
        image = Image.fromarray(self._raw.postprocess(use_camera_wb=True, user_flip=0))
        self.size = image.size  # some sensors' pixels are not square
        return image, 1
