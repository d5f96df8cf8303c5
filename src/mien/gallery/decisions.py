"""What the user says of faces. They are then unsorted, and `sorting` draws the consequences."""

import json
import operator
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from mien.errors import MienError
from mien.gallery import history, people
from mien.gallery.finding import AMONG, listed, read_box
from mien.gallery.people import Who
from mien.gallery.store import UnknownPersonError
from mien.images.boxes import same_face
from mien.recognition.grouping.names import is_unnamed


class NameTakenError(MienError):
    """Two people are joined only if the user asks for it."""

    code = "name_taken"


def checked_faces(sql: Connection, faces: int | Iterable[int]) -> list[int]:
    try:
        ids = [operator.index(one) for one in (faces if isinstance(faces, Iterable) else [faces])]
    except TypeError:
        raise MienError("a face is given by its id, which is a whole number") from None
    found = {face for (face,) in sql.execute(f"SELECT id FROM faces WHERE id {AMONG}", listed(ids))}
    if missing := [face for face in ids if face not in found]:
        raise UnknownPersonError(f"the gallery has no face {missing[0]}")
    if not ids:
        raise MienError("no faces were given")
    return ids


def confirm(
    sql: Connection, person: int, faces: Sequence[int], source: bytes | None = None
) -> None:
    """`source` is the file or folder through which the user said so, and can take it back."""
    _update(sql, faces, "person = ?, source = ?, guess = NULL, aside = 0", person, source)
    sql.execute(
        f"DELETE FROM rejections WHERE person = ? AND face {AMONG}", [person, *listed(faces)]
    )


def withdraw(sql: Connection, faces: Sequence[int]) -> None:
    """The faces are undecided again."""
    _update(sql, faces, "person = NULL, source = NULL, guess = NULL, aside = 0")


def reject(sql: Connection, person: int, faces: Sequence[int]) -> None:
    sql.executemany("INSERT OR IGNORE INTO rejections VALUES (?, ?)", [(f, person) for f in faces])
    _update(sql, faces, "person = nullif(person, ?), guess = nullif(guess, ?)", person, person)


def is_rejected(sql: Connection, face: int, person: int | None) -> bool:
    query = "SELECT 1 FROM rejections WHERE face = ? AND person = ?"
    return bool(sql.execute(query, (face, person)).fetchone())


def take_back(sql: Connection, faces: Sequence[int]) -> None:
    """Undo enrolling: a scanned photo keeps the face, and any other loses it."""
    query = f"""SELECT faces.id FROM faces JOIN photos ON photos.id = photo
        WHERE NOT searched AND faces.id {AMONG}"""
    enrolled = [face for (face,) in sql.execute(query, listed(faces))]
    _unsettle_looks(sql, enrolled)
    withdraw(sql, faces)
    sql.execute(f"DELETE FROM faces WHERE id {AMONG}", listed(enrolled))


def set_aside(sql: Connection, faces: Sequence[int]) -> None:
    """The faces are in no group, until they are assigned."""
    _unsettle_looks(sql, faces)
    _update(sql, faces, "person = NULL, source = NULL, guess = NULL, look = NULL, aside = 1")


def settled(sql: Connection, who: Who, without: Sequence[int] = ()) -> int:
    """The person that `who` is. A look becomes one, whose label it hands on: all but the faces
    `without` are then confirmed to belong together."""
    if who.person:
        return who.person
    person = nameless(sql, who.look)
    confirm(sql, person, sorted(set(who.faces(sql)) - set(without)))
    sql.execute("UPDATE faces SET look = ? WHERE look = ?", (people.new_labels(sql)[0], who.look))
    return person


def nameless(sql: Connection, label: int | None = None) -> int:
    added = sql.execute(
        "INSERT INTO people (label) VALUES (?)", [label or people.new_labels(sql)[0]]
    )
    return added.lastrowid or 0


