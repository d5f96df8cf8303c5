"""JPEG XL, through libjxl."""

from typing import BinaryIO

from PIL import Image

from mien.images.formats.reader import Reader, box_start, whole
from mien.images.pixels import from_array

_BARE = b"\xff\x0a"
JPEG_XL_STARTS = _BARE, b"\0\0\0\x0cJXL \r\n\x87\n"
_RATIOS = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)


class JpegXlReader(Reader):
    """The library tells the size only by decoding, which is too late to refuse a picture. So this
    reads the fields SizeHeader and orientation (ISO/IEC 18181-1)."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, start = stream, stream.read(20)
        if not start.startswith(_BARE):
            kind, start = box_start(stream, (b"jxlc", b"jxlp"), 24)
            start = start[4:] if kind == b"jxlp" else start  # a part begins with its number
        bits = int.from_bytes(start[len(_BARE) :], "little")

        def take(count: int) -> int:
            nonlocal bits
            bits, value = divmod(bits, 2**count)
            return value

        def side() -> int:
            return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

        small = take(1)
        height, ratio = side(), take(3)
        across, down = _RATIOS[ratio - 1]
        self.size = height * across // down if ratio else side(), height
        all_default = take(1)
        has_extra_fields = not all_default and take(1)
        self._orientation = take(3) + 1 if has_extra_fields else 1

    @property
    def orientation(self) -> int:
        return self._orientation

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        from imagecodecs import jpegxl_decode

        samples = jpegxl_decode(whole(self._stream), index=0, keeporientation=True)
        return from_array(samples, any_range=True), 1
