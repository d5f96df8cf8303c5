"""Seeded random sequences of scans, edits, moves, decisions and kills: no decision is ever lost."""

import random
import shutil
from contextlib import contextmanager, suppress

import pytest
from PIL import ImageEnhance

import mien
from mien.gallery import scanning
from mien.gallery.store import Store


class KilledError(BaseException):
    pass


class Household:
    """The simple model: which picture each file holds, and what was said of each picture's face."""

    def __init__(self, folder, portrait, rng):
        self.folder, self.portrait, self.rng = folder, portrait, rng
        self.gallery, self.fresh = (
            mien.Gallery(folder / "people.db"),
            [f"{p}{n}" for p in "ch" for n in range(-6, 7)],
        )
        self.files, self.ids, self.names, self.refused = {}, {}, {}, set()

    def path(self):
        (place := self.folder / "photos" / self.rng.choice("abc")).mkdir(
            parents=True, exist_ok=True
        )
        return place / f"{self.rng.getrandbits(32)}.jpg"

    def some(self):
        return self.rng.choice(sorted(self.files))

    def add(self):
        if self.fresh:
            self.files[path := self.path()] = self.fresh.pop(self.rng.randrange(len(self.fresh)))
            self.portrait(self.files[path]).save(path, quality=92)

    def move(self):
        old = self.some()
        self.files[old.rename(self.path())] = self.files.pop(old)

    def copy(self):
        old = self.some()
        self.files[shutil.copy(old, self.path())] = self.files[old]

    def edit(self):
        image, size = self.portrait(self.files[path := self.some()]), self.rng.uniform(0.8, 1.5)
        image = image.resize((round(image.width * size), round(image.height * size)))
        ImageEnhance.Brightness(image).enhance(self.rng.uniform(0.9, 1.05)).save(path, quality=90)

    def delete(self):
        if len(self.files) > 2:
            (path := self.some()).unlink()
            del self.files[path]

    def scan(self):
        for photo in self.gallery.scan(self.some().parent):
            picture, (face,) = self.files[type(self.folder)(photo.path)], photo.faces
            assert self.ids.setdefault(picture, face.id) == face.id

    def assign(self):
        if self.ids:
            face, name = self.rng.choice(sorted(self.ids.values())), self.rng.choice("ABC")
            self.gallery.assign(name, face)
            self.names[face] = name
            self.refused.discard((face, name))

    def reject(self):
        if self.names:
            face, name = (
                self.rng.choice(sorted(self.ids.values())),
                self.rng.choice(sorted(self.names.values())),
            )
            self.gallery.reject(name, face)
            self.refused.add((face, name))
            self.names = {
                one: given for one, given in self.names.items() if (one, given) != (face, name)
            }

    def kill(self):
        """A scan dies within one of its transactions."""
        left, transaction = iter(range(self.rng.randrange(8))), Store.transaction

        @contextmanager
        def dying(store, write=False):
            with transaction(store, write) as sql:
                yield sql
                if next(left, None) is None:
                    raise KilledError

        with pytest.MonkeyPatch.context() as patch, suppress(KilledError):
            patch.setattr(Store, "transaction", dying)
            patch.setattr(scanning, "_SAVED_EVERY", 0)
            self.gallery.scan(self.folder / "photos")
        self.gallery.close()
        self.gallery = mien.Gallery(self.folder / "people.db")

    def check(self):
        held = [
            (one, person.name)
            for person in self.gallery.people()
            for one in self.gallery.photos(person.name)
        ]
        assert {one.id: name for one, name in held if one.confirmed} == self.names
        assert not {(one.id, name) for one, name in held} & self.refused
        assert {name for _, name in held} == set(self.names.values())


@pytest.mark.parametrize("seed", range(8))
def test_no_decision_is_ever_lost(tmp_path, portrait, seed):
    home = Household(tmp_path, portrait, rng := random.Random(seed))
    steps = ["add", "move", "copy", "edit", "delete", "kill", *["scan", "assign", "reject"] * 2]
    for step in ["add"] * 4 + rng.choices(steps, k=80):
        getattr(home, step)()
        home.check()
    home.gallery.scan(tmp_path / "photos")
    for name in set(home.names.values()):
        theirs = {
            path
            for path, picture in home.files.items()
            if home.names.get(home.ids.get(picture)) == name
        }
        assert set(map(str, theirs)) <= {photo.path for photo in home.gallery.find(name)}
    assert not home.gallery.check().damage
    home.gallery.close()
