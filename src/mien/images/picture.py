"""A picture that is upright, and decoded no larger than its uses need."""

import copy
import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from PIL import Image

from mien.errors import PictureError, pages_note
from mien.images.decoding import File, open_file
from mien.images.formats.pillow import ImageReader
from mien.images.formats.reader import Reader, check_size, decoding_errors
from mien.images.orientation import TURNS, Turn, shown_orientation
from mien.images.pixels import from_array, shown
from mien.images.sampling import (
    block_means,
    halve,
    luminance,
    sample_colours,
    sample_grid,
    sample_patches,
)

Source = File | bytearray | memoryview | Image.Image | np.ndarray

# A picture is first decoded at the power-of-two reduction that brings its longer side below this.
WORKING_SIDE = 1600

_HUGE = 64_000_000  # pixels from which threads take turns at decoding, which may need gigabytes
_huge_lock = threading.Lock()


@dataclass(frozen=True)
class View:
    """The picture at one scale. Pixel (x, y) lies at `origin + scale * (x + iy)` at full size."""

    pixels: np.ndarray
    scale: int
    origin: complex


class Picture:
    """Upright grey pixels of a path, encoded bytes, PIL image or array, at any scale.

    Positions are complex numbers x + iy, in pixels of the upright picture at full size, with 0 at
    the centre of the top-left pixel. `width` and `height` are those of the full size too.

    A `lazy` JPEG is not decoded until its pixels are used, so only then can damage in them show.
    If the first use wants more detail than the working size, or colour, one decoding serves both.
    """

    def __init__(self, source: Source | Reader, bgr: bool = False, lazy: bool = False) -> None:
        self._source: File | Image.Image | Reader
        if isinstance(source, np.ndarray):
            if source.ndim >= 2:
                check_size(source.shape[1], source.shape[0] if source.size else 0)
            source = from_array(source, bgr)
        if isinstance(source, Image.Image | Reader):
            self._source = source
        elif isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
            self._source = source if isinstance(source, str | os.PathLike) else bytes(source)
            if _is_pipe(self._source):  # can be read only once
                self._source = Path(self._source).read_bytes()
        else:
            raise PictureError(
                f"expected a path, bytes, a PIL image or an array, not {type(source).__name__}"
            )
        self._finest = 0
        self._grey: Image.Image | None = None  # at full size, if a format gives no other
        self._colours: dict[int, View] = {}
        with self._opened() as reader:
            self.working_level = (max(reader.size) // WORKING_SIDE).bit_length()
            self.unread_pages = reader.unread_pages
            waits = lazy and reader.decodes_to_order
            pixels = None if waits else self._decoded(reader, "L", 2**self.working_level)
            self.taken, self.has_xmp = reader.taken, bool(reader.info.get("xmp"))
            comment = reader.info.get("comment")
            self.comment = comment if isinstance(comment, bytes) else b""
            self._turn = _turn_of(self._source, reader)
        self.width, self.height = reader.size[:: -1 if self._turn.swap else 1]
        self._plain = pixels and self._upright(pixels, 2**self.working_level)
        self._views = {self.working_level: self._plain} if self._plain else {}

    @classmethod
    def of(cls, source: Source | Picture, bgr: bool = False, lazy: bool = False) -> Picture:
        """`source` itself if it is a `Picture` already."""
        if isinstance(source, Picture):
            return source
        if (picture := cls(source, bgr, lazy)).unread_pages:
            warnings.warn(pages_note(picture.unread_pages), stacklevel=4)
        return picture

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def view(self, level: int) -> View:
        """The picture reduced 2**level times. Levels below `working_level` cost a new decoding."""
        if level not in self._views:
            self._views[level] = self._new_view(level)
        return self._views[level]

    def plain(self) -> View:
        """The working size straight from the decoder. Its `view` may be rounded otherwise."""
        self._plain = self._plain or self._decode("L", self.working_level)
        return self._plain

    def coarse(self, spacing: float) -> Picture:
        """This picture, but `patches` decodes nothing anew for detail finer than `spacing`."""
        finest = min(int(spacing).bit_length() - 1, self.working_level)
        if finest <= self._finest:
            return self
        same = copy.copy(self)  # shares the decoded views
        same._finest = finest
        return same

    def colour(self, level: int | None = None) -> View:
        """RGB pixels at the working size, or at a finer level."""
        level = self.working_level if level is None else min(level, self.working_level)
        if level not in self._colours:
            self._colours[level] = self._decode("RGB", level)
        return self._colours[level]

    def warped(self, centre: complex, right: complex, width: int, height: int) -> np.ndarray:
        """RGB samples around `centre`, the vector `right` apart; black beyond the picture."""
        view = self.colour(_level_for(abs(right)))
        centre, right = (centre - view.origin) / view.scale, right / view.scale
        pixels = view.pixels
        is_centred = abs(2 * centre - complex(width - 1, height - 1)) < 1e-6
        if right == 1 and is_centred and pixels.shape[:2] == (height, width):
            return pixels
        if (reduction := 2 ** _level_for(abs(right))) > 1:
            reach = abs(right) * math.hypot(width, height) / 2 + 2
            left, top = (max(int(at - reach), 0) for at in (centre.real, centre.imag))
            end, bottom = (max(int(at + reach), 0) for at in (centre.real, centre.imag))
            pixels = block_means(pixels, (top, bottom), (left, end), reduction)
            centre = (centre - complex(left, top) + (0.5 + 0.5j)) / reduction - (0.5 + 0.5j)
            right /= reduction
        return sample_colours(pixels, complex(centre), complex(right), height, width)

    def patches(
        self, centres: np.ndarray, right: complex, down: complex, size: int, samples: int = 1
    ) -> np.ndarray:
        """Square patches, side by side in one float32 array `(size, len(centres) * size)`.

        One pixel of a patch spans the vectors `right` and `down` of the picture, and is the mean
        of `samples`² bilinear samples. Beyond the picture, its border continues.
        """
        view = self.view(max(_level_for(abs(down) / samples), self._finest))
        centres = (centres - view.origin) / view.scale
        return sample_patches(
            view.pixels, centres, right / view.scale, down / view.scale, size, samples
        )

    def resized(self, step: float, corner: complex, height: int, width: int) -> np.ndarray:
        """uint8 samples `step` pixels apart, from `corner` on. The border continues outwards."""
        view = self.view(_level_for(step))
        corner = (corner - view.origin) / view.scale
        return sample_grid(view.pixels, corner, step / view.scale, height, width)

    def _new_view(self, level: int) -> View:
        """From what is decoded already, if that can be."""
        if level > self.working_level or (level == self.working_level and level - 1 in self._views):
            finer = self.view(level - 1)
            origin = finer.origin + finer.scale * (0.5 + 0.5j)
            return View(halve(finer.pixels), 2 * finer.scale, origin)
        if colour := self._colours.get(level):
            return replace(colour, pixels=luminance(colour.pixels))
        return self.plain() if level == self.working_level else self._decode("L", level)

    @contextmanager
    def _opened(self) -> Iterator[Reader]:
        if isinstance(source := self._source, Image.Image | Reader):
            check_size(*source.size)
            with decoding_errors():
                yield source if isinstance(source, Reader) else ImageReader(source)
        else:
            with open_file(source) as reader:
                yield reader

    def _decode(self, mode: str, level: int) -> View:
        if self._grey and mode == "L":
            return self._upright(shown(self._grey, mode, 2**level), 2**level)
        with self._opened() as reader:
            return self._upright(self._decoded(reader, mode, 2**level), 2**level)

    def _decoded(self, reader: Reader, mode: str, scale: int) -> Image.Image:
        with _one_huge_at_once(reader):
            image, done = reader.decode(mode, scale)
            if mode == "L" and done == 1 and scale > 1:
                self._grey = image = shown(image, mode)
            return shown(image, mode, scale // done)

    def _upright(self, image: Image.Image, scale: int) -> View:
        _, flip_x, flip_y = self._turn
        pixels = self._turn.applied(np.asarray(image))
        # Reduction pads the last row and column, and a flip brings that padding to the front.
        padding = complex(flip_x * (-self.width % scale), flip_y * (-self.height % scale))
        return View(np.array(pixels, order="C"), scale, (scale - 1) * (0.5 + 0.5j) - padding)


def upright_thumbnail(file: File, side: int) -> Image.Image:
    """In RGB, with no side longer than `side`, and decoded no larger than that needs."""
    with open_file(file) as reader:
        scale = 2 ** max((max(reader.size) // side).bit_length() - 1, 0)
        with _one_huge_at_once(reader):
            image, done = reader.decode("RGB", scale)
            image = shown(image, "RGB", scale // done)
        turn = _turn_of(file, reader)
    share = min(side / max(image.size), 1)  # `thumbnail` can round a thin picture to nothing
    image = image.resize((math.ceil(image.width * share), math.ceil(image.height * share)))
    return Image.fromarray(turn.applied(np.asarray(image)))


def _one_huge_at_once(reader: Reader) -> AbstractContextManager[Any]:
    return _huge_lock if math.prod(reader.size) > _HUGE else nullcontext()


def _turn_of(source: object, reader: Reader) -> Turn:
    orientation = shown_orientation(source, reader)
    return TURNS[1 if reader.is_turned else orientation]


def _is_pipe(source: File) -> TypeGuard[str | os.PathLike[str]]:
    return not isinstance(source, bytes) and os.path.exists(source) and Path(source).is_fifo()


def _level_for(spacing: float) -> int:
    """The level whose pixels are about as far apart as the samples, so as not to alias."""
    return max(int(spacing * 1.4).bit_length() - 1, 0)
