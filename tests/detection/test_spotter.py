import io
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.data import chelsea, coffee

import mien
from mien.datasets.landmarks import read_marked
from mien.datasets.people import read_cfp
from mien.detection import scanner
from mien.detection.spots import Spot, distinct
from mien.images import Picture, find_pictures
from mien.pipeline.stages import load_model


@pytest.fixture(scope="module")
def head(collins):
    """Her face's box takes half of it."""
    return collins.crop((132, 28, 316, 212))


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


@given(
    st.lists(
        st.tuples(*[st.floats(-300, 300)] * 2, st.floats(1, 400), st.floats(0, 9)), max_size=40
    )
)
def test_the_grid_drops_the_spots_that_comparing_every_pair_drops(rows):
    spots, kept = [Spot(complex(x, y), size, score) for x, y, size, score in rows], []
    for spot in sorted(spots, key=lambda spot: -spot.score):
        if all(
            abs(spot.centre - other.centre)
            >= other.size * (0.42 if 4 * spot.size > other.size else 0.7)
            for other in kept
        ):
            kept.append(spot)
    assert distinct(spots) == kept


def test_a_scan_in_bands_equals_a_scan_of_the_whole(collins, monkeypatch):
    first, picture = load_model().detector.spotter.scanner, Picture(collins)
    whole = first.spots(picture, 1, -4)
    monkeypatch.setattr(scanner, "_BAND", 1)
    assert len(whole) > 5
    np.testing.assert_allclose(first.spots(picture, 1, -4), whole, atol=1e-3)


@pytest.mark.parametrize("model", ["default", "classic"])
@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_scan_that_lies_sideways_gives_the_same_face_in_its_own_coordinates(
    hopper, model, quarters
):
    engine, turned = mien.Engine(model), np.rot90(np.asarray(hopper), quarters)
    (upright,), (face,) = engine.detect(hopper), engine.detect(turned)
    middles = [complex(w - 1, h - 1) / 2 for w, h in (hopper.size, turned.shape[1::-1])]
    expected = (upright.landmarks @ (1, 1j) - middles[0]) * (-1j) ** quarters + middles[1]
    assert abs(face.landmarks @ (1, 1j) - expected).mean() < 0.015 * upright.box[2]
    assert engine.verify(upright, face)
    assert engine.verify(upright, engine.embed(turned, boxes=[face.box]))


@pytest.mark.parametrize("angle", [45, 110, -135, 180])
def test_a_cropped_face_may_have_any_tilt(head, angle):
    assert mien.verify(head, head.rotate(angle, Image.Resampling.BICUBIC), cropped=True)


def test_upright_and_lying_faces_are_found_in_one_photo(head):
    sheet = np.hstack([np.rot90(np.asarray(head), quarters) for quarters in range(4)])
    assert [face.problem for face in mien.detect(sheet)] == [None] * 4


@pytest.mark.parametrize("size", [45, 90])
def test_small_faces_behind_a_big_portrait_are_found_and_do_not_stop_its_enrolment(
    head, hopper, size
):
    scene = Image.fromarray(coffee()).resize((4000, 3000))
    scene.paste(hopper.resize((2048, 2400)), (1000, 600))
    for n in range(5):
        scene.paste(head.resize((2 * size, 2 * size)), (200 + 777 * n, 100 + 51 * n))
    photo = jpeg(scene)
    faces = mien.detect(photo)
    assert len(faces) == 6
    assert mien.embed(photo) == faces[0].template
    with mien.Gallery(":memory:") as gallery:
        gallery.enroll("Grace", [photo])
        assert [face.name for face in gallery.identify(photo)] == ["Grace", *[None] * 5]


def test_a_face_of_24_pixels_is_reported(head):
    scene = Image.fromarray(coffee())
    scene.paste(head.resize((46, 46)), (301, 77))
    (face,) = mien.detect(scene)
    assert face.box == pytest.approx((312, 88, 23, 23), abs=4)


def test_a_cat_is_no_face():
    assert mien.detect(chelsea()) == []


def test_profiles_are_reported_with_their_problem_and_strangers_do_not_match(data):
    photos = read_cfp(data / "cfp", "profile").reserved().photos
    found = [(one.person, faces[0]) for one in photos if (faces := mien.detect(one.path))]
    assert len(found) >= 0.88 * len(photos)
    assert sum(bool(face.problem) for _, face in found) > len(found) / 2
    same = [bool(mien.verify(a, b)) for (p, a), (q, b) in combinations(found, 2) if p != q]
    assert np.mean(same) <= 0.001


def test_hard_faces_and_tight_crops_are_found(data):
    engine, found = mien.Engine(), []
    for face in read_marked(data / "300w" / "test-challenging"):
        errors = [
            np.linalg.norm(f.landmarks - face.points, axis=1).mean()
            for f in engine.locate(face.path)
        ]
        found.append(
            min(errors, default=1e9) < 0.2 * np.linalg.norm(face.points[36] - face.points[45])
        )
    assert np.mean(found) >= 0.92
    assert all(len(engine.locate(path)) == 1 for path in find_pictures([data / "orl"]))
