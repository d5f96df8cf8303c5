"""The user's corrections. Each is one transaction, and one action that can be undone."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from sqlite3 import Connection
from typing import NamedTuple

from mien.errors import MienError
from mien.gallery import browsing, decisions, history, people, records
from mien.gallery.analysis import Searched, Sight
from mien.gallery.filing import in_frame
from mien.gallery.finding import AMONG, listed, read_box, scaled
from mien.gallery.results import Action, Person
from mien.gallery.workplace import Workplace
from mien.images import Picture
from mien.images.boxes import Box, same_face
from mien.images.decoding import is_video

Ids = int | Iterable[int]


class Reply(NamedTuple):
    """Whether some faces are the person or group `name`."""

    name: str
    faces: Sequence[int]
    same: bool


class Corrections:
    """`latest` is the last action that this object has made."""

    def __init__(self, work: Workplace) -> None:
        self._work = work
        self.latest: Action | None = None

    def assign(self, name: str, faces: Ids) -> Person:
        with self._action() as sql:
            ids = decisions.checked_faces(sql, faces)
            name = _assign(sql, name, ids)
            history.describe(sql, f"{_faces(ids)} moved to {name}")
        return self._person(name)

    def reject(self, name: str, faces: Ids) -> Person:
        with self._action() as sql:
            ids = decisions.checked_faces(sql, faces)
            name = _reject(sql, name, ids)
            history.describe(sql, f"{_faces(ids)} refused as {name}")
        return self._person(name)

    def answer(self, replies: Sequence[Reply]) -> None:
        """A group that an earlier reply has put into a person is then that person."""
        with self._action(f"{_counted(len(replies), 'question')} answered") as sql:
            hosts = [people.known(sql, reply.name).faces(sql)[:1] for reply in replies]
            for (name, faces, same), host in zip(replies, hosts, strict=True):
                if not people.meant_by(sql, name):
                    name = browsing.group_of(sql, host[0]) or name
                (_assign if same else _reject)(sql, name, decisions.checked_faces(sql, faces))

    def rename(self, names: Sequence[str], new_name: str, merge: bool) -> Person:
        """Several `names` become one person."""
        with self._action(needs_model=False) as sql:
            old = list(dict.fromkeys(people.known(sql, name) for name in names))
            for who in old:
                new_name = decisions.rename(sql, who, new_name, merge or who != old[0])
            history.describe(sql, f"{_groups([who.name for who in old])} became {new_name}")
        return self._person(new_name)

    def hide_people(self, names: Sequence[str], hidden: bool) -> None:
        """Their later photos follow them, and nothing is asked about them."""
        with self._action(f"{_groups(names)} {'hidden' if hidden else 'shown again'}") as sql:
            ids = [decisions.settled(sql, people.known(sql, name)) for name in names]
            sql.execute(f"UPDATE people SET hidden = ? WHERE id {AMONG}", [hidden, *listed(ids)])

    def hide_faces(self, faces: Ids, hidden: bool) -> None:
        with self._action() as sql:
            ids = decisions.checked_faces(sql, faces)
            if hidden:
                decisions.set_aside(sql, ids)
            else:
                query = f"SELECT id FROM faces WHERE aside AND id {AMONG}"
                decisions.withdraw(sql, [face for (face,) in sql.execute(query, listed(ids))])
            history.describe(sql, f"{_faces(ids)} {'hidden' if hidden else 'shown again'}")

    def mark(self, photo: int, box: Box, name: str) -> int:
        """Add the face that the detector missed at `box`, or name the one that is there."""
        if is_video(path := browsing.file_of(self._work.store, photo)):
            raise MienError("a face cannot be drawn in a video")
        picture = Picture(path)
        with self._work.transaction() as sql:
            frame = records.frame_of(sql, photo)
        box = scaled(box, frame, picture.size)
        (face,) = self._work.engine.detect(picture, boxes=[box])
        if face.problem or not same_face(box, face.box):
            face = replace(face, box=box, problem=face.problem or "badly fitted")
        sight = Sight.of(picture, [face], Searched.NO)
        with self._action() as sql:
            kept = in_frame(sight.faces[0], sight, frame)
            query = "SELECT id, box FROM faces WHERE photo = ? AND box NOT NULL"
            known = sql.execute(query, [photo])
            there = [id for id, text in known if same_face(kept.box or (), read_box(text) or ())]
            number = there[0] if there else records.add_face(sql, photo, kept)
            old, new = browsing.group_of(sql, number), _assign(sql, name, [number])
            change = f", and no longer {old}" if old and old != new else ""
            history.describe(sql, f"1 face marked as {new}{change}")
        return number

    def undo(self, expected: int | None = None) -> Action:
        with self._work.deciding(needs_model=False) as sql:
            return history.undo(sql, expected)

    @contextmanager
    def _action(self, text: str = "", needs_model: bool = True) -> Iterator[Connection]:
        with self._work.deciding(needs_model) as sql, history.recording(sql, text):
            yield sql
            self.latest = history.latest(sql)

    def _person(self, name: str) -> Person:
        with self._work.store.transaction() as sql:
            who = people.meant_by(sql, name)
            return Person(name, len(who.faces(sql)) if who else 0)


def _assign(sql: Connection, name: str, faces: Sequence[int]) -> str:
    who = people.meant_by(sql, name) or people.named_or_new(sql, name)
    decisions.confirm(sql, decisions.settled(sql, who), faces)
    return who.name


def _reject(sql: Connection, name: str, faces: Sequence[int]) -> str:
    who = people.known(sql, name)
    decisions.reject(sql, decisions.settled(sql, who, without=faces), faces)
    return who.name


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _faces(ids: Sequence[int]) -> str:
    return _counted(len(ids), "face")


def _groups(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else _counted(len(names), "group")
