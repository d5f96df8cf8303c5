"""What the sorting learns, on made-up faces."""

from dataclasses import replace

import numpy as np
import pytest

from mien.gallery import records
from mien.gallery.analysis import FileFacts, Searched, Sight
from mien.learning.embedding import unit


@pytest.fixture
def add(gallery, made_up):
    """Adds a photo of faces, each a sum of made-up people with weights, and returns their ids."""
    rng = np.random.default_rng(1)

    def face(weights):
        template = made_up(0)
        parts = (
            weight * unit(np.random.default_rng(n).normal(size=128))
            for n, weight in weights.items()
        )
        vector = unit(unit(sum(parts)) + 0.55 * unit(rng.normal(size=128)))
        return records.KeptFace(
            replace(template, vector=vector.astype(np.float16)), None, (0, 0, 9, 9)
        )

    def photo(*faces):
        work, sight = gallery.workplace, Sight(rng.bytes(32), (), (99, 99), None, Searched.WHOLE)
        with work.deciding() as sql:
            number = work.filer.store_photo(
                sql, sight, FileFacts(rng.bytes(8).hex().encode()), None
            )
            return [
                records.add_face(sql, number, face(one if isinstance(one, dict) else {one: 1}))
                for one in faces
            ]

    return photo


def ids(gallery, name):
    return {photo.id for photo in gallery.photos(name)}


def test_guesses_do_not_lead_a_name_along_a_chain_to_a_stranger(gallery, add):
    gallery.assign("Ada", add(1))
    chain = [
        add({1: np.cos(angle), 2: np.sin(angle)})[0]
        for angle in np.linspace(0, np.pi / 2, 12).repeat(3)
    ]
    strangers = [add(2)[0] for _ in range(40)]
    assert set(chain[:12]) <= ids(gallery, "Ada")
    assert len(ids(gallery, "Ada") & set(strangers)) <= 2


def test_a_person_is_followed_through_each_of_their_looks(gallery, add):
    child, grown, other = ([add(n)[0] for _ in range(4)] for n in (1, 2, 3))
    gallery.assign("Ada", [child[0], grown[0]])
    assert ids(gallery, "Ada") | {0} == {0, *child, *grown}
    assert {*add(1), *add(2)} < ids(gallery, "Ada")
    assert ids(gallery, gallery.unnamed()[0].name) == set(other)


def test_two_names_in_one_look_part_it_by_likeness(gallery, add):
    ada, bea = ([add({1: 1, n: 0.7})[0] for _ in range(6)] for n in (2, 3))
    assert len(gallery.unnamed()) == 1
    gallery.assign("Ada", ada[0])
    gallery.assign("Bea", bea[0])
    assert (ids(gallery, "Ada"), ids(gallery, "Bea")) == (set(ada), set(bea))


def test_relatives_who_share_photos_teach_how_alike_the_family_is(gallery, add):
    def relative(number):
        return {1: 1, number: 0.9}

    for number in range(10, 40):
        add(relative(number), relative(number + 100), relative(number + 200))
    ada, cousin = ([add(relative(n))[0] for _ in range(4)] for n in (2, 3))
    gallery.assign("Ada", ada[0])
    assert ids(gallery, "Ada") == set(ada)
    assert ids(gallery, gallery.unnamed()[0].name) == set(cousin)


def test_a_name_is_guessed_once_in_a_photo(gallery, add):
    gallery.assign("Ada", add(1))
    assert len(set(add(1, 1)) & ids(gallery, "Ada")) == 1


def test_a_likely_merge_is_asked_until_it_is_answered(gallery, add):
    for stranger in range(100, 130):
        add(stranger)
    gallery.assign("Ada", [add(1)[0] for _ in range(8)])
    for weight in np.linspace(0.4, 0.6, 10):
        for _ in range(3):
            add({1: weight, int(1000 * weight): (1 - weight**2) ** 0.5})
    first, second, *_ = asked = gallery.questions()
    assert (first.name, second.name) == ("Ada", "Ada")
    assert first.probability >= asked[-1].probability
    gallery.assign(first.name, first.faces)
    gallery.reject(second.name, second.faces)
    assert not {first.faces, second.faces} & {
        one.faces for one in gallery.questions() if one.name == "Ada"
    }


def test_unnamed_groups_can_be_joined_and_parted_for_good(gallery, add):
    a, b = ([add(n)[0] for _ in range(3)] for n in (1, 2))
    one, other = (group.name for group in gallery.unnamed())
    gallery.rename(other, one, merge=True)
    gallery.reject(one, a[0])
    new = add(2)
    assert ids(gallery, one) == {*a[1:], *b, *new}
