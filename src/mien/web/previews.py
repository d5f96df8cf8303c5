"""Pictures for the page. A browser cannot show HEIC or TIFF, and may turn a photo otherwise."""

import base64
import io
import math
from typing import Any

from PIL import Image

from mien.images import Picture
from mien.images.decoding import is_video
from mien.images.picture import upright_thumbnail
from mien.images.video import picture_at

_SIDE = 1200


def encoded(image: Image.Image, format: str) -> bytes:
    file = io.BytesIO()
    image.save(file, format, quality=85)
    return file.getvalue()


def data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def preview(picture: Picture) -> dict[str, Any]:
    """The upright photo, reduced, and the `extent` that it covers in full-size coordinates."""
    view = picture.colour()
    image = Image.fromarray(view.pixels)
    corner = view.origin - view.scale * (0.5 + 0.5j)
    extent = [corner.real, corner.imag, image.width * view.scale, image.height * view.scale]
    scale = min(_SIDE / max(image.size), 1)  # `thumbnail` can round a thin picture to nothing
    image = image.resize((math.ceil(image.width * scale), math.ceil(image.height * scale)))
    return {"image": data_url(encoded(image, "JPEG")), "extent": extent}


def reduced(path: str, side: int, time: float) -> bytes:
    """The upright photo, or a video at `time`, as JPEG with no side longer than `side`."""
    if is_video(path):
        frame = Image.fromarray(picture_at(path, time).colour().pixels)
        frame.thumbnail((side, side))
        return encoded(frame, "JPEG")
    return encoded(upright_thumbnail(path, side), "JPEG")
