"""Fitting thresholds to made-up people, of whom children are far more alike than the rest."""

from dataclasses import replace

import numpy as np
import pytest

from mien.learning.embedding import unit
from mien.matching.calibration import RATES
from mien.matching.verdict import Decisions
from mien.recognition.conditions import Conditions, Limits
from mien.recognition.embedder import Encoding
from mien.training.calibration import fit_calibration, recalibrated, tightened
from mien.training.samples import Samples
from mien.training.strata import Trial


def trial(seed, database, ages, people=150):
    """A photo of each person at each of `ages`. The younger, the less a face is its own."""
    rng = np.random.default_rng(seed)
    who, age = np.repeat(np.arange(people), len(ages)), np.tile(np.float64(ages), people)
    youth = np.maximum(np.log(21 / (1 + age)), 0)[:, None]
    own, early = rng.normal(size=(2, people, 64))[:, who]
    vectors = own * (1 - youth / 2.5) + early * youth / 2.5 + 0.35 * youth
    vectors = unit(vectors + rng.normal(0, 0.45, own.shape)).astype(np.float32)
    conditions = np.tile(Conditions(100, 0.25, 120, 40, 0, 12, -8, 0, 0), (len(who), 1))
    conditions[:, 7] = age
    yes = np.ones(len(who), bool)
    samples = Samples(
        vectors, conditions, who, yes * database, ~yes, yes, age, np.full(len(who), "")
    )

    def encode(vectors, _):
        return Encoding(vectors, np.zeros(len(vectors), "f"), np.zeros((len(vectors), 1), "f"))

    return Trial.of(encode, samples, Limits())


def shares(calibration, tested):
    """Of strangers called the same, of true pairs called the same, and called different."""
    decided = Decisions.of(tested.faces, tested.faces, calibration, 0.001)
    people = tested.samples.people
    true, false = np.triu(people[:, None] == people, 1), np.triu(people[:, None] != people, 1)
    return decided.same[false].mean(), decided.same[true].mean(), decided.different[true].mean()


ADULTS, ALBUM = trial(0, 0, (30, 31, 32), 400), trial(1, 1, (1, 2, 4, 5, 10, 30))


@pytest.fixture(scope="module")
def fitted():
    return fit_calibration([ADULTS, ALBUM], 0, Limits(), None)


@pytest.mark.parametrize("ages", [(1, 2), (4, 5), (30, 31)])
def test_the_promise_holds_for_new_people_in_every_age_band(fitted, ages):
    false_same, true_same, _ = shares(fitted, trial(2, 0, ages, 400))
    assert false_same < 0.003
    assert true_same > 0.85


def test_one_person_as_a_baby_and_grown_up_is_rarely_called_different(fitted):
    assert shares(fitted, trial(3, 0, (1, 5, 30), 500))[2] < 0.04
    assert shares(replace(fitted, leeway=np.zeros(3)), trial(3, 0, (1, 5, 30), 500))[2] > 0.2


def test_photos_of_one_day_do_not_make_a_model_rule_out_those_of_decades(fitted):
    aged = trial(6, 0, (30, 60), 500)
    drift = np.random.default_rng(0).normal(0, 0.14, aged.faces.vectors.shape)
    aged = replace(aged, faces=aged.faces._replace(vectors=unit(aged.faces.vectors + drift)))
    for made in recalibrated([ADULTS], 0, fitted), fit_calibration([ADULTS], 0, Limits(), None):
        assert shares(made, aged)[2] < 0.04
        decided = Decisions.of(ADULTS.faces, ADULTS.faces, made, 0.001)
        assert 0.8 < decided.different.mean() < 0.91


def test_only_data_with_children_gives_a_model_that_judges_them(fitted):
    assert fitted.children
    assert not fit_calibration([ADULTS], 0, Limits(), None).children
    assert not recalibrated([ADULTS], 0, fitted).children


def test_calibrating_measures_the_asked_rate_and_a_new_metric_gets_a_margin(fitted):
    own, new = recalibrated([ADULTS], 0, fitted), fit_calibration([ADULTS], 0, Limits(), None)
    assert shares(own, trial(4, 0, (30, 31), 600))[0] == pytest.approx(0.001, rel=0.4)
    assert new.threshold(0.001) > own.threshold(0.001) + own.decade
    assert (np.diff(new.thresholds) >= 0).all() and len(new.thresholds) == len(RATES)


def test_tightening_loosens_nothing_and_protects_children(fitted):
    loose = replace(recalibrated([ADULTS], 0, fitted), shift=np.zeros(4), leeway=np.zeros(3))
    tight, babies = tightened([ADULTS, ALBUM], 0, loose), trial(5, 0, (1, 2), 300)
    assert (tight.thresholds >= loose.thresholds).all() and tight.different <= loose.different
    assert shares(tight, babies)[0] < 0.003 < 0.1 < shares(loose, babies)[0]
