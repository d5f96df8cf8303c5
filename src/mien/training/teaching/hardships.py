"""A portrait as a family's camera might give it: harshly lit, small, blurred, noisy or cut."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from mien.training.augment import cover, crop_tightly
from mien.training.teaching.blends import CENTRE, RADIUS, SIDE, depth

_LAMPS = 256


def as_photographed(pixels: np.ndarray, shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Grey pixels of an RGB portrait. About a third are left as they are."""
    image = Image.fromarray(pixels).convert("L")
    if rng.random() < 0.3:
        return np.asarray(image)
    grey = np.array(image)
    if rng.random() < 0.08:
        cover(grey, rng)
    if rng.random() < 0.6:
        darkest = rng.uniform(0.02, 0.3) if rng.random() < 0.3 else rng.uniform(0.3, 1)
        grey = _relit(grey, darkest, rng)
    image = Image.fromarray(grey)
    if rng.random() < 0.15:
        image = image.filter(ImageFilter.GaussianBlur(tuple(rng.uniform(0.3, 2.2, 2))))
    if rng.random() < 0.4:
        side = round(SIDE * np.exp(rng.uniform(-1.5, -0.2)))
        image = image.resize((side, side), Image.Resampling.BILINEAR)
    if rng.random() < 0.25:
        noise = rng.standard_normal(image.size, np.float32) * rng.uniform(1, 7)
        image = Image.fromarray(np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8))
    if rng.random() < 0.4:
        file = io.BytesIO()
        image.save(file, "JPEG", quality=int(rng.integers(25, 90)))
        image = Image.open(file)
    grey = np.array(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    if rng.random() < 0.25:
        crop_tightly(grey, shape, rng)
    return grey


def in_harsh_light(pixels: np.ndarray, shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Grey pixels of an RGB portrait under one hard lamp, mostly cut down to the inner face."""
    grey = _relit(np.array(Image.fromarray(pixels).convert("L")), rng.uniform(0.02, 0.25), rng)
    grey = np.clip(grey + rng.normal(0, rng.uniform(0, 1.5), grey.shape), 0, 255).astype(np.uint8)
    if rng.random() < 0.75:
        crop_tightly(grey, shape, rng, margins=(-14, 4))
    return grey


def _relit(grey: np.ndarray, ambient: float, rng: np.random.Generator) -> np.ndarray:
    """Under one lamp, with this share of its light left in the shadows."""
    lamp = _lamp(int(rng.integers(_LAMPS)))
    light = ambient + (1 - ambient) * lamp
    exposure = np.exp(rng.normal(-0.1, 0.2)) / max(light[60:120, 60:120].max(), 0.4)
    lit = (grey / np.float32(255)) ** np.float32(np.exp(rng.normal(0, 0.25))) * light
    return np.minimum(lit * np.float32(255 * exposure), 255).astype(np.uint8)


@cache
def _lamp(number: int) -> np.ndarray:
    """The light that one lamp throws on a plain head, with the shadows of its nose and brows."""
    rng, axis = np.random.default_rng(number), np.arange(0, SIDE, 2)
    places = (axis + 1j * axis[:, None] - CENTRE) / RADIUS
    places = places * rng.uniform(0.92, 1.08) + complex(*rng.normal(0, (0.08, 0.04)))
    heights = depth(places) * (relief := rng.uniform(0.8, 1.2))
    down, across = np.gradient(heights, 2 / RADIUS)
    towards = np.exp(1j * (rng.choice([0, np.pi]) + rng.normal(0, 0.7)))
    off_axis = rng.uniform(0.3, 1.6)
    slope = across * towards.real + down * towards.imag
    light = (np.cos(off_axis) - np.sin(off_axis) * slope) / np.sqrt(1 + across**2 + down**2)
    reach = np.linspace(0.05, 1, 12)[:, None, None]
    above = relief * depth(places + reach * towards) - heights - reach / np.tan(off_axis)
    light = np.maximum(light, 0) * np.clip(1 - above.max(axis=0) / 0.05, 0, 1)
    image = Image.fromarray(np.rint(255 * light).astype(np.uint8)).resize((SIDE, SIDE))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0.7, 3))), np.float32) / 255
