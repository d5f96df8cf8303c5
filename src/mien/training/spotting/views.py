"""Small squares cut from scenes at any tilt and scale, as other cameras might have given them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mien.images.sampling import sample_patches
from mien.jit import kernel
from mien.training.spotting.scenes import DOUBTFUL, Scene

_CUT = 0.15  # the share of views whose picture is cut down to the spot, as an avatar is
_MOST_FACES = 12  # that are labelled in one view: the nearest to its centre


class Views(NamedTuple):
    """Grey values `(n, side, side)`, and each one's `Scene.faces`, in its pixels from its centre.
    Rows of zeros fill those up."""

    pixels: np.ndarray
    faces: np.ndarray


def rendered(
    scenes: Sequence[Scene],
    places: np.ndarray,
    frames: np.ndarray,
    backdrops: np.ndarray,
    rng: np.random.Generator,
) -> Views:
    """A view of each scene, as large as the `backdrops`, which hold no face.

    `places` has the centre and the axis of what each view is of, and `frames` its own centre and
    the vector from one of its pixels to the next. Half of the views are mirrored. Past a picture's
    border lies that border, continued, or a backdrop, so that a tight crop does not betray a face.
    """
    count, side = len(scenes), backdrops.shape[1]
    centres, steps = frames.T
    stretch, shear = np.exp(rng.normal(0, 0.05, count)), rng.normal(0, 0.04, count)
    rights, downs = steps * stretch * rng.choice((-1, 1), count), steps * (1j + shear) / stretch
    coarser = np.where(rng.random(count) < 0.15, rng.uniform(1, 1.8, count), 1)
    levels = np.log2(1.4 * abs(steps) * coarser).clip(0).astype(int).tolist()
    cuts = np.where(rng.random((count, 1)) < _CUT, rng.uniform(0.4, 0.9, (count, 4)), 1e4)
    cuts *= abs(places[:, 1:]) * (-1, -1, 1, 1)
    cuts += np.tile(places[:, :1].copy().view(float), 2)

    pixels, bounds = np.empty((count, side, side), np.float32), np.empty((count, 4))
    faces = np.zeros((count, _MOST_FACES, 3), complex)
    for n, (scene, level) in enumerate(zip(scenes, levels, strict=True)):
        view = scene.picture.view(level)
        part, corner = _cut(view.pixels, view.origin, view.scale, cuts[n], bounds[n])
        at = (centres[n : n + 1] - corner) / view.scale
        pixels[n] = sample_patches(part, at, rights[n] / view.scale, downs[n] / view.scale, side, 1)
        _carry(scene.faces, centres[n], rights[n], downs[n], bounds[n], faces[n])

    behind = backdrops[rng.integers(len(backdrops), size=count)]
    _surround(pixels, behind, bounds, centres, rights, downs, rng.uniform(-0.7, 1, count))
    _cover(pixels, behind, faces, rng.random((count, 6)))
    return Views(_degraded(pixels, rng), faces)


@kernel
def _cut(
    pixels: np.ndarray, origin: complex, scale: int, cut: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, complex]:
    """The pixels within `cut`, and the place of the first. `bounds` gets what they span."""
    height, width = pixels.shape
    left, top = (
        min(max(int(cut[0] / scale), 0), width - 1),
        min(max(int(cut[1] / scale), 0), height - 1),
    )
    right = min(max(int(cut[2] / scale), left + 1), width)
    bottom = min(max(int(cut[3] / scale), top + 1), height)
    bounds[0], bounds[1], bounds[2], bounds[3] = (
        left * scale,
        top * scale,
        right * scale,
        bottom * scale,
    )
    whole = (bottom - top, right - left) == pixels.shape
    return pixels if whole else pixels[top:bottom, left:right].copy(), origin + scale * complex(
        left, top
    )


@kernel
def _carry(
    faces: np.ndarray,
    centre: complex,
    right: complex,
    down: complex,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Put the `faces` into the frame of a view. One that the `bounds` cut in half is doubtful."""
    area = (right.conjugate() * down).imag

    def inside(vector: complex) -> complex:
        return complex((vector.conjugate() * down).imag, (right.conjugate() * vector).imag) / area

    for row, index in enumerate(np.argsort(np.abs(faces[:, 0] - centre))[: len(out)]):
        at, axis, trust = faces[index]
        depth = min(
            at.real - bounds[0], at.imag - bounds[1], bounds[2] - at.real, bounds[3] - at.imag
        )
        if depth > -0.3 * abs(axis):
            # A mirror swaps the eyes, so the axis is taken from the way to the chin.
            out[row, 0], out[row, 1] = inside(at - centre), -1j * inside(1j * axis)
            out[row, 2] = trust if depth > 0.15 * abs(axis) else DOUBTFUL


