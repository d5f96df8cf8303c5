"""JPEG: decoded reduced, and judged by its pixels, not by its end marker."""

import io
import re

from PIL import Image

from mien.errors import PictureError
from mien.images.formats.pillow import PillowReader, opened
from mien.images.formats.reader import DAMAGED, whole

_EXTENDED = b"http://ns.adobe.com/xmp/extension/\0"
_SCAN, _END = b"\xff\xda", b"\xff\xd9"
# The first marker that cannot be part of the coded pixels: any but a restart, and in a file of
# several scans, a Huffman table, a restart interval or the next scan.
_AFTER_ONE_SCAN = re.compile(rb"\xff+[^\x00\xd0-\xd7\xff]")
_AFTER_SCANS = re.compile(rb"\xff+[^\x00\xd0-\xd7\xff\xc4\xda\xdd]")
# Bits that draw something if a decoder still wants any, whichever restart marker it expects.
_NOISE = b"".join(bytes([*range(7, 250, 9), 0xFF, restart]) for restart in range(0xD0, 0xD8))


class JpegReader(PillowReader):
    decodes_to_order = True

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        try:
            image, done = _drafted(self.image, mode, reduction)
        except OSError:
            coded = self._coded()
            _check_whole(_ended(coded, b"", None, 1)[0], coded, None, 1)
            return _ended(coded, b"", mode, reduction)
        # A decoder that meets a marker too early leaves the rest mid-grey, without an error.
        if image.getpixel((image.width - 1, image.height - 1)) in (128, (128, 128, 128)):
            _check_whole(image, self._coded(), mode, reduction)
        return image, done

    def packets(self) -> list[bytes]:
        """What does not fit one segment goes on in others, after an id, its length and an
        offset."""
        segments = (data for _, data in self.image.applist)  # type: ignore[attr-defined]
        parts = sorted(
            data[len(_EXTENDED) + 36 :] for data in segments if data.startswith(_EXTENDED)
        )
        return super().packets() + ([b"".join(part[4:] for part in parts)] if parts else [])

    def _coded(self) -> bytes:
        """The file up to where its coded pixels stop."""
        data, is_progressive = whole(self.stream), self.info.get("progressive")
        opened(header := io.BytesIO(data))  # reads up to the first scan's pixels
        marker = (_AFTER_SCANS if is_progressive else _AFTER_ONE_SCAN).search(data, header.tell())
        coded = data[: marker.start()] if marker else data.rstrip(b"\xff")
        if is_progressive:
            scans = coded[coded.rfind(_SCAN, 0, header.tell()) :].split(_SCAN)[1:]
            if sum(map(_finished_by, scans)) < 64 * self.image.layers:  # type: ignore[attr-defined]
                raise PictureError(DAMAGED)
        return coded


def _finished_by(scan: bytes) -> int:
    """How many of a block's coefficients, over all components, get their last bit in a scan."""
    components = scan[2]
    first, last, bits = scan[3 + 2 * components :][:3]
    return 0 if bits % 16 else components * (last - first + 1)


def _check_whole(image: Image.Image, coded: bytes, mode: str | None, reduction: int) -> None:
    """If all pixels are there, it makes no difference what stands before the end marker."""
    if image.tobytes() != _ended(coded, _NOISE, mode, reduction)[0].tobytes():
        raise PictureError(DAMAGED)


def _ended(
    coded: bytes, filler: bytes, mode: str | None, reduction: int
) -> tuple[Image.Image, int]:
    return _drafted(opened(io.BytesIO(coded + filler + _END)), mode, reduction)


def _drafted(image: Image.Image, mode: str | None, reduction: int) -> tuple[Image.Image, int]:
    width, height = image.size
    draft = image.draft(mode, (max(width // reduction, 1), max(height // reduction, 1)))
    image.load()
    return image, round(width / draft[1][2]) if draft else 1
