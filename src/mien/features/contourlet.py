"""The contourlet transform of Do and Vetterli (2005)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pywt
import scipy.fft
from scipy.ndimage import convolve1d

from mien.errors import MienError

# Half of the symmetric ladder filter of Phoong, Kim, Vaidyanathan and Ansari.
_PKVA = np.array([0.6300, -0.1930, 0.0972, -0.0526, 0.0272, -0.0144])
_NINE, _SEVEN = (np.trim_zeros(np.array(pywt.Wavelet("bior4.4").filter_bank[i])) for i in (0, 2))


@dataclass(frozen=True)
class Contourlets:
    """`bands[s]` holds the directions of scale s, finest first; `lowpass` is what remains.

    A scale's bands together have as many samples as the picture at that scale. The first half
    answers to change mostly along x, by rising ωy/ωx; the second along y, by rising ωx/ωy.
    """

    bands: tuple[tuple[np.ndarray, ...], ...]
    lowpass: np.ndarray

    def inverse(self) -> np.ndarray:
        image = self.lowpass
        for level in reversed(self.bands):
            image = _expanded(image)
            spectrum = np.zeros(image.shape, complex)
            for band, wedge in zip(level, _wedges(image.shape, len(level)), strict=True):
                spread = np.zeros(image.shape)
                spread[wedge.samples] = band
                spectrum += scipy.fft.fft2(spread) * wedge.synthesis
            image += scipy.fft.ifft2(spectrum).real
        return image


def contourlet(image: np.ndarray, scales: int = 3, directions: int = 4) -> Contourlets:
    """A 9/7 Laplacian pyramid, each level split by a critically sampled directional filter bank.

    `directions` is 4, 8, 16, …, and the sides are multiples of `directions * 2**scales / 4`. The
    picture wraps around at its borders.
    """
    if directions < 4 or directions.bit_count() != 1:
        raise MienError(f"contourlets have 4, 8, 16, … directions, not {directions}")
    image, unit = np.asarray(image, np.float64), directions * 2**scales // 4
    if image.ndim != 2 or any(side % unit for side in image.shape):
        raise MienError(
            f"expected a grey picture with sides divisible by {unit}, not {image.shape}"
        )
    levels = []
    for _ in range(scales):
        coarse = _smoothed(image, _NINE)[::2, ::2]
        shape, half = image.shape, image.shape[1] // 2 + 1
        detail = scipy.fft.rfft2(image - _expanded(coarse))
        bands = [
            scipy.fft.irfft2(detail * wedge.analysis[:, :half], shape)[wedge.samples]
            for wedge in _wedges(shape, directions)
        ]
        levels.append(tuple(bands))
        image = coarse
    return Contourlets(tuple(levels), image)


def _smoothed(image: np.ndarray, taps: np.ndarray) -> np.ndarray:
    return convolve1d(convolve1d(image, taps, 0, mode="wrap"), taps, 1, mode="wrap")


def _expanded(coarse: np.ndarray) -> np.ndarray:
    spread = np.zeros((2 * coarse.shape[0], 2 * coarse.shape[1]))
    spread[::2, ::2] = coarse
    return _smoothed(spread, _SEVEN)


@dataclass(frozen=True)
class _Wedge:
    """A leaf of the tree of two-channel banks, as one filter and the samples that it keeps."""

    analysis: np.ndarray
    synthesis: np.ndarray
    samples: tuple[slice, ...]


@lru_cache(16)
def _wedges(shape: tuple[int, int], directions: int) -> list[_Wedge]:
    """Each split parts a lattice into the sub-lattice spanned by a and b and the samples between,
    and lifts one from the other: y₀ = (x₀ + P x₁)/√2, y₁ = √2 x₁ − P y₀. P is the ladder filter
    along a times that along b, modulated to be near sign(ω·a) sign(ω·b). Filtering along a and b
    in the picture's own grid takes the place of the usual shearing."""
    frequency = 2 * np.pi * np.stack(np.meshgrid(*map(scipy.fft.fftfreq, shape), indexing="ij"), -1)

    def sign(along: np.ndarray) -> np.ndarray:
        phases = (frequency @ along)[..., None] * (np.arange(len(_PKVA)) + 0.5)
        return 2 * np.sin(phases) @ np.abs(_PKVA)

    def split(node: tuple, a: np.ndarray, b: np.ndarray) -> list[tuple]:
        """The channel where P is −1, then that where it is +1."""
        analysis, synthesis, offset = node
        p, root = sign(a) * sign(b), np.sqrt(2)
        between = offset + (a + b) // 2
        return [
            (analysis * (root - p * (1 + p) / root), synthesis * (1 - p) / root, between),
            (analysis * (1 + p) / root, synthesis * (root + p * (1 - p) / root), offset),
        ]

    y, x = np.eye(2, dtype=int)
    steep, flat = split((1.0, 1.0, 0 * x), x + y, x - y)
    wedges = []
    for cone, along, across in ((flat, x, y), (steep, y, x)):
        nodes = [cone]
        while (count := len(nodes)) < directions // 2:
            # Of `count` wedges that share the slopes −1 to 1, each is cut at its middle slope.
            cuts = [2 * count * across - 2 * (2 * i + 1 - count) * along for i in range(count)]
            nodes = [c for n, b in zip(nodes, cuts, strict=True) for c in split(n, 2 * along, b)]
        steps = 2 * along + count * across
        for analysis, synthesis, offset in nodes:
            samples = tuple(slice(o % s, None, s) for o, s in zip(offset, steps, strict=True))
            wedges.append(_Wedge(analysis, synthesis, samples))
    return wedges
