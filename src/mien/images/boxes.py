"""Boxes: x, y, width and height, in pixels of the upright picture at its full size."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

Box = tuple[float, float, float, float]

_HANDOVER = 0.25  # seconds


class Span(NamedTuple):
    """When a face is in a video, in seconds. Its box is that of the frame at `time`."""

    start: float
    end: float
    time: float

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end

    def is_with(self, other: Span) -> bool:
        """Whether two faces are seen at once, and not only while one hands over to the other."""
        return min(self.end, other.end) - max(self.start, other.start) > _HANDOVER


def box_frame(box: Any) -> tuple[complex, float]:
    """The centre of an `[x, y, width, height]` box, and the side of a square of its area."""
    x, y, width, height = box
    return complex(x + width / 2, y + height / 2), float(width * height) ** 0.5


def square(centre: complex, size: float) -> Box:
    """The box of this centre and side."""
    return centre.real - size / 2, centre.imag - size / 2, size, size


def same_face(a: Sequence[float], b: Sequence[float]) -> bool:
    """Whether each box holds the other's centre: programs cut the same face very differently."""
    return all(
        abs(a[i] + a[i + 2] / 2 - b[i] - b[i + 2] / 2) < min(a[i + 2], b[i + 2]) / 2 for i in (0, 1)
    )


def clipped(box: Box, size: tuple[int, int]) -> Box:
    """The part of `box` that lies in a picture of this width and height, to a tenth of a pixel."""
    x, y, width, height = box
    left, right = (round(min(max(at, 0.0), size[0] - 1.0), 1) for at in (x, x + width))
    top, bottom = (round(min(max(at, 0.0), size[1] - 1.0), 1) for at in (y, y + height))
    return left, top, round(right - left, 1), round(bottom - top, 1)


def prominence(box: Box, size: tuple[int, int]) -> float:
    """A face's side, of which less counts the further it is from the picture's centre."""
    centre, side = box_frame(box)
    offset = math.hypot(centre.real / size[0] - 0.5, centre.imag / size[1] - 0.5)
    return side / (1 + (offset / 0.3) ** 2)
