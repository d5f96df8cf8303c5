import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, shift

from mien.images import Picture, motion

CENTRE, SIZE = 224 + 120j, 92


@pytest.fixture(scope="module")
def grey(collins):
    return np.asarray(collins.convert("L"))


def test_correlations_equal_the_obvious_ones():
    rng = np.random.default_rng(0)
    patch, area = (rng.uniform(0, 255, (side, side)).astype("f") for side in (6, 9))

    def unit(pixels):
        steps = np.r_[np.diff(pixels, axis=0)[:, :-1], np.diff(pixels, axis=1)[:-1]].ravel()
        return steps / np.linalg.norm(steps)

    places = np.lib.stride_tricks.sliding_window_view(area, patch.shape)
    expected = [[unit(patch) @ unit(part) for part in row] for row in places]
    np.testing.assert_allclose(motion._correlations(patch, area), expected, atol=1e-4)


@pytest.mark.parametrize("step", [0, 5.5 - 2j, -21 + 17.3j])
def test_a_square_is_followed_to_within_a_pixel(grey, step):
    patch = motion.patch_at(Picture(grey), CENTRE, SIZE)
    moved = Picture(shift(grey, (step.imag, step.real), order=1) // 2)
    assert abs(motion.followed(patch, moved, CENTRE, SIZE) - CENTRE - step) < 1


def test_a_blur_leaves_a_face_like_itself_and_less_crisp(grey):
    sharp, blurred = (
        motion.patch_at(Picture(gaussian_filter(grey, blur)), CENTRE, SIZE) for blur in (0, 6)
    )
    assert (
        motion.likeness(sharp, blurred) < 0.8 < 0.95 < motion.likeness_despite_blur(sharp, blurred)
    )
    assert motion.crispness(blurred) < 0.7 * motion.crispness(sharp)
