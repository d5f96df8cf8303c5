"""Undoing any run of corrections gives back each earlier state of the user's decisions."""

import random

import pytest

import mien
from mien.gallery.correcting import Corrections


def decisions(gallery):
    queries = (
        """SELECT faces.id, name, label, hidden, aside FROM faces
            LEFT JOIN people ON people.id = person""",
        "SELECT face, name, label FROM rejections JOIN people ON people.id = person",
        "SELECT name FROM people WHERE name NOT NULL",
    )
    with gallery.workplace.transaction() as sql:
        return [set(sql.execute(query)) for query in queries]


@pytest.mark.parametrize("seed", range(10))
def test_every_correction_can_be_undone_also_after_a_restart(tmp_path, album, seed):
    rng, states = random.Random(seed), []
    with mien.Gallery(tmp_path / "g.db") as gallery:
        ids = [face.id for photo in gallery.scan(album) for face in photo.faces]
        user = Corrections(gallery.workplace)
        for _ in range(25):
            groups = [one.name for one in gallery.people() + gallery.unnamed()]
            group, faces = rng.choice(groups or [None]), rng.sample(ids, rng.randint(1, 3))
            correct, *arguments = rng.choice(
                [
                    (user.assign, rng.choice("ABC"), faces),
                    (user.hide_faces, faces, rng.random() < 0.5),
                    (user.reject, group, faces),
                    (user.rename, [group], rng.choice("ABC"), True),
                    (user.hide_people, [group], rng.random() < 0.5),
                ][: 5 if group else 2]
            )
            states.append(decisions(gallery))
            correct(*arguments)
    with mien.Gallery(tmp_path / "g.db") as gallery:
        for state in reversed(states):
            gallery.undo()
            assert decisions(gallery) == state
        assert not gallery.check().damage
        with pytest.raises(mien.MienError, match="nothing to undo"):
            gallery.undo()


def test_undoing_a_merge_parts_the_guesses_too(gallery, album):
    gallery.scan(album)
    gallery.assign("Eileen", gallery.photos("unnamed-001")[0].id)
    before = gallery.people(), gallery.unnamed()
    gallery.rename("unnamed-002", "Eileen", merge=True)
    gallery.undo()
    assert (gallery.people(), gallery.unnamed()) == before


def test_an_erased_name_does_not_live_on_in_the_history(gallery, album, tmp_path):
    gallery.scan(album)
    gallery.rename("unnamed-001", "Eileen Collins")
    gallery.remove("Eileen Collins")
    assert b"Eileen" not in (tmp_path / "people.db").read_bytes()
