"""Local Zernike moments (Sariyanidi et al., 2012) and their phase-magnitude histograms."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import ceil, factorial
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import tuple as tuples
from numba.extending import register_jitable

from mien.features.cell_blocks import CellBlocks, cell_blocks
from mien.jit import kernel


def moment_indices(order: int) -> list[tuple[int, int]]:
    """The (n, m) up to `order`, without m = 0: those moments are real and have no phase."""
    return [(n, m) for n in range(1, order + 1) for m in range(2 - n % 2, n + 1, 2)]


@cache
def zernike_kernels(size: int = 5, order: int = 4) -> np.ndarray:
    """The complex kernels `(moments, size, size)`: (n+1)/π · 4/D² · R_nm(ρ) · e^(−imθ), where the
    window's diagonal D spans the unit circle."""
    if size < 3 or size % 2 == 0 or order < 1:
        raise ValueError(f"size must be odd and at least 3, and order at least 1: {size}, {order}")
    diagonal = size * np.sqrt(2)
    axis = (2 * np.arange(size) + 1 - size) / diagonal
    z = axis + 1j * axis[:, None]
    kernels = []
    for n, m in moment_indices(order):
        radial = sum(
            (-1) ** s * factorial(n - s) * np.abs(z) ** (n - 2 * s)
            / (factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s))
            for s in range((n - m) // 2 + 1)
        )  # fmt: skip
        kernels.append((n + 1) / np.pi * 4 / diagonal**2 * radial * np.exp(-1j * m * np.angle(z)))
    return np.array(kernels)


# The kernels take the padded picture as one line, in runs of this many pixels: long enough for
# vector loops, short enough to stay in the cache. Windows that wrap round a row's end are computed
# too, and never used.
_RUN = 224
_LANES = 8  # float32 values in a vector
# The workspace's rows: the gains, each column's scatter, the column filters, the separable filters.
_SCATTER, _COLUMNS = 1, 2
_u = np.uint64  # an unsigned index spares the test for negative ones

# A piece of a kernel. With no wrapper for Python and no reference counts, it compiles faster.
_piece = register_jitable(
    fastmath=True, error_model="numpy", forceinline=True, _nrt=False, no_cfunc_wrapper=True
)

# Numba knows a tuple's length, so it unrolls the loops over one and holds it in registers.
_replaced: Any = tuples.tuple_setitem  # a copy of a tuple, with one item changed
_Halves = tuple[tuple[Any, ...], ...]
_Terms = tuple[tuple[int, Any], ...]


class _Filters(NamedTuple):
    """Each real or imaginary kernel as a sum of terms: a polynomial in y times one in x."""

    halves: _Halves  # each polynomial right of the middle, scaled to end in 1
    starts: np.ndarray  # (planes, terms): where in the workspace the term's filter writes
    weights: np.ndarray  # (planes, terms), padded with zeros
    real: _Terms  # room for the starts and weights of a real part
    imaginary: _Terms  # and of an imaginary part, which has fewer


