from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from mien.features import ZernikeHistograms, local_zernike
from mien.features.zernike import phase_histograms


def plain_moments(image, size, order):
    windows = sliding_window_view(np.pad(image, size // 2, "symmetric"), (size, size))
    windows = windows - windows.mean(axis=(2, 3), keepdims=True)
    windows /= np.sqrt((1e-7 + (windows**2).sum(axis=(2, 3), keepdims=True)) / size**2)
    diagonal = size * 2**0.5
    y, x = (2 * np.indices((size, size)) + 1 - size) / diagonal
    moments = []
    for n in range(1, order + 1):
        for m in (m for m in range(1, n + 1) if (n - m) % 2 == 0):
            radial = 0
            for s in range((n - m) // 2 + 1):
                below = factorial(s) * factorial((n + m) // 2 - s) * factorial((n - m) // 2 - s)
                radial += (-1) ** s * factorial(n - s) / below * np.hypot(x, y) ** (n - 2 * s)
            kernel = (n + 1) / np.pi * 4 / diagonal**2 * radial * np.exp(-1j * m * np.arctan2(y, x))
            moments.append((windows * kernel).sum(axis=(2, 3)))
    return np.array(moments)


def second_layer(first, moments):
    parts = [[moments(part, 7, 4) for part in (one.real, one.imag)] for one in first]
    return np.swapaxes(parts, 1, 2).reshape(-1, *first.shape[1:])


def plain_histograms(moments, grid, bins, sigma):
    cell = moments.shape[1] // grid
    y, x = np.indices((cell, cell)) - (cell - 1) / 2
    window = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    corners = [
        (row * cell + shift, column * cell + shift)
        for count, shift in ((grid, 0), (grid - 1, cell // 2))
        for row in range(count)
        for column in range(count)
    ]
    found = []
    for moment in moments:
        for top, left in corners:
            part = moment[top : top + cell, left : left + cell]
            phases = np.angle(part) % (2 * np.pi)
            sums = np.histogram(phases, bins, (0, 2 * np.pi), weights=abs(part) * window)[0]
            found.append(sums / np.linalg.norm(sums))
    return np.concatenate(found)


def test_both_layers_agree_with_the_authors_program(data):
    reference = np.load(data.parent / "reference" / "lzm.npz")
    first = local_zernike(reference["image"])
    np.testing.assert_allclose(first, reference["layer1"], atol=1e-5)
    np.testing.assert_allclose(second_layer(first, local_zernike), reference["layer2"], atol=1e-4)


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from([(5, 4), (7, 4), (5, 2), (3, 4), (11, 6)]),
)
def test_moments_agree_with_the_definition(height, width, settings):
    image = np.random.default_rng(height).uniform(0, 255, (height, width))
    np.testing.assert_allclose(
        local_zernike(image, *settings), plain_moments(image, *settings), atol=1e-6
    )


def test_moments_ignore_brightness_and_contrast_and_turn_with_the_picture():
    image = np.random.default_rng(0).uniform(0, 255, (20, 20))
    moments = local_zernike(image)
    np.testing.assert_allclose(local_zernike(0.3 * image + 40), moments, atol=1e-6)
    turned = np.rot90(local_zernike(np.rot90(image)), -1, (1, 2))
    repetitions = np.array([1, 2, 1, 3, 2, 4])[:, None, None]
    np.testing.assert_allclose(turned, moments * 1j**repetitions, atol=1e-9)
    assert not local_zernike(np.full((9, 9), 200)).any()


@pytest.mark.parametrize("layers", [1, 2])
def test_histograms_agree_with_a_plain_implementation(layers):
    image = np.random.default_rng(1).uniform(0, 255, (48, 48))
    moments = plain_moments(image, 5, 4)
    moments = second_layer(moments, plain_moments) if layers == 2 else moments
    expected = plain_histograms(moments, 4, 18, 8.0)
    found = ZernikeHistograms(layers, grid=4).fit_transform([image])[0]
    # Mirroring puts some phases at the border exactly on a bin's edge, where rounding decides.
    inner = [5, 6, 9, 10, *range(16, 25)]
    found, expected = (a.reshape(-1, 25, 18)[:, inner] for a in (found, expected))
    assert np.mean(np.abs(found - expected) > 1e-4) < 1e-3


@given(st.integers(0, 10**6), st.sampled_from([(5, 4, 8), (7, 4, 18), (3, 1, 4)]))
def test_cells_may_have_any_shape_and_overlap_in_any_way(seed, settings):
    size, order, bins = settings
    random = np.random.default_rng(seed)
    image = random.uniform(0, 255, random.integers(12, 70, 2)).astype(np.float32)
    window = random.random(random.integers(1, 10, 2), np.float32)
    cells = random.integers(0, np.subtract(image.shape, window.shape) + 1, (seed % 40 + 1, 2))
    found = phase_histograms(image, size, order, bins, cells, window)
    moments = plain_moments(image.astype(float), size, order)
    phases = np.angle(moments) / (2 * np.pi) * bins
    # Rounding decides the bin of a phase on an edge.
    doubtful = abs(moments) * (abs(phases - phases.round()) < 1e-3)
    votes = abs(moments)[..., None] * (np.floor(phases)[..., None] % bins == np.arange(bins))
    for sums, corner in zip(found, cells, strict=True):
        cell = (slice(None), *map(slice, corner, corner + window.shape, strict=True))
        error = abs(sums - np.einsum("myxb,yx->mb", votes[cell], window)).max(axis=1)
        assert (error < 1e-3 + 1.001 * (doubtful[cell] * window).sum(axis=(1, 2))).all()


def test_cells_outside_the_picture_are_refused():
    image, window = np.zeros((20, 20), np.float32), np.ones((7, 7), np.float32)
    with pytest.raises(ValueError, match="inside"):
        phase_histograms(image, 5, 4, 8, np.array([[0, 14]]), window)


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("grey", [0.1, 77.7, 255])
def test_a_flat_picture_has_empty_histograms(layers, grey):
    assert not ZernikeHistograms(layers).transform(np.full((1, 33, 41), grey)).any()


def test_pictures_of_mixed_sizes_are_refused():
    with pytest.raises(ValueError, match="one size"):
        ZernikeHistograms().transform([np.zeros((30, 30)), np.zeros((30, 31))])
