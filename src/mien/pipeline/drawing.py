"""Pictures of results: boxes, landmarks and captions on a copy of the photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mien.images import Picture
from mien.landmarks.scheme import OUTLINES
from mien.pipeline.face import LocatedFace

GOOD, DOUBTFUL, BAD = "#1fbf75", "#f5a623", "#e5484d"
_SMALLEST = 480  # a smaller picture is enlarged, so that 68 points stay apart


def font(size: float) -> ImageFont.FreeTypeFont:
    """Matplotlib's own typeface, which has more scripts than Pillow's."""
    from matplotlib import get_data_path

    return ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size)


def draw_faces(
    picture: Picture, faces: Sequence[LocatedFace], captions: Sequence[str] | None = None
) -> Image.Image:
    """The photo, at most at its working size, with its faces marked. The captions default to each
    face's problem or quality."""
    view = picture.colour()
    image = Image.fromarray(view.pixels)
    zoom = max(_SMALLEST // max(image.size), 1)
    image = image.resize((image.width * zoom, image.height * zoom))
    pen = ImageDraw.Draw(image)

    def placed(points: np.ndarray) -> list[float]:
        inside = (points - (view.origin.real, view.origin.imag)) / view.scale
        return ((inside + 0.5) * zoom - 0.5).ravel().tolist()

    for index, face in enumerate(faces):
        x, y, width, height = face.box
        corners = placed(np.array([[x, y], [x + width, y + height]]))
        size, colour = corners[2] - corners[0], DOUBTFUL if face.problem else GOOD
        stroke = max(round(size / 130), 1)
        pen.rectangle(corners, outline=colour, width=stroke + 1)
        is_fitted = face.conditions.fit >= 0  # a profile takes no 68 points
        for outline in OUTLINES if is_fitted else ():
            pen.line(placed(face.landmarks[list(outline)]), "white", stroke)
        for point in face.landmarks if is_fitted and size > 90 else ():
            pen.circle(placed(point), stroke + 0.5, colour)
        caption = captions[index] if captions else face.problem or f"quality {face.quality:.2f}"
        letters = font(min(max(size / 9, 11), 32))
        place = corners[0], min(corners[3] + 3, image.height - letters.size - 4)
        pen.text(place, caption, colour, letters, stroke_width=2, stroke_fill="black")
    return image
