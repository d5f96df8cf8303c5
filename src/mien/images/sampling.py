"""Resampling kernels."""

import numpy as np

from mien.jit import kernel


@kernel
def halve(pixels: np.ndarray) -> np.ndarray:
    """The means of 2×2 blocks. An odd last row or column is repeated."""
    height, width = pixels.shape
    out = np.empty(((height + 1) // 2, (width + 1) // 2), np.uint8)
    for y in range(out.shape[0]):
        upper, lower, row = pixels[2 * y], pixels[min(2 * y + 1, height - 1)], out[y]
        for x in range(width // 2):
            row[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2
        if width % 2:
            row[width // 2] = (upper[width - 1] + lower[width - 1] + 1) >> 1
    return out


@kernel
def sample_patches(
    pixels: np.ndarray, centres: np.ndarray, right: complex, down: complex, size: int, samples: int
) -> np.ndarray:
    """See `Picture.patches`. Coordinates, look-ups and blending are separate loops so that the
    first and last vectorise."""
    height, width = pixels.shape
    flat = pixels.ravel()
    count = len(centres) * size
    out = np.zeros((size, count), np.float32)
    along_x, along_y = np.empty(count, np.float32), np.empty(count, np.float32)
    for patch in range(len(centres)):
        for column in range(size):
            point = centres[patch] + (column - (size - 1) / 2) * right
            along_x[patch * size + column], along_y[patch * size + column] = point.real, point.imag

    next_x, next_y = np.uint32(min(1, width - 1)), np.uint32(width * min(1, height - 1))
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    last_left, last_top = np.float32(max(width - 2, 0)), np.float32(max(height - 2, 0))
    index, corners = np.empty(count, np.uint32), np.empty(count, np.uint32)
    across, below = np.empty(count, np.float32), np.empty(count, np.float32)
    zero, share = np.float32(0), np.float32(1 / samples**2)
    for y in range(size):
        row = out[y]
        for sample in range(samples * samples):
            shift = ((sample % samples + 0.5) / samples - 0.5) * right
            shift += ((sample // samples + 0.5) / samples + y - size / 2) * down
            shift_x, shift_y = np.float32(shift.real), np.float32(shift.imag)
            for i in range(count):
                at_x = min(max(along_x[i] + shift_x, zero), last_x)
                at_y = min(max(along_y[i] + shift_y, zero), last_y)
                left, top = min(np.floor(at_x), last_left), min(np.floor(at_y), last_top)
                across[i], below[i] = at_x - left, at_y - top
                index[i] = np.int32(top) * np.int32(width) + np.int32(left)
            for i in range(count):
                upper = index[i]
                lower = upper + next_y
                corners[i] = (
                    flat[upper] | flat[upper + next_x] << 8
                    | flat[lower] << 16 | flat[lower + next_x] << 24
                )  # fmt: skip
            for i in range(count):
                four = corners[i]
                a, b = np.float32(np.int32(four & 255)), np.float32(np.int32(four >> 8 & 255))
                c, d = np.float32(np.int32(four >> 16 & 255)), np.float32(np.int32(four >> 24))
                above, beneath = a + (b - a) * across[i], c + (d - c) * across[i]
                row[i] += (above + (beneath - above) * below[i]) * share
    return out


@kernel
def sample_grid(
    pixels: np.ndarray, corner: complex, step: float, height: int, width: int
) -> np.ndarray:
    """See `Picture.resized`. Bilinear, in 256ths: down the columns first, then along the row."""
    rows, columns = pixels.shape
    lefts, shares = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for x in range(width):
        at = int(min(max(corner.real + x * step, 0), columns - 1) * 256 + 0.5)
        lefts[x], shares[x] = at >> 8, at & 255
    out, row = np.empty((height, width), np.uint8), np.zeros(columns + 1, np.uint16)
    for y in range(height):
        at = int(min(max(corner.imag + y * step, 0), rows - 1) * 256 + 0.5)
        upper, lower = pixels[at >> 8], pixels[min((at >> 8) + 1, rows - 1)]
        below, above = np.uint16(at & 255), np.uint16(256 - (at & 255))
        for x in range(columns):
            row[x] = upper[x] * above + lower[x] * below
        for x in range(width):
            left, share = lefts[x], np.int64(shares[x])
            blend = row[left] * (256 - share) + row[left + np.uint32(1)] * share
            out[y, x] = (blend + 32768) >> 16
    return out


@kernel
def luminance(colours: np.ndarray) -> np.ndarray:
    """JPEG's grey (ITU-R BT.601) of RGB pixels."""
    flat, out = colours.ravel(), np.empty(colours.size // 3, np.uint8)
    for i in range(len(out)):
        out[i] = (
            19595 * flat[3 * i] + 38470 * flat[3 * i + 1] + 7471 * flat[3 * i + 2] + 32768
        ) >> 16
    return out.reshape(colours.shape[:2])


@kernel
def block_means(
    colours: np.ndarray, rows: tuple[int, int], columns: tuple[int, int], side: int
) -> np.ndarray:
    """The means of blocks of `side`² RGB pixels, in a part that may reach past the end."""
    height = max(min(rows[1], colours.shape[0]) - rows[0], 0)
    width = max(min(columns[1], colours.shape[1]) - columns[0], 0)
    out = np.empty((-(-height // side), -(-width // side), 3), np.uint8)
    sums = np.empty(3 * width, np.uint32)
    for y in range(len(out)):
        sums[:], high = 0, min(side, height - y * side)
        for row in range(high):
            values = colours[rows[0] + y * side + row].ravel()[3 * columns[0] :]
            for i in range(len(sums)):
                sums[i] += values[i]
        for x in range(out.shape[1]):
            wide = min(side, width - x * side)
            share = np.float32(1) / np.float32(high * wide)
            for channel in range(3):
                total = 0
                for column in range(x * side, x * side + wide):
                    total += sums[np.uint64(3 * column + channel)]
                out[y, x, channel] = np.int32(total * share + np.float32(0.5))
    return out


@kernel
def sample_colours(
    colours: np.ndarray, centre: complex, right: complex, height: int, width: int
) -> np.ndarray:
    """See `Picture.warped`. Bilinear, in 256ths; the channels share one integer, 16 bits apart."""
    (rows, columns, _), flat, u = colours.shape, colours.ravel(), np.uint64

    def pixel(at: int) -> np.uint64:
        return u(flat[u(at)]) | u(flat[u(at + 1)]) << u(16) | u(flat[u(at + 2)]) << u(32)

    def blend(a: np.uint64, b: np.uint64, share: int) -> np.uint64:
        return (a * u(256 - share) + b * u(share) + u(0x80_0080_0080)) >> u(8) & u(0xFF_00FF_00FF)

    out = np.zeros(height * width * 3, np.uint8)
    for y in range(height):
        start = 256 * (centre + right * complex((1 - width) / 2, y - (height - 1) / 2))
        for x in range(width):
            at_x, at_y = start.real + 256 * x * right.real, start.imag + 256 * x * right.imag
            if not (-128 <= at_x < 256 * columns - 128 and -128 <= at_y < 256 * rows - 128):
                continue
            fine_x, fine_y = max(int(at_x + 0.5), 0), max(int(at_y + 0.5), 0)
            left, top = fine_x >> 8, fine_y >> 8
            upper, beside = 3 * (top * columns + left), 3 * (left < columns - 1)
            lower = upper + 3 * columns * (top < rows - 1)
            above = blend(pixel(upper), pixel(upper + beside), fine_x & 255)
            below = blend(pixel(lower), pixel(lower + beside), fine_x & 255)
            rgb, at = blend(above, below, fine_y & 255), 3 * (y * width + x)
            out[u(at)], out[u(at + 1)], out[u(at + 2)] = rgb, rgb >> u(16), rgb >> u(32)
    return out.reshape(height, width, 3)
