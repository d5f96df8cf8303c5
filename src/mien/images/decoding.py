"""Opening a picture file by its content, with errors that name the cause."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".3gp", ".mpg", ".mpeg"),
    *(".mts", ".m2ts", ".vob", ".mod", ".lrv", ".insv"),
)

# ISO media but for sound, Matroska, AVI, and MPEG's program and transport streams.
_VIDEO_START = re.compile(
    rb"....ftyp(?!M4[ABP])|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|G@[\0\x11][\x10-\x3f]", re.DOTALL
)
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


def is_video(file: object) -> bool:
    """By its content; or by its name, if the content is no picture."""
    if isinstance(file, bytes):
        return _starts_video(file[:16])
    if isinstance(file, str | os.PathLike) and os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as stream:
            return _starts_video(stream.read(16), os.fsdecode(file))
    return False


def _starts_video(start: bytes, name: str = "") -> bool:
    is_marked = _VIDEO_START.match(start) or name.lower().endswith(VIDEO_SUFFIXES)
    return bool(start and is_marked and not reader_for(start))


def open_stream(file: File) -> BinaryIO:
    try:
        return io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb")
    except FileNotFoundError:
        raise PictureError("no such file") from None
    except (OSError, ValueError) as error:
        cause = "it is a folder" if os.path.isdir(file) else getattr(error, "strerror", error)
        raise PictureError(f"cannot be read: {cause}") from None


@contextmanager
def open_file(file: File) -> Iterator[Reader]:
    """Read a file's header. Whatever fails, also in the `with` block, is a `PictureError`."""
    with open_stream(file) as stream, decoding_errors():
        if not (start := stream.read(16)):
            raise PictureError("the file is empty")
        if _starts_video(start):
            raise PictureError("a video, where a picture is needed")
        if not (read := reader_for(start)):
            raise PictureError(f"not a picture (mien reads {_KNOWN})")
        stream.seek(0)
        reader = read(stream)
        check_size(*reader.size)
        yield reader
