"""The steerable pyramid of Simoncelli and Freeman (1995), built in the frequency domain."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft

from mien.errors import MienError
from mien.features.fourier import FilterBank, Spectrum, cycles


@dataclass(frozen=True)
class Pyramid:
    """A picture split by scale and orientation.

    `bands[s]` is `(orientations, height / 2**s, width / 2**s)`, sides rounded up, finest first.
    Of K orientations, band k answers to change along the angle πk/K, from x (right) towards y
    (down). `highpass` has the picture's size and `lowpass` half the last band's. As in pyrtools,
    each halving multiplies the values by four.
    """

    highpass: np.ndarray
    bands: tuple[np.ndarray, ...]
    lowpass: np.ndarray

    def inverse(self) -> np.ndarray:
        """The picture. The real parts are a tight frame, so each filter is just applied again."""
        shape = self.highpass.shape
        count = len(self.bands[0]) if self.bands else 1
        banks = _filters(shape, len(self.bands), count, self.highpass.dtype)
        spectrum = np.zeros(shape, banks[0].responses.dtype)
        levels = [self.highpass[None], *self.bands, self.lowpass[None]]
        for level, bank in zip(levels, banks, strict=True):
            filtered = scipy.fft.fft2(level.real) * bank.responses.conj()
            spectrum[bank.lowest] += filtered.sum(axis=0)
        return scipy.fft.ifft2(spectrum).real

    def steer(self, scale: int, angle: float) -> np.ndarray:
        """The real band at any `angle`, in radians, as a weighted sum of the scale's bands."""
        bands = self.bands[scale].real
        count = len(bands)
        harmonics = np.arange(1 - count, count, 2)
        weights = np.cos(np.outer(angle - np.pi * np.arange(count) / count, harmonics)).mean(axis=1)
        return np.tensordot(weights.astype(bands.dtype), bands, 1)


def steerable_pyramid(
    image: Any, scales: int = 3, orientations: int = 4, is_complex: bool = True
) -> Pyramid:
    """Split a grey picture `(height, width)` of any size into oriented octave bands.

    The imaginary part of a complex band is the Hilbert transform of the real band, so the magnitude
    is the local contrast, whatever the phase. The picture wraps around at its borders. float32 and
    8- or 16-bit pictures are computed in single precision, and others in double.

    For even sides this is pyrtools' `SteerablePyramidFreq` with `order = orientations - 1`. For odd
    sides the filters are sampled at the true frequencies, which keeps the inverse exact.
    """
    image = _checked(image, scales, orientations)
    spectrum = Spectrum(image)
    highpass, *bands, lowpass = (
        spectrum.filter(bank, image.size / bank.responses[0].size)
        for bank in _filters(image.shape, scales, orientations, image.dtype)
    )
    levels = tuple(level if is_complex else level.real for level in bands)
    return Pyramid(highpass[0].real, levels, lowpass[0].real)


def steerable_bands(
    image: Any, scales: int = 3, orientations: int = 4, margin: int = 0, sparse: bool = False
) -> list[np.ndarray]:
    """Just the complex bands, in single precision: `(orientations, h, w)` a scale, finest first.

    Unlike `Pyramid.bands`, all scales are in the picture's own units. With a `margin`, at least
    that many mirrored pixels keep opposite borders apart, and are cut off again. `sparse` computes
    only every second row and column of the finest scale, which is plenty for pooling.
    """
    image = _checked(np.asarray(image, np.float32), scales, orientations)
    spectrum = Spectrum(image, margin, 2 ** max(scales - 1, 1))
    banks = _filters(spectrum.shape, scales, orientations, image.dtype)[1:-1]
    return [spectrum.filter(bank, sparse=sparse and bank is banks[0]) for bank in banks]


def _checked(image: Any, scales: int, orientations: int) -> np.ndarray:
    image = np.asarray(image)
    if image.ndim != 2 or not image.size or image.dtype.kind not in "buif":
        raise MienError(
            f"expected a grey picture (height, width), not {image.dtype} of shape {image.shape}"
        )
    most = min(image.shape).bit_length() - 1
    if not 0 <= scales <= most or orientations < 1:
        raise MienError(
            f"expected at least 1 orientation and, for a picture of shape {image.shape}, "
            f"0 to {most} scales, not {orientations} and {scales}"
        )
    if not np.isfinite(image).all():
        raise MienError("the picture holds NaN or infinity")
    return image.astype(np.result_type(image.dtype, np.float32), copy=False)


@lru_cache(8)
def _filters(
    shape: tuple[int, int], scales: int, orientations: int, dtype: np.dtype
) -> list[FilterBank]:
    """The responses of the high-pass, each scale's bands and the low-pass, at their own sizes."""

    def polar(scale: int) -> tuple[np.ndarray, np.ndarray]:
        """The radius, 1 at this scale's Nyquist frequency, and the direction as a unit number."""
        y, x = (cycles(-(-side >> scale)) * 2 ** (scale + 1) / side for side in shape)
        point = x + 1j * y[:, None]
        radius = np.maximum(np.abs(point), 1e-12)
        return radius, point / radius

    def low(radius: np.ndarray) -> np.ndarray:
        return np.sin(-np.pi / 2 * np.clip(np.log2(radius), -1, 0))

    def high(radius: np.ndarray) -> np.ndarray:
        return np.sqrt(1 - low(radius) ** 2)

    order = orientations - 1
    gain = (-1j) ** order * math.sqrt(4**order / (orientations * math.comb(2 * order, order)))
    angles = np.pi * np.arange(orientations)[:, None, None] / orientations
    responses = [high(polar(0)[0])[None]]
    for scale in range(scales):
        radius, direction = polar(scale)
        cosine = direction.real * np.cos(angles) + direction.imag * np.sin(angles)
        angular = gain * cosine**order * (1 + np.sign(cosine))
        responses.append(low(radius) * high(2 * radius) * angular)
    responses.append(low(polar(scales)[0])[None])
    return [FilterBank(part.astype(np.result_type(dtype, np.complex64))) for part in responses]
