"""Reading and writing a gallery's rows, inside a transaction."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from mien.errors import ModelError
from mien.gallery.finding import read_box
from mien.gallery.people import Who
from mien.gallery.results import StoredPhoto
from mien.gallery.store import GalleryError, UnknownPersonError
from mien.images.boxes import Box, Span
from mien.matching.template import Template
from mien.pipeline.stages import shipped_with_id

_THE_FACE = 0.9  # a cosine that copies reach, and other photos of the person seldom do


@dataclass(frozen=True)
class KeptFace:
    """What is kept of a face: where it is in its photo, its template, and a JPEG `crop` that shows
    it at `inner`. `problem` says why it cannot be judged.

    A video's face has a `span`. Those of one `scene` are all seen together, as a photo's are.
    """

    template: Template | None
    problem: str | None = None
    box: Box | None = None
    crop: bytes | None = None
    inner: Box | None = None
    span: Span | None = None
    scene: int = 0


def model_of(sql: Connection) -> tuple[str, str]:
    """The id and the name of the model that filled the gallery."""
    [(model, name)] = sql.execute("SELECT model, model_name FROM gallery")
    shipped = shipped_with_id(model) if name == b"default" else None  # which name it has today
    return model, shipped.name if shipped else os.fsdecode(name)


def was_advised(sql: Connection) -> bool:
    """Whether the gallery's owner has been told that an upgrade would serve them."""
    return bool(sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'advised'").fetchone())


def note_advised(sql: Connection) -> None:
    sql.execute("CREATE TABLE IF NOT EXISTS advised (unused)")


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise GalleryError(f"{error}; `mien gallery check` tells whose it is") from None


def read_template(data: bytes) -> Template:
    with damage_explained():
        return Template.from_bytes(data)


def was_rejected(sql: Connection, name: str, template: Template) -> bool:
    """Whether this very face, in any copy of its photo, was rejected for a person."""
    query = """SELECT template FROM rejections JOIN faces ON faces.id = face
        WHERE rejections.person = (SELECT id FROM people WHERE name = ?) AND template NOT NULL"""
    vector = template.vector.astype("f")
    return any(
        read_template(data).vector @ vector >= _THE_FACE for (data,) in sql.execute(query, [name])
    )


def stored_photos(sql: Connection, who: Who) -> list[StoredPhoto]:
    """Of a photo's several files, one that is at hand is named."""
    query = f"""SELECT id, photo, crops.box, jpeg, person IS NOT NULL FROM faces
        LEFT JOIN crops ON face = id WHERE {who.condition} ORDER BY id"""
    return [
        StoredPhoto(face, path_of_photo(sql, photo), read_box(box), jpeg, bool(confirmed))
        for face, photo, box, jpeg, confirmed in sql.execute(query).fetchall()
    ]


def frame_of(sql: Connection, photo: int) -> tuple[Any, Any]:
    """The size of the copy in which a photo's boxes lie."""
    row = sql.execute("SELECT width, height FROM photos WHERE id = ?", [photo]).fetchone()
    if not row:
        raise UnknownPersonError("that photo is no longer in the gallery")
    return row[0], row[1]


def path_of_photo(sql: Connection, photo: int) -> str | None:
    paths = [path for (path,) in sql.execute("SELECT path FROM files WHERE photo = ?", [photo])]
    return os.fsdecode(next(filter(os.path.isfile, paths), paths[0])) if paths else None


def add_face(
    sql: Connection,
    photo: int,
    face: KeptFace,
    person: int | None = None,
    source: bytes | None = None,
) -> int:
    query = """INSERT INTO faces (box, problem, template, span, scene, photo, person, source)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
    added = sql.execute(query, (*_columns(face), photo, person, source)).lastrowid or 0
    _put_crop(sql, added, face)
    return added


def replace_face(sql: Connection, old: int, face: KeptFace) -> None:
    """A better sight of a face. It keeps its id, its look and its decisions."""
    query = """UPDATE faces SET box = ?, problem = ?, template = ?, span = ?, scene = ?,
        unsorted = 1 WHERE id = ?"""
    sql.execute(query, (*_columns(face), old))
    _put_crop(sql, old, face)


def _columns(face: KeptFace) -> tuple[object, ...]:
    box, span = (one and json.dumps(one, separators=(",", ":")) for one in (face.box, face.span))
    return box, face.problem, bytes(face.template) if face.template else None, span, face.scene


def _put_crop(sql: Connection, face: int, kept: KeptFace) -> None:
    if kept.crop:
        sql.execute(
            "REPLACE INTO crops VALUES (?, ?, ?)", (face, json.dumps(kept.inner), kept.crop)
        )