def rename(sql: Connection, who: Who, new_name: str, may_merge: bool) -> str:
    """Returns the name as the gallery spells it."""
    is_label = is_unnamed(people.checked_name(new_name).lower())
    other = (people.meant_by if is_label else people.person_named)(sql, new_name)
    if not other:
        people.new_name(new_name)
    if other == who and is_label:
        return who.name
    if other and other != who and not may_merge and other.faces(sql):
        raise NameTakenError(f'"{other.name}" is taken; merging would join the two people')
    person = settled(sql, who)
    if who.person and is_unnamed(who.name):
        confirm(sql, person, Who(who.name, person).faces(sql))
    if other and other != who:
        merge(sql, person, settled(sql, other), is_unnamed(who.name))
        return other.name
    people.set_name(sql, person, new_name)
    return people.checked_name(new_name)


def merge(sql: Connection, old: int, new: int, is_group: bool) -> None:
    """Give `old`'s faces to `new`. Of a face that was filed under both names, one row is kept."""
    query = """SELECT a.id, a.box, b.box, a.template = b.template FROM faces a
        JOIN faces b USING (photo) WHERE a.person = ? AND b.person = ? AND a.span IS b.span"""
    twice = [
        face
        for face, box, other, is_equal in sql.execute(query, (old, new))
        if is_equal or (box and other and same_face(read_box(box) or (), read_box(other) or ()))
    ]
    sql.execute(f"DELETE FROM faces WHERE id {AMONG}", listed(twice))
    # "Not the one" is moot for a face that is confirmed as the other, unless that was a whole
    # group.
    moot = """DELETE FROM rejections WHERE person = ? AND face IN (SELECT id FROM faces
        WHERE person = ?)"""
    sql.executemany(moot, [(old, new)] if is_group else [(old, new), (new, old)])
    sql.execute("UPDATE faces SET person = ?, unsorted = 1 WHERE person = ?", (new, old))
    query = "INSERT OR IGNORE INTO rejections SELECT face, ? FROM rejections WHERE person = ?"
    sql.execute(query, (new, old))
    sql.execute("UPDATE faces SET guess = ? WHERE guess = ?", (new, old))
    query = "SELECT face FROM rejections WHERE person = ?"
    reject(sql, new, [face for (face,) in sql.execute(query, [new]).fetchall()])
    sql.execute("DELETE FROM people WHERE id = ?", [old])


def erase(sql: Connection, faces: Sequence[int]) -> None:
    """Delete faces, with all that was kept only for them. A scanned photo keeps their places, so
    that no scan brings them back."""
    _unsettle_looks(sql, faces)
    rows = sql.execute(
        f"SELECT photo, person, box, span FROM faces WHERE id {AMONG}", listed(faces)
    ).fetchall()
    sql.execute(f"DELETE FROM faces WHERE id {AMONG}", listed(faces))
    photos = listed({row[0] for row in rows})
    bare = f"id {AMONG} AND NOT EXISTS (SELECT 1 FROM faces WHERE photo = photos.id)"
    sql.execute(f"DELETE FROM photos WHERE NOT searched AND {bare}", photos)
    sql.execute(f"UPDATE photos SET thumb = NULL WHERE {bare}", photos)
    query = """UPDATE photos SET erased = json_insert(ifnull(erased, '[]'), '$[#]', json(?))
        WHERE id = ?"""
    places = (
        ([*json.loads(box), *json.loads(span or "[]")], photo)
        for photo, _, box, span in rows
        if box
    )
    sql.executemany(query, [(json.dumps(place), photo) for place, photo in places])
    gone = f"id {AMONG} AND NOT EXISTS (SELECT 1 FROM faces WHERE person = people.id)"
    sql.execute(f"DELETE FROM people WHERE {gone}", listed({row[1] for row in rows if row[1]}))
    history.forget(sql)
    sql.execute("UPDATE gallery SET unswept = unswept + 1")


def _unsettle_looks(sql: Connection, leaving: Sequence[int]) -> None:
    """What was guessed from these faces is in doubt."""
    looks = f"SELECT look FROM faces WHERE person IS NOT NULL AND id {AMONG}"
    sql.execute(f"UPDATE faces SET unsorted = 1 WHERE look IN ({looks})", listed(leaving))


def _update(sql: Connection, faces: Sequence[int], changes: str, *values: object) -> None:
    sql.execute(
        f"UPDATE faces SET {changes}, unsorted = 1 WHERE id {AMONG}", [*values, *listed(faces)]
    )