@cache
def _filters(size: int, order: int, dtype: np.dtype) -> _Filters:
    """A kernel is a polynomial, so for order 4 it is a sum of at most 5 out of 14 separable
    filters. Their polynomials are orthogonal, and so alternately even and odd."""
    kernels = zernike_kernels(size, order)
    planes = np.stack([kernels.real, kernels.imag], axis=1).reshape(-1, size, size)
    degrees = min(order + 1, size)
    polynomials = np.linalg.qr(np.vander(np.linspace(-1, 1, size), degrees, increasing=True)).Q.T
    weights = (polynomials @ planes @ polynomials.T).reshape(len(planes), -1)
    weights[:, 0] = 0  # removes the window's mean
    weights[np.abs(weights) < 1e-13] = 0
    counts = np.count_nonzero(weights, axis=1)
    terms = np.argsort(weights == 0, axis=1, kind="stable")[:, : counts.max()]
    scales = polynomials[:, -1].copy()
    halves = (polynomials / scales[:, None])[:, size // 2 + 1 :].astype(dtype)
    scales[0] *= size  # `_project` takes the mean, not the sum
    weights = np.take_along_axis(weights * np.outer(scales, scales).ravel(), terms, axis=1)
    starts = (_COLUMNS + degrees + np.where(weights, terms, 0)) * _pitch(size // 2)
    real, imaginary = (((0, dtype.type(0)),) * counts[part::2].max() for part in (0, 1))
    return _Filters(tuple(map(tuple, halves)), starts, weights.astype(dtype), real, imaginary)


@lru_cache(64)
def _mirrored(side: int, size: int, start: int, stop: int, multiple: int = 1) -> np.ndarray:
    """The indices that the windows from `start` to `stop` read, filled up to a `multiple`."""
    count = ceil((stop - start + size - 1) / multiple) * multiple
    indices = np.pad(np.arange(side, dtype=np.uint32), (size // 2, size + multiple), "symmetric")
    return indices[start : start + count]


def _buffers(pixels: int, filters: _Filters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for a padded picture, the workspace and a run's planes, on the vectors' boundaries."""
    degrees, pitch = len(filters.halves), _pitch(len(filters.halves[0]))
    work = pixels + pitch
    planes = work + (_COLUMNS + degrees + degrees**2) * pitch
    end = planes + len(filters.starts) * _RUN
    memory = np.empty(end + _LANES, filters.weights.dtype)
    memory = memory[-memory.__array_interface__["data"][0] // memory.itemsize % _LANES :]
    memory[pixels:work] = 0  # the last run reads on past the picture
    return memory[:work], memory[work:planes], memory[planes:end]


def moment_planes(image: np.ndarray, size: int, order: int) -> np.ndarray:
    """The real and imaginary part of each moment in turn, as `(2 * moments, height, width)`."""
    filters, (height, width) = _filters(size, order, image.dtype), image.shape
    ys, xs = _mirrored(height, size, 0, height), _mirrored(width, size, 0, width, _LANES)
    out = np.empty((len(filters.starts), height, width), image.dtype)
    _planes(image, ys, xs, filters, *_buffers(len(ys) * len(xs), filters), out)
    return out


def local_zernike(image: Any, size: int = 5, order: int = 4) -> np.ndarray:
    """The Zernike moments of the window around every pixel.

    Each window has its mean removed and is divided by sqrt((1e-7 + Σ deviation²) / size²), so the
    result does not depend on local brightness or contrast. The border is mirrored.

    Parameters
    ----------
    image : (height, width), real
    size : the window's side, odd
    order : the highest n; see `moment_indices`

    Returns
    -------
    Complex `(moments, height, width)`. For a second layer, call it again with `size=7` on the real
    and on the imaginary part of each moment.
    """
    image = np.asarray(image)
    if image.ndim != 2 or image.size == 0 or image.dtype.kind not in "buif":
        raise ValueError(f"expected a real (height, width) image, not {image.dtype} {image.shape}")
    planes = moment_planes(np.ascontiguousarray(image, np.float64), size, order)
    return planes[0::2] + 1j * planes[1::2]


def phase_histograms(
    image: np.ndarray, size: int, order: int, bins: int, cells: np.ndarray, window: np.ndarray
) -> np.ndarray:
    """For each cell and moment, the magnitudes summed by phase, as `(cells, moments, bins)`.

    Filtering, binning and summing run a few rows at a time, with no moment image in between.

    Parameters
    ----------
    image : float32
    bins : even; bin b holds the phases from 2πb/bins up to the next
    cells : (n, 2) top and left of each cell, which must lie inside the image
    window : float32 weights, of a cell's shape
    """
    return next(stack_histograms(image[None], size, order, bins, cells, window))


def stack_histograms(
    images: np.ndarray, size: int, order: int, bins: int, cells: np.ndarray, window: np.ndarray
) -> Iterator[np.ndarray]:
    """The `phase_histograms` of each of `(n, height, width)` images, which share the setting up."""
    filters, edges = _filters(size, order, images.dtype), _edges(bins)
    moments = len(filters.starts) // 2
    corners, weights = np.asarray(cells, np.int64).tobytes(), np.asarray(window, np.float32)
    ys, xs, plan = _plan(images.shape[1:], size, corners, weights.tobytes(), weights.shape)
    buffers = _buffers(len(ys) * len(xs), filters)
    pairs = np.zeros((plan.rooms, 2 * moments * bins), np.float32)
    votes = np.empty(moments * _RUN, np.uint32)
    counts = (0,) * moments, (0,) * bins
    for image in images:
        out = np.zeros((len(cells) + 1, moments * bins), np.float32)
        _histograms(image, ys, xs, filters, *buffers, counts, edges, plan, votes, pairs, out)
        yield out[:-1].reshape(len(cells), moments, bins)


@lru_cache(64)
def _plan(
    shape: tuple[int, int], size: int, cells: bytes, window: bytes, cell_shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, CellBlocks]:
    """The rows and columns that the cells need, and their blocks. Bytes can be a cache's key."""
    corners = np.frombuffer(cells, np.int64).reshape(-1, 2)
    (top, left), (bottom, right) = corners.min(axis=0), corners.max(axis=0) + cell_shape
    if min(top, left) < 0 or bottom > shape[0] or right > shape[1]:
        raise ValueError(f"the cells must lie inside the image of shape {shape}")
    ys, xs = _mirrored(shape[0], size, top, bottom), _mirrored(shape[1], size, left, right, _LANES)
    weights = np.frombuffer(window, np.float32).reshape(cell_shape)
    return ys, xs, cell_blocks(corners - (top, left), weights, len(xs), _RUN)


@cache
def _edges(bins: int) -> tuple[np.float32, ...]:
    """The cotangents of the edges between the bins of the first quadrant."""
    if bins < 4 or bins % 2:
        raise ValueError(f"bins must be even and at least 4, not {bins}")
    angles = 2 * np.pi * np.arange(1, bins // 4 + 1) / bins
    return tuple((1 / np.tan(angles)).astype(np.float32))


@_piece
def _pitch(half: int) -> int:
    """A workspace row's length: a run, and what its last window reads, in whole vectors."""
    return _RUN + (2 * half + _LANES - 1) // _LANES * _LANES


@_piece
def _pad(image: np.ndarray, ys: np.ndarray, xs: np.ndarray, flat: np.ndarray) -> None:
    for y in range(len(ys)):
        source = ys[y]
        for x in range(len(xs)):
            flat[_u(y * len(xs) + x)] = image[source, xs[x]]


@_piece
def _project(
    source: np.ndarray, start: int, step: Any, halves: _Halves, work: np.ndarray, row: Any
) -> None:
    """Filter taps `step` apart with every polynomial, into the workspace's rows from `row` on.

    The first gives the mean. The others sum to zero, so they can be taken over differences, which
    keeps a flat window exactly zero. Mirrored taps share their coefficient.
    """
    real, half = work.dtype.type, len(halves[0])
    pitch, share = _pitch(half), real(1 / (2 * half + 1))
    for x in range(pitch):
        at = start + half * step + x
        middle = source[_u(at)]
        even = odd = halves[0]
        for tap in range(half):
            before, after = source[_u(at - (tap + 1) * step)], source[_u(at + (tap + 1) * step)]
            even = _replaced(even, tap, (after - middle) + (before - middle))
            odd = _replaced(odd, tap, after - before)
        for degree in range(len(halves)):
            taps = odd if degree % 2 else even
            total = taps[half - 1]
            for tap in range(half - 1):
                total += taps[tap] * (halves[degree][tap] if degree else real(1))
            work[_u((row + degree) * pitch + x)] = total if degree else middle + total * share


@_piece
def _combine(
    work: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    terms: _Terms,
    plane: int,
    planes: np.ndarray,
) -> None:
    """Sum one plane's terms. As a tuple, their starts and weights stay out of the loop."""
    for term in range(len(terms)):
        terms = _replaced(terms, term, (starts[plane, term], weights[plane, term]))
    for x in range(_RUN):
        total = work.dtype.type(0)
        for term in range(len(terms)):
            total += terms[term][1] * work[_u(terms[term][0] + x)]
        planes[_u(plane * _RUN + x)] = total


@_piece
def _moment_run(
    flat: np.ndarray,
    start: int,
    stride: int,
    filters: _Filters,
    work: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill `planes` with the moments of the windows whose top left pixels run from `start` on,
    and the workspace's first row with the gains that normalise them."""
    real, halves = work.dtype.type, filters.halves
    size, degrees, pitch = 2 * len(halves[0]) + 1, len(halves), _pitch(len(halves[0]))
    # As `np.intp`, not literals, the constants let both calls share one compiled function.
    _project(flat, start, stride, halves, work, np.intp(_COLUMNS))
    for degree in range(degrees):
        column, row = (_COLUMNS + degree) * pitch, _COLUMNS + (degree + 1) * degrees
        _project(work, column, np.intp(1), halves, work, row)
    for plane in range(0, len(filters.starts), 2):
        _combine(work, filters.starts, filters.weights, filters.real, plane, planes)
        _combine(work, filters.starts, filters.weights, filters.imaginary, plane + 1, planes)

    # A window's scatter is that within its columns plus that between their means. Sums of squared
    # deviations are free of cancellation, even in single precision.
    for x in range(pitch):
        mean, within = work[_u(_COLUMNS * pitch + x)], real(0)
        for tap in range(size):
            deviation = flat[_u(start + tap * stride + x)] - mean
            within += deviation * deviation
        work[_u(_SCATTER * pitch + x)] = within
    for x in range(_RUN):
        mean, within, between = work[_u((_COLUMNS + degrees) * pitch + x)], real(1e-7), real(0)
        for tap in range(size):
            deviation = work[_u(_COLUMNS * pitch + x + tap)] - mean
            within += work[_u(_SCATTER * pitch + x + tap)]
            between += deviation * deviation
        work[x] = real(size) / np.sqrt(within + real(size) * between)


@kernel
def _planes(
    image: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    filters: _Filters,
    flat: np.ndarray,
    work: np.ndarray,
    planes: np.ndarray,
    out: np.ndarray,
) -> None:
    (height, width), stride = image.shape, len(xs)
    _pad(image, ys, xs, flat)
    for start in range(0, height * stride, _RUN):
        _moment_run(flat, start, stride, filters, work, planes)
        for y in range(start // stride, min((start + _RUN - 1) // stride + 1, height)):
            left = y * stride - start
            for plane in range(len(out)):
                for x in range(max(left, 0), min(left + width, _RUN)):
                    out[plane, _u(y), _u(x - left)] = planes[_u(plane * _RUN + x)] * work[_u(x)]


@_piece
def _bits(value: Any) -> np.int32:
    """Positive floats compare as their bits do, which leaves the floating-point units free."""
    return np.float32(value).view(np.int32)


@kernel
def _histograms(
    image: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    filters: _Filters,
    flat: np.ndarray,
    work: np.ndarray,
    planes: np.ndarray,
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    edges: tuple[np.float32, ...],
    plan: CellBlocks,
    votes: np.ndarray,
    pairs: np.ndarray,
    out: np.ndarray,
) -> None:
    """`counts` has tuples as long as there are moments and bins, which makes those constants."""
    moments, bins = len(counts[0]), len(counts[1])
    runs, pixels, weights, blocks, _ = plan
    sums = pairs.reshape(-1).view(np.complex64)  # each bin's two sums as one number
    zero, mask = np.float32(0), 1
    while mask < bins - 1:
        mask = 2 * mask + 1
    _pad(image, ys, xs, flat)
    for run in range(len(runs) - 1):
        _moment_run(flat, run * _RUN, len(xs), filters, work, planes)

        # A phase is folded into the first quadrant, where its bin is the number of edges that it
        # has passed. The bin replaces the magnitude's last bits (5 of 24 for 18 bins), because
        # loads are what limits the summing.
        for moment in range(len(votes) // _RUN):
            for x in range(_RUN):
                real = planes[_u(2 * moment * _RUN + x)]
                imaginary = planes[_u((2 * moment + 1) * _RUN + x)]
                magnitude = np.sqrt(real * real + imaginary * imaginary) * work[x]
                slot = np.int32(0)
                for cotangent in edges:
                    slot = np.int32(slot + (_bits(abs(real)) < _bits(abs(imaginary) * cotangent)))
                slot = np.int32(bins // 2 - 1 - slot) if real < zero else slot
                slot = np.int32(bins - 1 - slot) if imaginary < zero else slot
                votes[_u(moment * _RUN + x)] = _bits(magnitude) & ~mask | slot

        # Neighbouring pixels tend to share a bin; moments never do, so they go innermost.
        for pixel in range(runs[run, 0], runs[run + 1, 0]):
            x, room = pixels[pixel, 0], pixels[pixel, 1] * _u(moments * bins)
            pair = weights[pixel, 0], weights[pixel, 1]
            for moment in range(moments):
                vote = np.uint32(votes[_u(moment * _RUN) + x])
                at = room + _u(moment * bins) + _u(vote & mask)
                magnitude = vote.view(np.float32)
                sums[at] += complex(pair[0] * magnitude, pair[1] * magnitude)

        for block in range(runs[run, 1], runs[run + 1, 1]):
            room, first, second = blocks[block, 0], blocks[block, 1], blocks[block, 2]
            for index in range(moments * bins):
                pair = pairs[room, _u(2 * index)], pairs[room, _u(2 * index + 1)]
                out[first, index] += pair[0]
                out[second, index] += pair[1]
            for index in range(2 * moments * bins):
                pairs[room, index] = 0
