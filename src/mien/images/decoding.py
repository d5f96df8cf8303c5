"""Opening and decoding picture files with Pillow, with errors that name the cause."""

import io
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from mien.errors import PictureError
from mien.images.pixels import from_array

MAX_PIXELS = 250_000_000

# Naming the readers spares Pillow from importing the dozens of others, one of which runs
# Ghostscript.
FORMATS = [
    str(reader.format)
    for reader in (
        JpegImagePlugin.JpegImageFile,
        PngImagePlugin.PngImageFile,
        WebPImagePlugin.WebPImageFile,
        AvifImagePlugin.AvifImageFile,
        pillow_heif.HeifImageFile,
        TiffImagePlugin.TiffImageFile,
        BmpImagePlugin.BmpImageFile,
        GifImagePlugin.GifImageFile,
        PpmImagePlugin.PpmImageFile,
    )
]
pillow_heif.register_heif_opener()

_TOO_LARGE = f"too large: the limit is {MAX_PIXELS // 10**6} megapixels"
_DAMAGED = "the picture is cut off or damaged"
_limit_lock = threading.Lock()
warnings.filterwarnings("ignore", f".*limit of {MAX_PIXELS} pixels", Image.DecompressionBombWarning)

FilePath = str | os.PathLike[str]
File = FilePath | bytes


@contextmanager
def _our_limit() -> Iterator[None]:
    """Swap Pillow's size limit for ours, briefly: it is global, and the host program's too."""
    with _limit_lock:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def check_size(width: int, height: int) -> None:
    """Refuse a picture with no pixels, or with more than `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise PictureError(f"{_TOO_LARGE}, and this is {width} × {height}")
    if width * height == 0:
        raise PictureError("the picture has no pixels")


@contextmanager
def open_file(file: File) -> Iterator[ImageFile.ImageFile]:
    """Read a file's header. Whatever fails, also in the `with` block, is a `PictureError`."""
    try:
        stream: BinaryIO = io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise PictureError("no such file") from None
    except (OSError, ValueError) as error:
        cause = "it is a folder" if os.path.isdir(file) else getattr(error, "strerror", error)
        raise PictureError(f"cannot be read: {cause}") from None
    with stream, decoding_errors():
        start = stream.read(16)
        if not start:
            raise PictureError("the file is empty")
        if not any(accept and accept(start) for _, accept in map(Image.OPEN.__getitem__, FORMATS)):
            raise PictureError(
                "not a picture (mien reads JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF and PGM)"
            )
        with _our_limit():
            image = Image.open(stream, formats=FORMATS)
        check_size(*image.size)
        yield image


@contextmanager
def decoding_errors() -> Iterator[None]:
    """Turn the many kinds of error that decoders raise into a `PictureError`."""
    try:
        yield
    except (PictureError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise PictureError(_TOO_LARGE) from None
    except Exception as error:
        raise PictureError(_DAMAGED) from error


def decode_file(file: File, mode: str, reduction: int) -> tuple[Image.Image, int, tuple[int, int]]:
    """Decode a file, up to `reduction` times smaller if its format can do that cheaply.

    Returns the image, the reduction that was applied, and the full size as stored.
    """
    with open_file(file) as image:
        width, height = image.size
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            draft = image.draft(mode, (max(width // reduction, 1), max(height // reduction, 1)))
            image.load()
            return image, round(width / draft[1][2]) if draft else 1, (width, height)
        deep = any(";16" in str(tile.args) for tile in image.tile) and image.mode.startswith("RGB")
        # The TIFF reader checks the size again when it decodes.
        with _our_limit() if image.format == "TIFF" else nullcontext():
            image.load()
        image.getexif()  # needs the open file
        if deep and np.asarray(image)[..., :3].max() < 64:
            return _with_low_bytes(file, image), 1, image.size
        return image, 1, image.size


def _with_low_bytes(file: File, high: Image.Image) -> Image.Image:
    """Recover 10- to 14-bit colour from a 16-bit file, of which Pillow keeps the high bytes."""

    def swapped(raw_mode: str) -> str:
        return raw_mode[:-1] + ("L" if raw_mode.endswith("B") else "B")

    with open_file(file) as low, _our_limit():
        low.tile = [
            tile._replace(args=(swapped(tile.args[0]), *tile.args[1:]))
            if isinstance(tile.args, tuple)
            else tile._replace(args=swapped(str(tile.args)))
            for tile in low.tile
        ]
        values = np.asarray(high, np.uint16) << 8 | np.asarray(low)
    image = from_array(values[..., :3])
    image.info = high.info
    return image
