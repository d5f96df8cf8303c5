import numpy as np
import pytest

from mien.errors import DataError
from mien.evaluation.landmarks.errors import eyes_of, face_errors, summary


@pytest.fixture
def truths():
    points = np.random.default_rng(0).uniform(0, 100, (2, 68, 2))
    points[:, 36:42], points[:, 42:48] = (25, 0), (75, 0)
    points[:, 36], points[:, 39], points[:, 42], points[:, 45] = (0, 0), (50, 0), (50, 0), (100, 0)
    return points


def test_errors_are_percent_of_the_eye_distances_over_the_visible_points(truths):
    shapes = truths + np.array([3, 4])
    shapes[1, 0], truths[1, 0] = 1000, np.nan
    errors = face_errors(shapes, truths, eyes_of(68))
    np.testing.assert_allclose(errors["error"], [5, 5])
    np.testing.assert_allclose(errors["pupil_error"], [10, 10])


def test_an_unknown_scheme_is_measured_by_its_extent_or_by_the_given_corners():
    truths = np.array([[[0, 0], [30, 0], [0, 40.0]]])
    shapes = truths + np.array([0, 3])
    assert face_errors(shapes, truths, eyes_of(3)) == {"error": pytest.approx([6])}
    assert face_errors(shapes, truths, eyes_of(3, (0, 1))) == {"error": pytest.approx([10])}
    with pytest.raises(DataError, match="from 0 to 2"):
        eyes_of(3, (0, 3))


def test_the_area_is_the_integral_of_the_cumulative_curve():
    errors = np.random.default_rng(0).gamma(4, 1.5, 200)
    curve = (errors <= np.linspace(0, 8, 8001)[:, None]).mean(axis=1)
    figures = summary({"error": errors}, [""] * 200)
    assert figures["auc"] == pytest.approx(100 * np.trapezoid(curve, dx=1 / 8000), abs=0.01)
    assert figures["failure_rate"] == pytest.approx(100 * (1 - curve[-1]))


def test_more_shots_of_the_same_people_do_not_shrink_the_standard_error():
    errors = np.repeat([2.0, 4.0], 10)
    assert summary({"error": errors}, ["a"] * 10 + ["b"] * 10)["standard_error"] == pytest.approx(1)
