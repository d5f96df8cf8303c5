"""Putting what was seen of a picture into the gallery, as the photo and faces that it already has.

A *photo* is one picture in all its copies: moved, tagged, resized or retouched. Its faces' boxes
are in the pixels of the first copy.
"""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from mien.gallery import records
from mien.gallery.analysis import FileFacts, Sight
from mien.gallery.finding import read_box, read_span, scaled
from mien.gallery.records import KeptFace
from mien.images.boxes import Span, same_face
from mien.images.fingerprint import thumb_hash, thumb_likeness
from mien.landmarks.scheme import ENOUGH_PIXELS

# Chosen on altered copies of LFW's and CFP's photos, against the frames of faces94's videos.
_NEAR_HASH = 12  # bits in which a copy's hash may differ
_TRIED = 12  # the most photos with such a hash that are compared
_COPY = 0.993  # the likeness of a copy's thumb, beside the original
_MOVED = 0.97  # in place of a missing original
_RETOUCHED = 0.7  # under the original's name
_SAME_FACE = 0.75  # the cosine of one face in two copies

_IS_BARE = "SELECT 1 FROM photos WHERE id = ? AND thumb IS NULL AND erased NOT NULL"


class Placed(NamedTuple):
    """The photo that a sight is of, and for each of its faces the stored one, where there is
    any."""

    photo: int | None
    faces: list[int | None]


@dataclass(frozen=True)
class _Photo:
    id: int
    size: tuple[Any, Any]
    thumb: bytes | None
    searched: int
    faces: dict[int, KeptFace]
    erased: list[list[float]]  # the boxes of faces that the user has removed, with their spans

    @classmethod
    def of(cls, sql: Connection, photo: int) -> _Photo | None:
        query = "SELECT width, height, thumb, searched, erased FROM photos WHERE id = ?"
        if not (row := sql.execute(query, [photo]).fetchone()):
            return None
        query = "SELECT id, template, problem, box, span FROM faces WHERE photo = ?"
        faces = {
            face: KeptFace(
                data and records.read_template(data), problem, read_box(box), span=read_span(span)
            )
            for face, data, problem, box, span in sql.execute(query, [photo])
        }
        return cls(photo, row[:2], row[2], row[3], faces, json.loads(row[4] or "[]"))


