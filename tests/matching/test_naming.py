import numpy as np

import mien
from mien.matching.naming import threshold

CALIBRATION = mien.Engine().model.calibration


def expected(people):
    return np.array([CALIBRATION.threshold((n + 1) / (people + 1)) for n in range(min(people, 6))])


def test_the_threshold_rises_with_the_gallerys_size_without_end():
    limits = [threshold(expected(10**n), 10**n, CALIBRATION, 1e-5) for n in range(8)]
    assert (np.diff(limits) > 0).all()


def test_members_that_are_all_alike_to_a_face_raise_its_threshold():
    usual, raised, eased = (
        threshold(expected(50) + by, 50, CALIBRATION, 0.01) for by in (0, 0.2, -0.2)
    )
    assert raised - usual > usual - eased > 0
