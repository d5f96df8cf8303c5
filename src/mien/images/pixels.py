"""Pixels of any depth and colour model, brought to eight-bit grey or RGB."""

import numpy as np
from PIL import Image

from mien.errors import PictureError

_BAND = 2**22  # pixels that are converted at once, so that a huge picture is never held twice
_HIGHLIGHTS = 8  # times white, up to which a file of floats may be lit and still mean 0–1


def from_array(array: np.ndarray, bgr: bool = False, any_range: bool = False) -> Image.Image:
    """An eight-bit image from a grey, RGB or RGBA array of uint8, uint16 or floats. `any_range`
    is for a file's samples: of any type, and perhaps grey with alpha."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    channels = (2, 3, 4) if any_range else (3, 4)
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in channels):
        raise PictureError(
            f"an array of shape {array.shape} is no picture: expected (height, width) "
            "or (height, width, 3 or 4)"
        )
    if bgr and array.shape[2:] == (3,) and array.dtype == np.uint8:  # a tenth of indexing's time
        data = np.ascontiguousarray(array).data
        return Image.frombytes("RGB", array.shape[1::-1], data, "raw", "BGR")
    if bgr and array.ndim == 3:
        array = array[..., [2, 1, 0, 3][: array.shape[2]]]
    if array.ndim == 3 and array.shape[2] != 3 and array.dtype != np.uint8:
        # Alpha has a range of its own: opaque is 65,535 also beside twelve-bit colour.
        colours, alpha = array[..., :-1], array[..., -1]
        array = np.dstack([eight_bit(colours, any_range), eight_bit(alpha, any_range)])
    return Image.fromarray(eight_bit(array, any_range))


def eight_bit(array: np.ndarray, any_range: bool = False) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    if any_range and array.dtype.kind in "ib":
        array = array.clip(0) * np.uint8(255 if array.dtype == bool else 1)
    is_uint16 = array.dtype.kind == "u" and array.dtype.itemsize == 2  # in either byte order
    if is_uint16 or (any_range and array.dtype.kind != "f"):
        # Cameras put 8 to 14 bits into 16 without saying so; the brightest pixel tells.
        bits, out = max(8, int(array.max()).bit_length()), np.empty(array.shape, np.uint8)
        return np.right_shift(array, bits + bits % 2 - 8, out=out, casting="unsafe")
    if array.dtype.kind != "f":
        raise PictureError(
            f"{array.dtype} arrays are not accepted: use uint8, uint16, or floats in 0–1 or 0–255"
        )
    scaled = array * np.float32(255 / (_white_in_file(array) if any_range else _white(array)))
    np.nan_to_num(scaled, copy=False)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)


def _white(array: np.ndarray) -> float:
    low, high = float(array.min()), float(array.max())
    # Resampling overshoots its range a little, which is no reason to misread or refuse it.
    white = 1.0 if high <= 1.5 else 255.0
    if not (low >= -0.25 * white and high <= 1.5 * white):
        raise PictureError(
            f"{array.dtype} pixels must lie in 0–1 or 0–255, but run from {low:g} to {high:g}"
        )
    return white


def _white_in_file(array: np.ndarray) -> float:
    """1, 255 or the like, by all but the brightest pixels, which may be the sun or no number."""
    stride = max(max(array.shape) // 512, 1)
    high = float(np.percentile(np.nan_to_num(array[::stride, ::stride].astype(np.float32)), 99))
    return max(high, 1.0 if high <= _HIGHLIGHTS else 255.0)


def shown(image: Image.Image, mode: str, reduction: int = 1) -> Image.Image:
    """`image` as "L" or "RGB", as a viewer shows it, and `reduction` times smaller."""
    if image.mode.startswith(("I", "F")):
        image = from_array(np.asarray(image), any_range=True)
    width, height = image.size
    rows = max(_BAND // width // reduction, 1) * reduction
    if image.mode == mode or height <= rows:
        return _converted(image, mode, reduction)
    out = Image.new(mode, (-(-width // reduction), -(-height // reduction)))
    for top in range(0, height, rows):
        band = image.crop((0, top, width, min(top + rows, height)))
        out.paste(_converted(band, mode, reduction), (0, top // reduction))
    return out


def _converted(image: Image.Image, mode: str, reduction: int) -> Image.Image:
    """Transparency lies over white."""
    if image.mode == "LAB":
        image = image.convert("RGB")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image if image.mode == mode else image.convert(mode)
    return image.reduce(reduction) if reduction > 1 else image
