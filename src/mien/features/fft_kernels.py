"""A single-precision FFT that takes about half the time of SciPy's on small pictures.

All columns are transformed at once, with their real and imaginary parts in rows of their own, so
that every inner loop vectorises. One transposition lies between the two axes, so a spectrum comes
out transposed, and the picture that is made from it upright again.

With SciPy's FFT in its place (complex64, all bands in one call, in place, the spectrum folded for
subsampled bands), `BlockStatistics` of a 128 × 128 picture takes 0.39 ms instead of 0.20 on one
core of an AMD EPYC, and 0.32 ms with a kernel for the products. SciPy's transforms alone take 0.18.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from mien.jit import kernel

# An axis's FFT: the radix of each pass, the roots of unity, and the row that each result ends in.
Plan = tuple[np.ndarray, np.ndarray, np.ndarray]


@lru_cache(64)
def plan(length: int) -> Plan | None:
    """None unless `length` is a multiple of 4 with no prime factor but 2 and 3."""
    radices, left = [], length
    for radix in (4, 2, 3):
        while left % radix == 0:
            radices.append(radix)
            left //= radix
    if left > 1 or length % 4:
        return None
    roots = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)
    return np.array(radices), roots, np.arange(length).reshape(radices).T.ravel()


@kernel
def forward(
    image: np.ndarray, rows: np.ndarray, columns: np.ndarray, down: Plan, across: Plan
) -> np.ndarray:
    """`fft2(image[rows][:, columns]).T`, as the conjugate of the inverse transform."""
    first, second = _planes(len(rows), len(columns)), _planes(len(columns), len(rows))
    for y in range(len(rows)):
        line, row = image[rows[y]], first[y]
        for x in range(len(columns)):
            row[0, x] = line[np.uint64(columns[x])]
        row[1].fill(0)
    out = np.empty((len(columns), len(rows)), np.complex64)
    _inverse(first, second, down, across, out, np.float32(-1))
    return out


@kernel
def filtered(
    turned: np.ndarray,
    responses: np.ndarray,
    used: np.ndarray,
    gain: float,
    down: Plan,
    across: Plan,
) -> np.ndarray:
    """The unscaled inverse FFTs of a transposed spectrum's lowest frequencies times `responses`,
    which are `(bands, x, real and imaginary, y)`. Plans of half the size subsample the result.
    `used` is False for the halves of the responses' rows that are all 0."""
    bands, full_width, _, full_height = responses.shape
    height, width, half = len(down[1]), len(across[1]), full_height // 2
    out = np.empty((bands, height, width), np.complex64)
    first, second = _planes(width, height), _planes(height, width)
    source, scale = turned.view(np.float32), np.float32(gain)
    for band in range(bands):
        first.fill(0)
        for x in range(full_width):
            line, row = source[x if 2 * x < full_width else x - full_width], first[x % width]
            for start in (0, half):  # the positive frequencies, then the negative
                if not used[band, x, start // half]:
                    continue
                pairs, to = line[len(line) - 2 * half if start else 0 :], np.uint64(start % height)
                real, imag = responses[band, x, 0, start:], responses[band, x, 1, start:]
                for y in range(half):
                    value = complex(pairs[2 * y], pairs[2 * y + 1]) * complex(real[y], imag[y])
                    row[0, to + np.uint64(y)] += value.real * scale
                    row[1, to + np.uint64(y)] += value.imag * scale
        _inverse(first, second, across, down, out[band], np.float32(1))
    return out


@kernel
def _planes(rows: int, columns: int) -> np.ndarray:
    """The spare columns keep the rows from competing for the same cache sets."""
    return np.empty((rows, 2, columns + 8), np.float32)


@kernel
def _inverse(
    first: np.ndarray, second: np.ndarray, one: Plan, two: Plan, out: np.ndarray, sign: np.float32
) -> None:
    _columns(first, len(second), one)
    _transpose(first.view(np.uint32), one[2], second.view(np.uint32))
    _columns(second, len(first), two)
    target = out.view(np.float32)
    for y in range(len(second)):
        row, pairs = second[two[2][y]], target[y]
        for x in range(len(first)):
            pairs[2 * x], pairs[2 * x + 1] = row[0, x], sign * row[1, x]


@kernel
def _transpose(source: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for quarter in range(len(source) // 4):
        x = 4 * quarter
        a, b, c, d = source[rows[x]], source[rows[x + 1]], source[rows[x + 2]], source[rows[x + 3]]
        for y in range(len(out)):
            for part in range(2):
                out[y, part, x], out[y, part, x + 1] = a[part, y], b[part, y]
                out[y, part, x + 2], out[y, part, x + 3] = c[part, y], d[part, y]


@kernel
def _columns(rows: np.ndarray, count: int, steps: Plan) -> None:
    """An inverse FFT down the first `count` columns, in place, by decimation in frequency."""
    radices, roots, _ = steps
    gap = len(rows)
    for radix in radices:
        groups, gap = len(rows) // gap, gap // radix
        for group in range(groups):
            for k in range(gap):
                top, turn = group * radix * gap + k, k * groups
                p, q, once = rows[top], rows[top + gap], roots[turn]
                if radix == 2:
                    for i in range(count):
                        a, b = complex(p[0, i], p[1, i]), complex(q[0, i], q[1, i])
                        a, b = a + b, (a - b) * once
                        p[0, i], p[1, i], q[0, i], q[1, i] = a.real, a.imag, b.real, b.imag
                    continue
                r, twice = rows[top + 2 * gap], roots[2 * turn]
                if radix == 3:
                    for i in range(count):
                        a, b = complex(p[0, i], p[1, i]), complex(q[0, i], q[1, i])
                        c = complex(r[0, i], r[1, i])
                        even: Any = a - (b + c) * np.float32(0.5)
                        odd: Any = (b - c) * np.complex64(0.75**0.5 * 1j)
                        a, b, c = a + b + c, (even + odd) * once, (even - odd) * twice
                        p[0, i], p[1, i], q[0, i], q[1, i] = a.real, a.imag, b.real, b.imag
                        r[0, i], r[1, i] = c.real, c.imag
                    continue
                s, thrice = rows[top + 3 * gap], roots[3 * turn]
                for i in range(count):
                    a, b = complex(p[0, i], p[1, i]), complex(q[0, i], q[1, i])
                    c, d = complex(r[0, i], r[1, i]), complex(s[0, i], s[1, i])
                    even, odd = a - c, (b - d) * np.complex64(1j)
                    a, c = a + c + (b + d), (a + c - (b + d)) * twice
                    b, d = (even + odd) * once, (even - odd) * thrice
                    p[0, i], p[1, i], q[0, i], q[1, i] = a.real, a.imag, b.real, b.imag
                    r[0, i], r[1, i], s[0, i], s[1, i] = c.real, c.imag, d.real, d.imag
