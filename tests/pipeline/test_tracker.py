import json
from itertools import count

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import mien
from mien.matching.naming import UNLIKE, Candidate, Identification


@pytest.fixture
def gallery(collins):
    with mien.Gallery(":memory:") as opened:
        opened.enroll("Eileen", collins)
        yield opened


def run(gallery, frames, **options):
    tracker = mien.Tracker(gallery)
    return [tracker.update(frame, n / 25, **options) for n, frame in enumerate(frames)]


def labels(results):
    return [[(face.id, face.name) for face in faces] for faces in results]


def test_a_moving_face_keeps_its_id_its_name_and_its_box(gallery, stage):
    frames = [stage(("c", 20 + 5 * n)) for n in range(50)]
    results = run(gallery, [frame[..., ::-1] for frame in frames], bgr=True)
    assert labels(results) == [[(1, "Eileen")]] * 50
    assert results[33][0].box == pytest.approx(mien.detect(frames[33])[0].box, abs=4)
    assert json.loads(json.dumps(results[0][0].to_json()))["id"] == 1


@pytest.mark.parametrize("blur", [(3, 3, 0), (6, 6, 0), (0, 5, 0)])
def test_the_name_lasts_through_a_blur(gallery, stage, blur):
    frames = [stage(("c", 20 + 2 * n)) for n in range(45)]
    frames[10:28] = [gaussian_filter(frame, blur) for frame in frames[10:28]]
    assert labels(run(gallery, frames)) == [[(1, "Eileen")]] * 45


@pytest.mark.parametrize("blur", [0, 4])
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_new_face_in_the_same_place_never_gets_the_name(gallery, stage, is_cut, blur):
    other = gaussian_filter(stage(("h", 100)), (blur, blur, 0)).copy()
    if is_cut:
        other[:, 240:] = 255 - other[:, 240:]
    results = run(gallery, [stage(("c", 100))] * 8 + [other] * 20 + [stage(("c", 100))] * 3)
    assert not any(face.name for faces in results[8:28] for face in faces)
    assert blur or {face.id for faces in results[8:28] for face in faces} == {2}
    assert [face.name for face in results[28]] == ["Eileen"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("speed", [2, 7])
def test_names_and_ids_stay_with_their_faces_in_a_crossing(gallery, stage, order, speed):
    places = range(20, 320, speed)
    results = run(gallery, [stage(*[("c", x), ("h", 340 - x)][::order]) for x in places])
    for x, faces in zip(places, results, strict=True):
        for face in faces:
            from_hers, from_other = (abs(face.box[0] - left - 30) for left in (x, 340 - x))
            is_hidden = order > 0 and abs(340 - 2 * x) < 25
            assert not face.name or (from_hers <= from_other + 5 and not is_hidden), x
    first, last = (sorted(labels([faces])[0]) for faces in (results[0], results[-1]))
    assert first == last and {name for _, name in last} == {"Eileen", None}


def test_a_dissolve_ends_with_another_track(gallery, stage):
    old, new = stage(("c", 100)), stage(("h", 100))
    shares = np.r_[np.zeros(10), np.linspace(0, 1, 40), np.ones(25)]
    results = run(gallery, [(old + share * (new - old.astype(float))) for share in shares])
    ((last, name),) = labels(results)[-1]
    assert last != 1 and name is None


def test_no_name_crosses_a_dissolve_in_a_file(data, film, tmp_path):
    """Web photos whose faces lie in one place, which the pixels lead smoothly between."""
    names = "Tony_Blair_0094", "Gerhard_Schroeder_0055", "Gerhard_Schroeder_0045", "Tom_Ridge_0022"
    old, *others = (np.asarray(Image.open(data / "lfw" / n[:-5] / f"{n}.jpg")) for n in names)
    shares = np.r_[np.zeros(20), np.linspace(0, 1, 6), np.ones(25)]
    for new in others:
        frames = [(old + share * (new - old.astype(float))).astype(np.uint8) for share in shares]
        tracks = [one for one in mien.detect(film(tmp_path / "a.mp4", frames)) if one.box[2] > 70]
        assert tracks[0].end < 2.6 and tracks[-1].end > 5
        assert not mien.verify(tracks[0], new) and not mien.verify(tracks[-1], old)


def test_faces_come_and_go_and_the_gallery_may_change_meanwhile(gallery, stage, hopper):
    tracker, clock = mien.Tracker(gallery), count(0, 0.1)

    def names(*cast):
        faces = [tracker.update(stage(*cast), next(clock)) for _ in range(7)][-1]
        return {face.name for face in faces}

    assert names() == set()
    assert names(("h", 20)) == {None}
    gallery.enroll("Grace", hopper)
    assert names(("h", 20), ("c", 300)) == {"Grace", "Eileen"}
    gallery.remove("Eileen")
    assert names(("h", 20), ("c", 300)) == {"Grace", None}
    assert names() == set()


def test_a_score_that_one_photo_would_pass_with_does_not_name_a_track(gallery, stage):
    class Borderline:
        engine, score = gallery.engine, 0.31

        def identify(self, faces, fmr=None):
            name, reason = ("Ada", None) if self.score > 0.3 else (None, UNLIKE)
            best = (Candidate("Ada", self.score),)
            return [Identification(None, name, self.score, 0.3, best, reason) for _ in faces]

    tracker, names = mien.Tracker(judge := Borderline()), []
    for time, judge.score in enumerate([0.31, 0.4, 0.29, 0.1, 0.31]):
        names += [face.name for face in tracker.update(stage(("c", 100)), time)]
    assert names == [None, "Ada", "Ada", None, None]


def test_another_size_or_an_earlier_time_begins_anew(stage):
    tracker, frame = mien.Tracker(), stage(("c", 100))
    given = (frame, 5), (frame, 5.1), (frame, 0), (frame[:, :400], 0.1)
    assert [tracker.update(*one)[0].id for one in given] == [1, 1, 2, 3]


def test_wrong_calls_name_their_cause(gallery, stage):
    with pytest.raises(mien.MienError, match="open gallery"):
        mien.Tracker("people.db")
    with pytest.raises(mien.MienError, match="seconds"):
        mien.Tracker(gallery).update(stage(), float("nan"))
    with pytest.raises(mien.PictureError, match="NoneType"):
        mien.Tracker(gallery).update(None)