class Filer:
    """Remembers the photos' hashes from one transaction to the next."""

    def __init__(self) -> None:
        self._ids, self._hashes, self._count = np.zeros(1, np.int64), np.zeros(1, np.uint64), 0

    def place(
        self, sql: Connection, sight: Sight, facts: FileFacts | None, known: int | None = None
    ) -> Placed:
        """`known` is a photo that has a file of the same content."""
        query = (
            "SELECT id FROM photos WHERE substr(digest, 1, 8) = substr(?1, 1, 8) AND digest = ?1"
        )
        same = [*sql.execute(query, [sight.digest]), (known,)]
        if facts:
            same += sql.execute(
                "SELECT photo FROM files WHERE path = ? AND digest = ?", (facts.path, facts.digest)
            )
        for photo in (photo for (photo,) in same if photo):
            if old := _Photo.of(sql, photo):
                return Placed(photo, _pairs(old, sight))
        earlier = None if sight.is_video else _earlier(sql, facts)
        for photo in [*filter(None, [earlier]), *self._near(sql, sight)]:
            if _may_be_copy(sql, photo, sight, facts, photo == earlier):
                old = _Photo.of(sql, photo)
                if old and _faces_agree(old, sight, pairs := _pairs(old, sight), photo == earlier):
                    return Placed(photo, pairs)
        return Placed(None, [None] * len(sight.faces))

    def file(
        self, sql: Connection, sight: Sight, facts: FileFacts, known: int | None = None
    ) -> int:
        """Store a scanned file with all its faces, and return its photo."""
        placed, earlier = self.place(sql, sight, facts, known), _earlier(sql, facts)
        photo, faces = self.store_photo(sql, sight, facts, placed.photo), placed.faces
        if earlier and not placed.photo:
            faces = _inherited(sql, earlier, photo, sight)
        old = _Photo.of(sql, photo) if placed.photo or any(faces) else None
        for face, stored in zip(sight.faces, faces, strict=True):
            face = in_frame(face, sight, old.size if old else sight.size)
            if not stored and old and any(_was_at(face, place) for place in old.erased):
                continue
            if not stored or not old:
                records.add_face(sql, photo, face)
            elif not placed.photo or _is_better(face, old.faces[stored]):
                records.replace_face(sql, stored, face)
        return photo

    def store_photo(
        self, sql: Connection, sight: Sight, facts: FileFacts | None, photo: int | None
    ) -> int:
        """Make or complete the photo's row, and note its file."""
        if photo and sight.searched and sql.execute(_IS_BARE, [photo]).fetchone():
            sight = replace(sight, thumb=None)  # which would show the faces that were erased
        values = (sight.digest, *sight.size, sight.thumb and thumb_hash(sight.thumb), sight.thumb)
        columns = "digest", "width", "height", "hash", "thumb"
        if photo:
            missing = ", ".join(f"{name} = coalesce({name}, ?)" for name in columns)
            query = f"""UPDATE photos SET {missing}, searched = coalesce(nullif(?, 0), searched)
                WHERE id = ?"""
            sql.execute(query, (*values, sight.searched, photo))
        else:
            query = f"INSERT INTO photos ({', '.join(columns)}, searched) VALUES (?, ?, ?, ?, ?, ?)"
            photo = sql.execute(query, (*values, sight.searched)).lastrowid or 0
        if facts:
            store_file(sql, facts, photo, sight.size)
        return photo

    def _near(self, sql: Connection, sight: Sight) -> Iterator[int]:
        """Only for a scan: whoever enrols two frames of a burst wants both."""
        if not (sight.thumb and sight.faces and sight.searched):
            return
        self._read_new_hashes(sql)
        wanted = np.uint64(thumb_hash(sight.thumb) % 2**64)
        bits = np.bitwise_count(self._hashes[: self._count] ^ wanted)
        near = np.flatnonzero(bits <= _NEAR_HASH)
        nearest = near[np.argsort(bits[near], kind="stable")[:_TRIED]]
        yield from self._ids[nearest].tolist()

    def _read_new_hashes(self, sql: Connection) -> None:
        query = "SELECT id, hash FROM photos WHERE id > ? AND hash IS NOT NULL"
        if rows := sql.execute(query, [int(self._ids[self._count - 1])]).fetchall():
            start, self._count = self._count, self._count + len(rows)
            if self._count > len(self._ids):
                self._ids = np.resize(self._ids, 2 * self._count)
                self._hashes = np.resize(self._hashes, 2 * self._count)
            ids, hashes = np.array(rows, np.int64).T
            self._ids[start : self._count] = ids
            self._hashes[start : self._count] = hashes.astype(np.uint64)


def store_file(sql: Connection, facts: FileFacts, photo: int, size: Sequence[Any]) -> None:
    row = facts.path, photo, facts.digest, facts.stamp, *size, facts.taken, facts.tags
    sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def in_frame(face: KeptFace, sight: Sight, size: Sequence[Any]) -> KeptFace:
    """With its box in the pixels of a copy of this size."""
    return replace(face, box=scaled(face.box, sight.size, size)) if face.box else face


def _earlier(sql: Connection, facts: FileFacts | None) -> int | None:
    """The photo that this file was."""
    row = facts and sql.execute("SELECT photo FROM files WHERE path = ?", [facts.path]).fetchone()
    return row[0] if row else None


def _may_be_copy(
    sql: Connection, photo: int, sight: Sight, facts: FileFacts | None, has_its_name: bool
) -> bool:
    """The next frame of a burst is nearly as alike as a copy is, but leaves the first in its
    place."""
    query = "SELECT thumb, width, height, hash FROM photos WHERE id = ?"
    if not (row := sql.execute(query, [photo]).fetchone()):
        return False
    thumb, width, height, old_hash = row
    if not thumb and old_hash is not None and sight.thumb:  # all its faces were erased
        bits = ((old_hash ^ thumb_hash(sight.thumb)) % 2**64).bit_count()
        return has_its_name and bits <= _NEAR_HASH / 2
    if not thumb or not sight.thumb or not sight.size[0]:
        return has_its_name  # only its faces can tell
    has_its_shape = abs(width / height * sight.size[1] / sight.size[0] - 1) < 0.015
    found = thumb_likeness(thumb, sight.thumb) if has_its_shape else 0
    if has_its_name or found < _MOVED:
        return has_its_name and found >= _RETOUCHED
    files = sql.execute("SELECT path, taken FROM files WHERE photo = ?", [photo]).fetchall()
    if not any(os.path.isfile(path) for path, _ in files):
        return True
    dates = {taken for _, taken in files if taken}
    return found >= _COPY and not (facts and facts.taken and dates and facts.taken not in dates)


