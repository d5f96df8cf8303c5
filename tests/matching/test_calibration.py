"""The threshold rule, on a calibration whose numbers can be followed by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import MienError, Template
from mien.matching.calibration import CHILD, RATES, Calibration
from mien.matching.verdict import judge
from mien.recognition.conditions import Conditions, Limits
from mien.storage import Record

RULE = Calibration(
    shift=np.array([0.01, 0.02, 1.0, 0.1]),
    thresholds=0.1 - 0.1 * np.log10(RATES),  # 0.4 by default, and 0.1 more for each tenth
    true_scores=np.linspace(0, 1, 101),
    odds=np.array([20.0, 0.0, -5.0]),  # even at 0.25
    different=-3.0,  # at 0.1
    lowest_rate=1e-5,
    leeway=np.array([0.0, 0.2, 0.0]),
    children=True,
)
GOOD = Conditions(100, 0.25, 120, 40, 0, 12, -8, age=40, crowding=0)
APART = math.sqrt(0.975)  # at which two captures' closeness is 0


def pair(cosine, studio=0.0, apart=APART, level=0.0, ages=(40, 40), **conditions):
    vectors = [1, 0], [cosine, math.sqrt(1 - cosine**2)]
    return [
        Template(
            np.float32(vector),
            level,
            np.float32([studio, place]),
            GOOD._replace(age=age, **conditions),
            "00" * 8,
        )
        for vector, place, age in zip(vectors, (0, apart), ages, strict=True)
    ]


@pytest.mark.parametrize(
    ("cosine", "verdict"), [(0.41, "same"), (0.39, "unsure"), (0.11, "unsure"), (0.09, "different")]
)
def test_the_two_limits_part_three_verdicts(cosine, verdict):
    match = judge(*pair(cosine), RULE, 0.001)
    assert (match.verdict, match.threshold) == (verdict, pytest.approx(0.4, abs=1e-6))
    assert match.probability == pytest.approx(1 / (1 + math.exp(5 - 20 * cosine)), abs=1e-5)


def test_the_score_is_the_cosine_less_the_mean_level():
    assert judge(*pair(0.7, level=0.25), RULE, 0.001).score == pytest.approx(0.45)


@pytest.mark.parametrize(
    ("change", "rise"),
    [
        ({"studio": 3}, 0.06),
        ({"apart": 0}, -0.02 * math.log(0.025)),
        ({"apart": 9}, -0.02 * math.log(2.525)),
        ({"crowding": 0.05}, 0.05),
        ({"crowding": 0.5}, 0.1),
        ({"crowding": -0.5}, 0),
        ({"ages": (2, 6)}, 0.1 * math.log(3)),
        ({"ages": (2, 40)}, 0),
    ],
)
def test_each_term_moves_the_threshold_by_its_weight(change, rise):
    assert judge(*pair(0.5, **change), RULE, 0.001).threshold == pytest.approx(0.4 + rise, abs=1e-5)


def test_a_baby_and_a_grown_up_are_not_ruled_out_and_never_gain_by_it():
    grown, years = judge(*pair(0.0), RULE, 0.001), judge(*pair(0.0, ages=(1, 40)), RULE, 0.001)
    assert (grown.verdict, years.verdict) == ("different", "unsure")
    assert "years" in years.reason
    assert grown.probability < years.probability <= 0.5


def test_where_the_limits_cross_same_wins():
    assert judge(*pair(0.45), replace(RULE, different=5.0), 0.001).verdict == "same"


@given(st.floats(-1, 1), st.floats(0, 90), st.floats(0, 90), st.floats(0, 3))
def test_the_order_of_the_two_faces_does_not_matter(cosine, age, other_age, apart):
    a, b = pair(cosine, apart=apart, ages=(age, other_age))
    one, other = judge(a, b, RULE, 0.001), judge(b, a, RULE, 0.001)
    assert one.verdict == other.verdict
    assert one.threshold == pytest.approx(other.threshold, abs=1e-5)


def test_without_children_in_its_calibration_a_model_does_not_judge_them():
    grown_ups_only = replace(RULE, children=False)
    match = judge(*pair(0.99, ages=(3, 4)), grown_ups_only, 0.001)
    assert (match.verdict, CHILD in match.reason) == ("unsure", True)
    assert judge(*pair(0.99), grown_ups_only, 0.001).verdict == "same"


def test_a_template_without_readings_gets_them_from_its_vector():
    a, b = (replace(t, conditions=GOOD._replace(age=None, crowding=None)) for t in pair(1.0))
    reading = np.array([[-1.0, 0.05], [0, 0], [math.log(21), 0]])
    assert judge(a, b, RULE, 0.001).threshold == pytest.approx(0.4, abs=1e-5)
    assert judge(a, b, replace(RULE, reading=reading), 0.001).threshold == pytest.approx(0.55, 1e-4)


def test_the_limits_are_the_calibrations_own():
    small = pair(0.9, size=25)
    assert "too small" in judge(*small, RULE, 0.001).reason
    assert judge(*small, replace(RULE, limits=Limits(size=20)), 0.001).verdict == "same"


def test_only_rates_that_were_measured_can_be_asked_for():
    assert RULE.threshold(RULE.check_rate(1e-4)) == pytest.approx(0.5)
    for rate, cause in (
        (1e-6, "cannot be promised"),
        (0, "above 0"),
        (0.6, "at most"),
        ("1", "not"),
    ):
        with pytest.raises(MienError, match=cause):
            RULE.check_rate(rate)
    assert replace(RULE, lowest_rate=0.05).check_rate(0.01, default=0.01) == 0.01


def test_a_calibration_of_format_1_gains_no_terms_and_keeps_its_own():
    record = RULE.to_record()
    arrays = {name: record.arrays[name] for name in ("thresholds", "true_scores", "odds")}
    old = Record(arrays | {"shift": RULE.shift[:2]}, {"different": -3.0, "lowest_rate": 1e-5})
    faces = pair(0.5, studio=3, crowding=0.1)
    assert judge(*faces, Calibration.from_record(old), 0.001).threshold == pytest.approx(0.46, 1e-4)
