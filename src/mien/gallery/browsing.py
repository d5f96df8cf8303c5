"""What a people browser shows: groups, their photos and single faces, all by id."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import Any, Literal, NamedTuple

from mien.errors import PictureError
from mien.gallery import people
from mien.gallery.analysis import file_digest, is_unchanged, pixel_digest, stamp_of
from mien.gallery.finding import AMONG, Period, is_crop, listed, photos_with, read_box, read_span
from mien.gallery.records import frame_of
from mien.gallery.results import KnownFace
from mien.gallery.store import Store, UnknownPersonError
from mien.images import Picture
from mien.recognition.grouping.names import unnamed

Shelf = Literal["loose", "hidden"]
_SHELVES = {
    "loose": "look IS NULL AND person IS NULL AND NOT aside AND problem NOT NULL",
    "hidden": "look IS NULL AND aside",
}
_TIMES = """SELECT {}, min(json_extract(span, '$[2]')) FROM faces INDEXED BY faces_in_videos
    WHERE span IS NOT NULL AND ({}) GROUP BY 1"""
_TAKEN = "(SELECT max(taken) FROM files WHERE photo = {})"


class Circle(NamedTuple):
    """A person or an unnamed group. `face` is the id of one that stands for it."""

    name: str
    photos: int
    face: int
    named: bool
    hidden: bool


class Appearance(NamedTuple):
    """A photo that was found; for one person's, with their face in it. A video has the `time` at
    which to show it."""

    photo: int
    taken: str | None
    face: int | None
    confirmed: bool
    time: float | None


class OfflineError(UnknownPersonError):
    """The gallery knows the photo, but has no file of it."""

    code = "offline"


def circles(store: Store) -> list[Circle]:
    """The largest first. This reads only indexes, but for each person's first faces."""
    first = "(SELECT id FROM faces WHERE person = people.id {} LIMIT 1)"
    cover = f"coalesce({first.format('AND problem IS NULL')}, {first.format('')})"
    by_look = """SELECT look, count(*) AS size, min(id) AS face FROM faces INDEXED BY faces_by_look
        WHERE look > 0 AND person IS NULL AND guess IS NULL GROUP BY look"""
    with store.transaction() as sql:
        known = _table(sql, f"name, label, {people.FACE_COUNT}, {cover}, hidden", "FROM people")
        looks = _table(sql, "NULL, look, size, face, 0", f"FROM ({by_look})")
    found = [
        Circle(name or unnamed(label), size, face, bool(name), bool(hidden))
        for name, label, size, face, hidden in json.loads(known) + json.loads(looks)
        if face
    ]
    return sorted(found, key=lambda one: (-one.photos, one.face))


def appearances(
    store: Store,
    names: Sequence[str],
    period: Period,
    among: set[int] | None = None,
    shelf: Shelf | None = None,
) -> list[Appearance]:
    """The newest first. As `finding.find`, or the faces that are in no group, on a `shelf`."""
    with store.transaction() as sql:
        if shelf or (len(names) == 1 and among is None):
            condition = _SHELVES[shelf] if shelf else people.known(sql, names[0]).condition
            columns = f"photo, {_TAKEN.format('faces.photo')}, id, person IS NOT NULL"
            text = _table(sql, columns, f"FROM faces WHERE {condition}")
            times = dict(sql.execute(_TIMES.format("id", condition)))
        else:
            condition = people.known(sql, names[0]).condition if names else "true"
            times = dict(sql.execute(_TIMES.format("photo", condition)))
            photos = photos_with(sql, names, among)
            where, values = ("", []) if photos is None else (f"WHERE photo {AMONG}", listed(photos))
            dated = f"SELECT photo, max(taken) AS taken FROM files {where} GROUP BY photo"
            text = _table(sql, "photo, taken, NULL, 0", f"FROM ({dated})", values)
    found = [
        Appearance(photo, taken, face, bool(confirmed), times.get(face or photo))
        for photo, taken, face, confirmed in sorted(json.loads(text))
        if period.holds(taken)
    ]
    return sorted(found, key=lambda one: one.taken or "", reverse=True)


def examples(sql: Connection, name: str, count: int = 2) -> list[int]:
    """A few of a person's faces, the confirmed ones first."""
    if not (who := people.meant_by(sql, name)):
        return []
    condition = f"person = {who.person}" if who.person else who.condition
    query = f"SELECT id FROM faces WHERE {condition} LIMIT {count}"
    return [face for (face,) in sql.execute(query)]


def date_of(sql: Connection, photo: int) -> str | None:
    taken: str | None = sql.execute(f"SELECT {_TAKEN.format('?')}", [photo]).fetchone()[0]
    return taken


def group_of(sql: Connection, face: int) -> str | None:
    query = f"SELECT {people.GROUP} FROM faces {people.WITH_PEOPLE} WHERE faces.id = ?"
    if not (row := sql.execute(query, [face]).fetchone()):
        raise UnknownPersonError("that face is no longer in the gallery")
    return people.group_name(*row)


def crop_of(sql: Connection, face: int) -> bytes:
    if not (row := sql.execute("SELECT jpeg FROM crops WHERE face = ?", [face]).fetchone()):
        raise UnknownPersonError("the gallery has no picture of that face")
    return bytes(row[0])


def faces_in(sql: Connection, photo: int) -> list[KnownFace]:
    """By time and from left to right, without those that were set aside."""
    query = f"""SELECT faces.id, box, {people.GROUP}, person IS NOT NULL, problem, span
        FROM faces {people.WITH_PEOPLE} WHERE photo = ? AND NOT aside"""
    faces = []
    for face, box, name, label, confirmed, problem, span in sql.execute(query, [photo]):
        group, when = people.group_name(name, label), read_span(span)
        faces.append(KnownFace(face, read_box(box), group, bool(confirmed), problem, when))
    return sorted(faces, key=lambda face: (face.span or (), face.box or ()))


def file_of(store: Store, photo: int) -> str:
    """The largest copy that is at hand, and still the picture that was scanned."""
    query = """SELECT path, stamp, files.digest, photos.digest FROM files JOIN photos ON id = photo
        WHERE photo = ? ORDER BY files.width DESC, path"""
    with store.transaction() as sql:
        frame_of(sql, photo)  # refuses a photo that is gone
        files = [row for row in sql.execute(query, [photo]) if not is_crop(row[0])]
    present = [(os.fsdecode(path), *rest) for path, *rest in files if os.path.isfile(path)]
    for path, stamp, content, pixels in present:
        with suppress(PictureError):
            if (
                is_unchanged(stamp, stamp_of(path))
                or content == file_digest(path)
                or pixels == pixel_digest(Picture(path))
            ):
                return path
    if present:
        raise OfflineError("the photo's file has changed since it was scanned; scan again")
    if files:
        raise OfflineError("the photo's file is missing; is its drive plugged in?")
    raise OfflineError("the gallery has this face, but no file of its photo")


def _table(sql: Connection, columns: str, rest: str, values: Sequence[Any] = ()) -> str:
    """Rows as one JSON text: between single rows, a thread has to queue for the GIL again."""
    query = f"SELECT json_group_array(json_array({columns})) {rest}"
    return str(sql.execute(query, values).fetchone()[0])
