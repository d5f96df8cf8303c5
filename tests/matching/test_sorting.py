from dataclasses import replace

import numpy as np
import pytest

import mien
from mien.recognition.grouping.names import OTHERS, is_unnamed


def numbers(grouping):
    return [[face.photo for face in group.faces] for group in grouping.groups]


def test_people_are_found_without_their_number_and_come_largest_first(person):
    grouping = mien.group(person(1, count=2) + person(2) + person(3, count=40))
    assert numbers(grouping) == [list(range(3, 43)), [0, 1], [2]]
    assert [group.name for group in grouping.groups] == [f"unnamed-00{n}" for n in (1, 2, 3)]


def test_two_faces_of_one_photo_are_never_one_group(person):
    twins = person(1, count=2)
    grouping = mien.group([twins, *person(1, count=6), [twins[0]] * 2])
    assert all(len({face.group for face in p.faces}) == len(p.faces) for p in grouping.photos)


@pytest.mark.parametrize("count", [2, 5, 30])
def test_a_face_like_two_people_does_not_chain_them(person, count):
    a, b, (bridge,) = person(1, count=count), person(2, count=count), person(1, 2)
    assert mien.verify(a[0], bridge)
    assert mien.verify(b[0], bridge)
    groups = [photo.faces[0].group for photo in mien.group([*a, *b, bridge]).photos]
    assert len(set(groups[:count])) == len(set(groups[count:-1])) == 1
    assert groups[0] != groups[count]


def test_bursts_of_near_copies_still_join(person):
    assert len(mien.group([one for one in person(1, count=4) for _ in range(30)]).groups) == 1


def test_a_face_that_cannot_be_judged_is_in_no_group(person):
    (face,) = mien.group(person(1, count=3) + person(1, size=12)).photos[3].faces
    assert (face.group, face.problem) == (None, "too small")


def test_pictures_of_every_kind_are_grouped_and_bad_ones_reported(photos, hopper):
    (photos / "broken.jpg").write_text("no")
    grouping = mien.group([photos, np.asarray(hopper), (photos / "hopper.jpg").read_bytes()])
    assert numbers(grouping) == [[4, 5, 6], [2, 3]]
    broken, coffee, collins, *_ = grouping.photos
    assert "not a picture" in broken.error
    assert (coffee.faces, coffee.error) == ((), None)
    assert collins.faces[0].path == str(photos / "collins.jpg")
    assert mien.group(photos).photos[2].faces[0].box == collins.faces[0].box


def test_wrong_calls_are_refused(person, hopper):
    assert mien.group([]).groups == ()
    with pytest.raises(mien.ModelError):
        mien.group([replace(person(1)[0], model="00" * 8)])
    for one in (hopper, np.asarray(hopper), b"bytes"):
        with pytest.raises(mien.MienError, match="needs a list"):
            mien.group(one)


def test_only_groups_own_folder_names_are_unnamed():
    assert all(map(is_unnamed, ["unnamed-001", "unnamed-12345", OTHERS]))
    assert not any(map(is_unnamed, ["Ada", "unnamed-001 Ada", "unnamed", "001"]))
