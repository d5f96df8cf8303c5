"""Opening a picture file by its content, with errors that name the cause."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from mien.errors import PictureError
from mien.images.formats.heif import HeifReader
from mien.images.formats.jpeg import JpegReader
from mien.images.formats.jpeg_xl import JPEG_XL_STARTS, JpegXlReader
from mien.images.formats.pillow import PillowReader, pillow_format
from mien.images.formats.png import PngReader
from mien.images.formats.raw import RawReader, is_raw
from mien.images.formats.reader import Reader, check_size, decoding_errors

FilePath = str | os.PathLike[str]
File = FilePath | bytes

_READERS = {"JPEG": JpegReader, "PNG": PngReader, "HEIF": HeifReader}
_KNOWN = "JPEG, PNG, WebP, HEIC, AVIF, JPEG XL, TIFF, camera RAW, BMP, GIF and PGM"


def reader_for(start: bytes) -> Callable[[BinaryIO], Reader] | None:
    """What reads a file that begins with these 16 bytes."""
    if is_raw(start):
        return RawReader
    if start.startswith(JPEG_XL_STARTS):
        return JpegXlReader
    if (name := pillow_format(start)) == "TIFF":
        from mien.images.formats.tiff import tiff_reader  # tifffile is slow to import

        return tiff_reader
    return _READERS.get(name, PillowReader) if name else None


@contextmanager
def open_file(file: File) -> Iterator[Reader]:
    """Read a file's header. Whatever fails, also in the `with` block, is a `PictureError`."""
    try:
        stream: BinaryIO = io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise PictureError("no such file") from None
    except (OSError, ValueError) as error:
        cause = "it is a folder" if os.path.isdir(file) else getattr(error, "strerror", error)
        raise PictureError(f"cannot be read: {cause}") from None
    with stream, decoding_errors():
        if not (start := stream.read(16)):
            raise PictureError("the file is empty")
        if not (read := reader_for(start)):
            raise PictureError(f"not a picture (mien reads {_KNOWN})")
        stream.seek(0)
        reader = read(stream)
        check_size(*reader.size)
        yield reader
