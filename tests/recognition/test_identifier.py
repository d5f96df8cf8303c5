import numpy as np
import pytest
import scipy.ndimage
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from mien.datasets.identification import read_identification_set
from mien.errors import MienError, ModelError
from mien.recognition import FaceIdentifier
from mien.recognition.identifier import _above_chance
from mien.storage import Record, encode

NAMES = np.array(["Zoë", "李", "=1", "007", "d", "e", "f", "g"])
RANDOM = np.random.default_rng(0)
TEXTURES = scipy.ndimage.gaussian_filter(RANDOM.normal(size=(8, 130, 130)), (0, 1.5, 1.5))
TEXTURES = np.clip(128 + 200 * TEXTURES, 0, 255).astype(np.uint8)


def crops(down=0, right=0):
    return TEXTURES[:, 17 - down : 113 - down, 17 - right : 113 - right]


@pytest.fixture(scope="module")
def identifier():
    return FaceIdentifier().fit(crops(), NAMES)


@pytest.mark.parametrize("shift", [(0, 0), (2, -3), (-11, 6), (5, 15)])
def test_one_picture_a_person_finds_them_anywhere_in_a_loose_crop(identifier, shift):
    assert identifier.predict(crops(*shift)).tolist() == NAMES.tolist()


def test_detail_carries_a_face_through_light_that_defeats_the_outline():
    shadows = scipy.ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(96, 96)), 2)
    lit = crops() * np.where(shadows > 0, 1, 0.04)
    with_detail, without = (
        FaceIdentifier(detail_weight=weight).fit(crops(), range(8)).predict_proba(lit).diagonal()
        for weight in (0.1, 0)
    )
    assert with_detail.min() > 0.95
    assert without.min() < 0.9


def test_a_detail_score_counts_only_if_the_other_peoples_are_quiet():
    others = np.linspace(-1, 1, 40)
    quiet, scattered = _above_chance(np.array([[0.1, *0.02 * others], [0.1, *0.09 * others]]))
    assert np.flatnonzero(quiet).tolist() == [0]
    assert not scattered.any()
    assert _above_chance(np.array([[0.2, -0.2]]))[0, 0] > 0


def test_probabilities_follow_the_classes_and_fall_for_a_stranger(identifier):
    known = identifier.predict_proba(crops(1, 1))
    np.testing.assert_allclose(known.sum(axis=1), 1)
    assert identifier.classes_[known.argmax(axis=1)].tolist() == NAMES.tolist()
    assert identifier.predict_proba(crops().swapaxes(1, 2)).max() < known.max(axis=1).min()


def test_pixel_type_and_batch_do_not_matter(identifier):
    expected = identifier.decision_function(crops(2, 2))
    for same in (crops(2, 2) / 255, list(crops(2, 2).astype(np.uint16) * 16)):
        np.testing.assert_allclose(identifier.decision_function(same), expected, atol=0.01)
    np.testing.assert_allclose(
        identifier.decision_function(crops(2, 2)[3:4])[0], expected[3], atol=0.01
    )


def test_two_people_and_a_blank_picture():
    identifier = FaceIdentifier().fit(crops()[:2, :41, :33], [True, False])
    assert identifier.predict(crops(1, 0)[:2, :41, :33]).tolist() == [True, False]
    assert np.isfinite(identifier.predict_proba(np.zeros((1, 41, 33)))).all()


def test_it_is_searched_like_any_classifier():
    X, y = np.concatenate([crops()[:3], crops(3, 3)[:3]]), np.tile(NAMES[:3], 2)
    grid = {"faceidentifier__shrinkage": [0.1, 1]}
    assert GridSearchCV(make_pipeline(FaceIdentifier()), grid, cv=2).fit(X, y).best_score_ == 1


@pytest.mark.parametrize("labels", [NAMES, NAMES.astype(object), np.arange(8) * 10])
def test_saving_keeps_labels_settings_and_scores(labels, tmp_path):
    saved = FaceIdentifier(detail_weight=2).fit(crops(), labels)
    saved.save(tmp_path / "people")
    loaded = FaceIdentifier.load(tmp_path / "people")
    assert loaded.get_params() == saved.get_params()
    assert loaded.predict(crops(1, 2)).tolist() == labels.tolist()
    np.testing.assert_allclose(loaded.class_scores(crops()), saved.class_scores(crops()), atol=1e-3)


def test_other_files_are_refused(identifier, tmp_path):
    path = tmp_path / "model"
    identifier.save(path)
    for content in (path.read_bytes()[:-9], encode({"matcher": Record({"a": np.ones(1)})})):
        path.write_bytes(content)
        with pytest.raises(ModelError, match=r"cut off|holds no FaceIdentifier"):
            FaceIdentifier.load(path)


def test_bad_input_says_what_was_expected(identifier):
    for X, y, message in [
        ([crops()[0], crops()[1, :90]], ["a", "b"], r"one size.*\(90, 96\) and \(96, 96\)"),
        (np.zeros((2, 9, 9, 3)), ["a", "b"], "grey pictures"),
        (crops(), ["a"] * 8, "at least two"),
        (crops(), ["a", "b"], "a label for each of 8"),
    ]:
        with pytest.raises(MienError, match=message):
            FaceIdentifier().fit(X, y)
    with pytest.raises(MienError, match=r"\(96, 96\), as in training, not \(50, 96\)"):
        identifier.predict(crops()[:, :50])
    with pytest.raises(NotFittedError):
        FaceIdentifier().predict(crops())


@pytest.mark.parametrize(
    ("name", "train", "least"),
    [("orl", 5, 0.988), ("orl", 1, 0.82), ("yale", 5, 0.97), ("grimace", 2, 0.99)],
)
def test_accuracy_on_the_databases(data, name, train, least):
    benchmark = read_identification_set(data / name, train, repeats=2)
    X, y = benchmark.crops, benchmark.people
    scores = [
        FaceIdentifier().fit(X[split.train], y[split.train]).score(X[split.test], y[split.test])
        for split in benchmark.protocols[0].splits
    ]
    assert np.mean(scores) >= least


def test_accuracy_in_yale_bs_harshest_light(data):
    benchmark = read_identification_set(data / "yaleb")
    X, y, (split,) = benchmark.crops, benchmark.people, benchmark.protocols[-1].splits
    assert (len(split.train), len(split.test)) == (263, 714)
    identifier = FaceIdentifier().fit(X[split.train], y[split.train])
    assert identifier.score(X[split.test], y[split.test]) > 0.97


def test_people_with_many_pictures_do_not_crowd_out_those_with_one(data):
    benchmark = read_identification_set(data / "orl", 1, repeats=1)
    X, y, (split,) = benchmark.crops, benchmark.people, benchmark.protocols[0].splits
    train, test = np.union1d(split.train, np.flatnonzero(y < 10)), split.test[y[split.test] >= 10]
    assert FaceIdentifier().fit(X[train], y[train]).score(X[test], y[test]) > 0.82
