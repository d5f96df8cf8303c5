"""The small picture of a face that a gallery keeps, from which any model can describe it anew."""

import io
import math

import numpy as np
from PIL import Image

from mien.images.boxes import Box
from mien.images.picture import Picture, View

_FACE = 128  # pixels across the face's box, at most
_MARGIN = 0.35  # around the box, in its sizes
_QUALITY = 85


def crop_face(picture: Picture, box: Box) -> tuple[bytes, Box]:
    """A JPEG file of the face, and the box in it.

    The colour at the working size is too coarse for a small face in a big photo. So it
    gives the hues, and the grey pixels give the detail.
    """
    size = max(*box[2:], 1)
    reduction = max(size / _FACE, 1)
    start = np.floor(np.subtract(box[:2], _MARGIN * size)).clip(0)
    end = np.ceil(np.add(box[:2], box[2:]) + _MARGIN * size)
    end = np.minimum(end, (picture.width, picture.height))
    width, height = np.maximum(np.rint((end - start) / reduction), 1).astype(int).tolist()

    def cut(view: View) -> Image.Image:
        origin = view.origin.real, view.origin.imag
        edges = (np.array([start, end]) - 0.5 - origin) / view.scale + 0.5
        area = tuple(edges.clip(0, view.pixels.shape[1::-1]).ravel().tolist())
        return Image.fromarray(view.pixels).resize((width, height), Image.Resampling.LANCZOS, area)

    _, *hues = cut(picture.colour()).convert("YCbCr").split()
    grey = cut(picture.view(math.floor(math.log2(reduction))))
    file = io.BytesIO()
    Image.merge("YCbCr", (grey, *hues)).save(file, "JPEG", quality=_QUALITY, optimize=True)
    scale = (width, height) / (end - start)
    x, y, across, down = np.r_[(box[:2] - start + 0.5) * scale - 0.5, box[2:] * scale].tolist()
    return file.getvalue(), (round(x, 2), round(y, 2), round(across, 2), round(down, 2))