def _pairs(old: _Photo, sight: Sight) -> list[int | None]:
    """By place; or by likeness where the stored face's place is not known."""
    if sight.is_video or any(face.span for face in sight.faces):
        return _track_pairs(old, sight)
    places = np.array([face.box or [np.nan] * 4 for face in old.faces.values()]).reshape(-1, 4)
    centres = places[:, :2] + places[:, 2:] / 2
    ids, found = list(old.faces), list[int | None]()
    without_box = [one for one, face in old.faces.items() if not face.box]
    for face in sight.faces:
        box = in_frame(face, sight, old.size).box or (np.nan,) * 4
        near = abs(centres - np.add(box[:2], np.divide(box[2:], 2))).max(axis=1) < max(box[2:])
        here = [ids[n] for n in np.flatnonzero(near) if same_face(box, places[n].tolist())]
        unplaced = without_box if old.size[0] and face.box else ids
        here += [one for one in unplaced if _cosine(face, old.faces[one]) >= _SAME_FACE]
        free = (one for one in here if one not in found)
        found.append(max(free, key=lambda one: _cosine(face, old.faces[one]), default=None))
    return found


def _track_pairs(old: _Photo, sight: Sight) -> list[int | None]:
    """By time, and then by likeness: another search may choose another frame for the box."""
    free, found = dict(old.faces), list[int | None]()
    for face in sight.faces:
        alike = {
            one: cosine
            for one, other in free.items()
            if face.span and other.span and face.span.overlaps(other.span)
            if (cosine := _cosine(face, other)) >= _SAME_FACE
        }
        found.append(best := max(alike, key=alike.__getitem__, default=None))
        free.pop(best or 0, None)
    return found


def _was_at(face: KeptFace, place: list[float]) -> bool:
    if face.span and place[4:] and not face.span.overlaps(Span(*place[4:])):
        return False
    return same_face(face.box or (), place)


def _faces_agree(old: _Photo, sight: Sight, pairs: list[int | None], has_its_name: bool) -> bool:
    """One backdrop and pose with another person is another photo."""
    both = [(face, old.faces[one]) for face, one in zip(sight.faces, pairs, strict=True) if one]
    if any(not (a.problem or b.problem) and _cosine(a, b) < _SAME_FACE for a, b in both):
        return False
    if has_its_name and (old.thumb or old.erased):
        return True
    is_whole = sight.searched and old.searched and sight.size == old.size
    lone = [face for face, one in zip(sight.faces, pairs, strict=True) if not one]
    lone += [face for one, face in old.faces.items() if one not in pairs]
    # A doubtful face may come and go from copy to copy, but one clear face for another may not.
    return bool(both) and not (is_whole and sum(not face.problem for face in lone) > len(both) / 2)


def _inherited(sql: Connection, earlier: int, photo: int, sight: Sight) -> list[int | None]:
    """A file was cut, turned or redone: the faces that it still shows keep their decisions. They
    keep their ids too, unless a copy of the old picture needs those."""
    old, found = _Photo.of(sql, earlier), list[int | None]()
    is_shared = sql.execute("SELECT 1 FROM files WHERE photo = ?", [earlier]).fetchone()
    left = dict(old.faces) if old else {}
    for face in sight.faces:
        best = max(left, key=lambda one: _cosine(face, left[one]), default=None)
        if not best or _cosine(face, left[best]) < _SAME_FACE + 0.05:
            found.append(None)
            continue
        del left[best]
        found.append(_copied(sql, best, photo) if is_shared else best)
        sql.execute("UPDATE faces SET photo = ? WHERE id = ?", (photo, found[-1]))
    return found


def _copied(sql: Connection, face: int, photo: int) -> int:
    columns = (
        "box, problem, person, aside, source, look, tag_read, tag_written, span, scene, template"
    )
    query = f"INSERT INTO faces (photo, {columns}) SELECT ?, {columns} FROM faces WHERE id = ?"
    new = sql.execute(query, (photo, face)).lastrowid or 0
    sql.execute(
        "INSERT INTO rejections SELECT ?, person FROM rejections WHERE face = ?", (new, face)
    )
    return new


def _is_better(new: KeptFace, old: KeptFace) -> bool:
    if not old.template or not old.box or not new.template:
        return bool(new.template)
    if bool(old.problem) != bool(new.problem):
        return bool(old.problem)
    return 1.25 * old.template.conditions.size < min(new.template.conditions.size, ENOUGH_PIXELS)


def _cosine(a: KeptFace, b: KeptFace) -> float:
    if not a.template or not b.template:
        return 0.0
    return float(a.template.vector.astype(np.float32) @ b.template.vector)
