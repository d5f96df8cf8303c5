"""TIFF, and the RAW files that are TIFFs. tifffile finds the picture among the thumbnails."""

import io
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageOps
from tifffile import PHOTOMETRIC

from mien.images.formats.jpeg import JpegReader
from mien.images.formats.pillow import PillowReader, valid_orientation
from mien.images.formats.raw import RawReader, is_full_size
from mien.images.formats.reader import Reader
from mien.images.pixels import eight_bit, from_array

_TAG = ExifTags.Base
_COLOURS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_SENSORS = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
_JPEG = tifffile.COMPRESSION.OJPEG, tifffile.COMPRESSION.JPEG
# Pixels a side, up to which a page beside a far larger one is a thumbnail even without the flag.
_THUMBNAIL = 400

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # its remarks on metadata


class _Candidate(NamedTuple):
    """A page, or the JPEG file that a page's tags point at. `number` counts the main chain."""

    size: tuple[int, int]
    page: Any
    number: int | None
    jpeg: JpegReader | None = None


def tiff_reader(stream: BinaryIO) -> Reader:
    tiff = tifffile.TiffFile(stream, name="")
    chain: list[Any] = list(tiff.pages)
    pages = [*enumerate(chain), *((None, sub) for page in chain for sub in page.pages or ())]
    sensors = [_size(page) for _, page in pages if page.photometric in _SENSORS]
    is_raw = bool(sensors) or _TAG.DNGVersion in chain[0].tags or _is_canon_raw(stream)
    shown = [one for index, page in pages for one in _candidates(stream, page, index, is_raw)]
    largest = max(shown, key=lambda one: max(one.size), default=None)
    if not largest or not all(is_full_size(largest.size, sensor) for sensor in sensors):
        return RawReader(stream)
    if is_raw:
        return _TiffReader(stream, largest, chain[0], 0)
    main, *others = (one for one in shown if not _is_thumbnail(one, largest))
    return _TiffReader(stream, main, chain[0], sum(not one.page.is_reduced for one in others))


class _TiffReader(Reader):
    def __init__(self, stream: BinaryIO, shown: _Candidate, first: Any, unread_pages: int) -> None:
        self._shown, self._first, self.unread_pages = shown, first, unread_pages
        self.size, self._plain = shown.size, None
        # libtiff knows more of the old compressions, and Pillow the palettes and colour spaces.
        page = shown.page
        if not shown.jpeg and shown.number is not None and page.bitspersample in (1, 2, 4, 8):
            with suppress(OSError, SyntaxError, ValueError, TypeError):
                plain = PillowReader(stream)
                plain.image.seek(shown.number)
                if len(page.extrasamples) <= 1:
                    self._plain, self.size = plain, plain.image.size
                    self.is_turned = _TAG.Orientation in page.tags

    @property
    def orientation(self) -> int:
        own = self._shown.page.tags if self.is_turned else self._first.tags
        return valid_orientation(own.valueof(_TAG.Orientation))

    @property
    def info(self) -> Mapping[Any, Any]:
        return {"xmp": self._first.tags.valueof(_TAG.XMLPacket)}

    @property
    def taken(self) -> object:
        exif = self._first.tags.valueof(ExifTags.IFD.Exif)
        return (exif if isinstance(exif, dict) else {}).get("DateTimeOriginal")

    def keywords(self) -> list[bytes]:
        return self._plain.keywords() if self._plain else []

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        if other := self._shown.jpeg or self._plain:
            return other.decode(mode, reduction)
        return _image(self._shown.page), 1


def _image(page: Any) -> Image.Image:
    """The colours of a page, and its alpha, without any further masks."""
    colours = _COLOURS[page.photometric]
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # samples lie first or last
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return from_array(page.colormap.T[samples[..., 0]])
    if page.photometric == PHOTOMETRIC.CIELAB:
        samples, colours = samples[..., :1], 1  # its lightness
    values = eight_bit(samples[..., :colours], any_range=True)
    if colours == 4:
        return Image.frombytes("CMYK", _size(page), values.tobytes())
    image = from_array(values)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        image = ImageOps.invert(image)
    is_alpha = tuple(page.extrasamples)[:1] in ((1,), (2,))  # 0 is a saved selection, or any mask
    if is_alpha and samples.shape[2] > colours:
        image = image.copy()
        image.putalpha(from_array(samples[..., colours], any_range=True))
    return image


def _candidates(stream: BinaryIO, page: Any, index: int | None, is_raw: bool) -> list[_Candidate]:
    """A RAW file's previews are whole JPEG files, which can be decoded reduced."""
    is_picture = min(_size(page)) > 0 and page.photometric in _COLOURS and not page.is_mask
    holds_jpeg = page.compression in _JPEG and len(page.dataoffsets) == 1 and not page.jpegtables
    spans = [(page.dataoffsets[0], page.databytecounts[0])] if is_picture and holds_jpeg else []
    if _TAG.JpegIFOffset in page.tags and _TAG.JpegIFByteCount in page.tags:
        start = page.tags.valueof(_TAG.JpegIFOffset)
        length = page.tags.valueof(_TAG.JpegIFByteCount)
        spans.append((np.ravel(start)[0], np.ravel(length)[0]))
    found = [_Candidate(_size(page), page, index)] if is_picture else []
    for start, length in spans if is_raw or not is_picture else ():
        with suppress(OSError):
            stream.seek(start)
            jpeg = JpegReader(io.BytesIO(stream.read(length)))
            found.insert(0, _Candidate(jpeg.size, page, None, jpeg))
    return found


def _is_thumbnail(one: _Candidate, largest: _Candidate) -> bool:
    if one.page.is_reduced or one.jpeg:
        return max(one.size) < max(largest.size)
    return max(one.size) <= min(_THUMBNAIL, max(largest.size) / 2)


def _is_canon_raw(stream: BinaryIO) -> bool:
    stream.seek(8)
    return stream.read(3) == b"CR\2"


def _size(page: Any) -> tuple[int, int]:
    return int(page.imagewidth), int(page.imagelength)
