"""What every reader gives, and the errors and limit that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

from PIL import Image

from mien.errors import MienError, PictureError

MAX_PIXELS = 250_000_000
DAMAGED = "the picture is cut off or damaged"
_TOO_LARGE = f"too large: the limit is {MAX_PIXELS // 10**6} megapixels"


class Reader(ABC):
    """An open file whose header has been read.

    Attributes
    ----------
    size : the width and height of what `decode` gives
    orientation : EXIF's number for the turn from the pixels as stored to the picture as shown
    is_turned : whether `decode` makes that turn itself
    info : texts beside the pixels, such as "xmp" and "comment"
    unread_pages : further pictures in the file, which are no thumbnails
    decodes_to_order : whether the header tells all this, and each size or mode is decoded anew
    """

    size: tuple[int, int]
    is_turned = False
    unread_pages = 0
    decodes_to_order = False

    @property
    @abstractmethod
    def orientation(self) -> int: ...

    @property
    def info(self) -> Mapping[Any, Any]:
        return {}

    @property
    def taken(self) -> object:
        """EXIF's DateTimeOriginal, as it stands there."""
        return None

    def packets(self) -> list[bytes]:
        """The embedded XMP."""
        packet = self.info.get("xmp")
        return [packet] if isinstance(packet, bytes) else []

    def keywords(self) -> list[bytes]:
        """IPTC's, which older programs keep beside the XMP."""
        return []

    @abstractmethod
    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        """The pixels, and by how much they are reduced. A format that can do so cheaply gives the
        `mode`, and reduces by up to `reduction`; the others give what they hold."""


def check_size(width: int, height: int) -> None:
    """Refuse a picture with no pixels, or with more than `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise PictureError(f"{_TOO_LARGE}, and this is {width} × {height}")
    if width * height == 0:
        raise PictureError("the picture has no pixels")


@contextmanager
def decoding_errors(damaged: str = DAMAGED) -> Iterator[None]:
    """Turn the many kinds of error that decoders raise into a `PictureError`."""
    try:
        yield
    except PictureError:
        raise
    except MienError as error:  # an extra is missing
        raise PictureError(*error.args) from None
    except MemoryError:
        raise PictureError("too large for the free memory; try fewer --jobs") from None
    except Image.DecompressionBombError:
        raise PictureError(_TOO_LARGE) from None
    except Exception as error:
        raise PictureError(damaged) from error


def whole(stream: BinaryIO) -> bytes:
    stream.seek(0)
    return stream.read()


def box_start(stream: BinaryIO, kinds: tuple[bytes, ...], length: int) -> tuple[bytes, bytes]:
    """The kind and up to `length` bytes of the first such box in an ISO media file, if any."""
    stream.seek(0)
    while len(head := stream.read(8)) == 8:
        size = int.from_bytes(head[:4])  # 0: up to the file's end; 1: the size follows
        rest = int.from_bytes(stream.read(8)) - 16 if size == 1 else size - 8
        if head[4:] in kinds:
            return head[4:], stream.read(length if rest < 0 else min(rest, length))
        if rest < 0:
            break
        stream.seek(rest, 1)
    return b"", b""
