"""The small picture of a face that a gallery keeps, from which any model can describe it anew."""

import io
import math
import re

import numpy as np
from PIL import Image

from mien.images.boxes import Box
from mien.images.picture import Picture, View

# With these a crop takes 3.3 KB, and its template has a cosine of 0.98 with the photo's.
_FACE = 96  # pixels across the face's box, at most
_MARGIN = 0.25  # around the box, in its sizes
_QUALITY = 68
_MARK = re.compile(rb"mien face" + 4 * rb" (-?\d+\.\d+)" + rb" in (\d+) (\d+)")


def crop_face(picture: Picture, box: Box, turn: complex = 1) -> tuple[bytes, Box]:
    """A JPEG file of the face, and the box in it. A face that lies by `turn` is set upright.

    The colour at the working size is too coarse for a small face in a big photo. So it
    gives the hues, and the grey pixels give the detail.
    """
    size = max(*box[2:], 1)
    reduction = max(size / _FACE, 1)
    start = np.floor(np.subtract(box[:2], _MARGIN * size)).clip(0)
    end = np.minimum(np.ceil(np.add(box[:2], box[2:]) + _MARGIN * size), picture.size)
    width, height = np.maximum(np.rint((end - start) / reduction), 1).astype(int).tolist()

    def cut(view: View) -> Image.Image:
        corners = np.array([start, end]) - 0.5 - (view.origin.real, view.origin.imag)
        edges = (corners / view.scale + 0.5).clip(0, view.pixels.shape[1::-1])
        (left, top), (right, bottom) = edges[0].astype(int), np.ceil(edges[1]).astype(int)
        part, area = Image.fromarray(view.pixels[top:bottom, left:right]), edges - (left, top)
        return part.resize((width, height), Image.Resampling.HAMMING, tuple(area.ravel().tolist()))

    image, level = cut(picture.colour()), math.floor(math.log2(reduction))
    if level < picture.working_level:
        _, *hues = image.convert("YCbCr").split()
        image = Image.merge("YCbCr", (cut(picture.view(level)), *hues))
    scale = (width, height) / (end - start)
    x, y, across, down = np.r_[(box[:2] - start + 0.5) * scale - 0.5, box[2:] * scale].tolist()
    for _ in range(round(np.angle(turn) / (np.pi / 2)) % 4):
        x, y, across, down = y, image.width - 1 - x - across, down, across
        image = image.transpose(Image.Transpose.ROTATE_90)
    inner = round(x, 2), round(y, 2), round(across, 2), round(down, 2)
    mark = "mien face {} {} {} {} in {} {}".format(*inner, *image.size)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=_QUALITY, optimize=True, comment=mark)
    return file.getvalue(), inner


def marked_box(picture: Picture) -> Box | None:
    """Where the face is, if the picture is one of these crops: it may show a neighbour too."""
    if not (found := _MARK.fullmatch(picture.comment)):
        return None
    x, y, width, height, *size = map(float, found.groups())
    return (x, y, width, height) if tuple(size) == picture.size else None
