"""The formats that Pillow reads as they are."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, BinaryIO

import pillow_heif
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    IptcImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from mien.images.formats.reader import MAX_PIXELS, Reader, whole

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

_EXIF = re.compile(rb"(?<=\xff\xe1..)Exif|(?<=infe.{8})Exif", re.DOTALL)  # in JPEG, and in AVIF
_limit_lock = threading.Lock()
warnings.filterwarnings("ignore", f".*limit of {MAX_PIXELS} pixels", Image.DecompressionBombWarning)
# Pillow's remarks on damaged metadata, which cost no pixel.
warnings.filterwarnings(
    "ignore",
    "(?i).*(corrupt EXIF|metadata warning|skipping tag|truncated file read|malformed MPO)",
    module="PIL",
)


def pillow_format(start: bytes) -> str | None:
    """Pillow's name for the format of a file that starts so."""
    return next((name for name in FORMATS if (fits := Image.OPEN[name][1]) and fits(start)), None)


def orientation_of(image: Image.Image) -> int:
    with suppress(Exception):  # malformed EXIF raises errors of every kind
        return valid_orientation(image.getexif().get(ExifTags.Base.Orientation))
    return 1


def valid_orientation(tag: Any) -> int:
    return int(tag) if tag in range(1, 9) else 1


def opened(stream: BinaryIO) -> ImageFile.ImageFile:
    with _our_limits():
        return Image.open(stream, formats=FORMATS)


class ImageReader(Reader):
    """An image that is open already."""

    def __init__(self, image: Image.Image) -> None:
        self.image, self.size = image, image.size

    @property
    def orientation(self) -> int:
        return orientation_of(self.image)

    @property
    def info(self) -> Mapping[Any, Any]:
        return self.image.info

    @property
    def taken(self) -> object:
        with suppress(Exception):  # as for the orientation
            return self.image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        return None

    def keywords(self) -> list[bytes]:
        with suppress(Exception):
            found = IptcImagePlugin.getiptcinfo(self.image)[2, 25]  # type: ignore[arg-type,index]
            return found if isinstance(found, list) else [found]
        return []

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        # The TIFF reader checks the size again when it decodes.
        with _our_limits() if self.image.format == "TIFF" else nullcontext():
            self.image.load()
        self.size = self.image.size
        return self.image, 1


class PillowReader(ImageReader):
    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        super().__init__(self._open(stream))

    def _open(self, stream: BinaryIO) -> ImageFile.ImageFile:
        """Some malformed EXIF makes Pillow refuse a file, so it is hidden for a second try."""
        try:
            return opened(stream)
        except OSError, ValueError:
            if not (exif := _EXIF.search(data := whole(stream))):
                raise
        self.stream = io.BytesIO(data[: exif.start()] + b"Skip" + data[exif.end() :])
        image = opened(self.stream)
        if image.format != "AVIF":  # its orientation may still be legible
            image.info["exif"] = data[exif.start() :][: 2**16]
        return image


@contextmanager
def _our_limits() -> Iterator[None]:
    """Swap Pillow's limits for ours, briefly: they are global, and the host program's too. One text
    of a PNG may then be as long as all of them together."""
    with _limit_lock:
        theirs = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
        PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = theirs
