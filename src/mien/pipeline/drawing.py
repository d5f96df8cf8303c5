"""Pictures of results: boxes, landmarks and captions on a copy of the photo or video."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien.errors import PictureError
from mien.images import Picture
from mien.images.boxes import Box
from mien.images.video import Video
from mien.landmarks.scheme import OUTLINES
from mien.pipeline.face import LocatedFace, Track
from mien.pipeline.tracking.clips import Watched

GOOD, DOUBTFUL, BAD = "#1fbf75", "#f5a623", "#e5484d"
_SMALLEST = 480  # a smaller picture is enlarged, so that 68 points stay apart
_ROUNDING = 1e-3  # seconds to which a track's times are rounded
_HIDDEN = 0.3  # seconds; a longer gap in a route is not bridged, since the face was hidden


@cache
def font(size: float) -> ImageFont.FreeTypeFont:
    """Matplotlib's own typeface, which has more scripts than Pillow's."""
    from matplotlib import get_data_path

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)


def draw_faces(
    picture: Picture, faces: Sequence[LocatedFace], captions: Sequence[str] | None = None
) -> Image.Image:
    """The photo, at most at its working size, with its faces marked. The captions default to each
    face's problem or quality."""
    canvas = Canvas(picture)
    for index, face in enumerate(faces):
        caption = captions[index] if captions else face.problem or f"quality {face.quality:.2f}"
        is_fitted = face.conditions.fit >= 0  # a profile takes no 68 points
        colour = DOUBTFUL if face.problem else GOOD
        canvas.mark(face.box, caption, colour, face.landmarks if is_fitted else None)
    return canvas.image


def draw_tracks(
    video: Video, watched: Watched, captions: Sequence[str]
) -> Iterator[tuple[Image.Image, float]]:
    """Each frame with the boxes of the tracks that it shows, and its time."""
    coming = deque(zip(watched.tracks, map(np.array, watched.routes), captions, strict=True))
    current: list[tuple[Track, np.ndarray, str]] = []
    with suppress(PictureError):  # `watched` has the same error
        for picture, time in video.frames():
            while coming and coming[0][0].start <= time + _ROUNDING:
                current.append(coming.popleft())
            current = [entry for entry in current if entry[0].end > time + _ROUNDING]
            canvas = Canvas(picture)
            for track, route, caption in current:
                if box := _box_at(route, time):
                    canvas.mark(box, caption, DOUBTFUL if track.problem else GOOD)
            yield canvas.image, time


def _box_at(route: np.ndarray, time: float) -> Box | None:
    """Between the frames that were followed; None where the face was hidden."""
    step = max(int(route[:, 0].searchsorted(time + _ROUNDING)) - 1, 0)
    near = route[step : step + 2]
    if time - near[0, 0] > _HIDDEN:
        return None
    near = near[near[:, 0] < near[0, 0] + _HIDDEN]
    x, y, width, height = (float(np.interp(time, near[:, 0], part)) for part in near.T[1:])
    return x, y, width, height


class Canvas:
    """A picture's copy to draw on, by the picture's own coordinates."""

    def __init__(self, picture: Picture) -> None:
        self._view = picture.colour()
        image = Image.fromarray(self._view.pixels)
        self._zoom = max(_SMALLEST // max(image.size), 1)
        self.image = image.resize((image.width * self._zoom, image.height * self._zoom))

    def mark(self, box: Box, caption: str, colour: str, points: np.ndarray | None = None) -> None:
        pen, (x, y, width, height) = ImageDraw.Draw(self.image), box
        corners = self._placed(np.array([[x, y], [x + width, y + height]]))
        size = corners[2] - corners[0]
        stroke = max(round(size / 130), 1)
        pen.rectangle(corners, outline=colour, width=stroke + 1)
        if points is not None:
            for outline in OUTLINES:
                pen.line(self._placed(points[list(outline)]), "white", stroke)
            for point in points if size > 90 else ():
                pen.circle(self._placed(point), stroke + 0.5, colour)
        letters = font(round(min(max(size / 9, 11), 32)))
        place = corners[0], min(corners[3] + 3, self.image.height - letters.size - 4)
        pen.text(place, caption, colour, letters, stroke_width=2, stroke_fill="black")

    def _placed(self, points: np.ndarray) -> list[float]:
        inside = (points - (self._view.origin.real, self._view.origin.imag)) / self._view.scale
        return ((inside + 0.5) * self._zoom - 0.5).ravel().tolist()