@kernel
def _surround(
    pixels: np.ndarray,
    behind: np.ndarray,
    bounds: np.ndarray,
    centres: np.ndarray,
    rights: np.ndarray,
    downs: np.ndarray,
    softness: np.ndarray,
) -> None:
    """Where `softness` is above 0, fade into what lies `behind` past the bounds."""
    side, f = pixels.shape[1], np.float32
    for n in np.flatnonzero(softness > 0):
        ramp = f(1 / (abs(rights[n]) * (0.5 + 6 * softness[n] ** 2)))
        left, top, right, bottom = bounds[n].astype(np.float32)
        across, along = f(rights[n].real), f(rights[n].imag)
        for y in range(side):
            start = centres[n] + (y - side / 2) * downs[n] - side / 2 * rights[n]
            for x in range(side):
                at_x, at_y = f(start.real) + f(x) * across, f(start.imag) + f(x) * along
                past = max(max(left - at_x, top - at_y), max(at_x - right, at_y - bottom))
                share = min(max(past * ramp + f(0.3), f(0)), f(1))
                pixels[n, y, x] += share * (behind[n, y, x] - pixels[n, y, x])


@kernel
def _cover(pixels: np.ndarray, behind: np.ndarray, faces: np.ndarray, draws: np.ndarray) -> None:
    """Lay an oval of something else over a part of one view in five."""
    side = pixels.shape[1]
    for n in np.flatnonzero(draws[:, 0] < 0.2):
        _, angle, distance, wide, high, texture = draws[n]
        size = min(max(abs(faces[n, 0, 1]), 20), side * 0.7)
        centre = faces[n, 0, 0] * (abs(faces[n, 0, 0]) < side / 2) + (side - 1) * (0.5 + 0.5j)
        centre += size * (0.2 + 0.5 * distance) * np.exp(2j * np.pi * angle)
        a, b = size * (0.15 + 0.35 * distance * wide), size * (0.15 + 0.35 * distance * high)
        for y in range(max(int(centre.imag - b), 0), min(int(centre.imag + b) + 1, side)):
            for x in range(max(int(centre.real - a), 0), min(int(centre.real + a) + 1, side)):
                if ((x - centre.real) / a) ** 2 + ((y - centre.imag) / b) ** 2 < 1:
                    pixels[n, y, x] = texture * behind[n, x, y] + (1 - texture) * behind[n, 0, 0]


def _degraded(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Softer or sharper, in another light, faded, and noisy."""
    count, side, _ = pixels.shape

    def sometimes(share: float, values: Any) -> np.ndarray:
        return values * (rng.random(count) < share)

    settings = [
        rng.uniform(-0.35, 0.1, count) + sometimes(0.1, rng.uniform(0, 0.2, count)),
        rng.uniform(-0.7, 0.7, count),
        sometimes(0.3, rng.normal(0, 0.35 / side, count)),
        sometimes(0.3, rng.normal(0, 0.35 / side, count)),
        np.exp(rng.normal(0, 0.2, count) - sometimes(0.15, rng.uniform(0, 1.4, count))),
        sometimes(0.15, rng.uniform(0, 0.5, count)),
        sometimes(0.3, rng.uniform(0, 4, count)),
    ]
    noise = rng.standard_normal(side * side + count, np.float32)
    return _altered(pixels, np.array(settings, np.float32).T.copy(), noise)


@kernel
def _altered(pixels: np.ndarray, settings: np.ndarray, noise: np.ndarray) -> np.ndarray:
    out, side, f = pixels.copy(), pixels.shape[1], np.float32
    for n in range(len(pixels)):
        blur, bend, slope_x, slope_y, gain, haze, grain = settings[n]
        for y in range(1, side - 1):
            above, row, below = pixels[n, y - 1], pixels[n, y], pixels[n, y + 1]
            for x in range(side - 2):
                around = above[x + 1] + below[x + 1] + row[x] + row[x + 2]
                out[n, y, x + 1] += f(0.6) * blur * (around - f(4) * row[x + 1])
        for y in range(side):
            row, specks = out[n, y], noise[n + y * side :]
            for x in range(side):
                value = row[x] * f(1 / 255)
                value += bend * value * (f(1) - value)
                value *= gain * max(
                    f(1) + slope_x * f(2 * x - side) + slope_y * f(2 * y - side), f(0.1)
                )
                value += haze * (f(0.8) - value)
                row[x] = np.rint(min(max(f(255) * value + gain * grain * specks[x], f(0)), f(255)))
    return out
