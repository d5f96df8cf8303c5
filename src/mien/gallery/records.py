"""Reading and writing a gallery's rows, inside a transaction."""

import json
import os
import unicodedata
from dataclasses import dataclass
from sqlite3 import Connection

from mien.errors import MienError, ModelError
from mien.gallery.results import StoredPhoto
from mien.gallery.store import GalleryError, UnknownPersonError
from mien.images.boxes import Box
from mien.matching.template import Template
from mien.pipeline.stages import shipped_with_id

STORED_PHOTO = "photos.id, path, box, crop"  # the columns that `stored_photo` takes


@dataclass(frozen=True)
class KeptFace:
    """What is kept of a face: its template, and a JPEG `crop` that shows it at `box`."""

    template: Template
    crop: bytes | None = None
    box: Box | None = None


def checked_name(name: str) -> str:
    """Composed, so that "é" is one name whether a keyboard or macOS's folders spelt it."""
    if not isinstance(name, str) or not name.strip():
        raise MienError("a name must be text, and not empty")
    if any(char == "\0" or unicodedata.category(char) == "Cs" for char in name):
        raise MienError(f"the name {name!a} is not valid text")
    return unicodedata.normalize("NFC", name)


def find_person(sql: Connection, name: str) -> int | None:
    row = sql.execute("SELECT id FROM people WHERE name = ?", [checked_name(name)]).fetchone()
    return row[0] if row else None


def known_person(sql: Connection, name: str) -> int:
    if (person := find_person(sql, name)) is None:
        raise UnknownPersonError(f'the gallery has nobody named "{name}"')
    return person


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


def templates_of(sql: Connection, name: str) -> list[Template]:
    query = "SELECT template FROM photos WHERE person = ?"
    return [read_template(data) for (data,) in sql.execute(query, [find_person(sql, name)])]


def read_template(data: bytes) -> Template:
    try:
        return Template.from_bytes(data)
    except ModelError as error:
        raise GalleryError(f"{error}; `mien gallery check` tells whose it is") from None


def stored_photo(
    photo: int, path: bytes | None, box: str | None, crop: bytes | None
) -> StoredPhoto:
    place = tuple(json.loads(box)) if box else None
    return StoredPhoto(photo, os.fsdecode(path) if path else None, place, crop)


def add_photo(sql: Connection, name: str, face: KeptFace, digest: bytes, path: str | None) -> None:
    sql.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", [name])
    source = os.fsencode(os.path.abspath(path)) if path else None
    box = json.dumps(face.box) if face.box else None
    sql.execute(
        "INSERT INTO photos (person, digest, template, path, box, crop) "
        "SELECT id, ?, ?, ?, ?, ? FROM people WHERE name = ?",
        (digest, bytes(face.template), source, box, face.crop, name),
    )


def note_edit(sql: Connection, removal: bool) -> None:
    """Tell every open gallery that more happened than photos being added."""
    if removal:
        sql.execute("DELETE FROM people WHERE id NOT IN (SELECT person FROM photos)")
    sql.execute("UPDATE gallery SET edits = edits + 1, unswept = unswept + ?", [removal])


def merge_people(sql: Connection, old: int, new: int) -> None:
    """Give `old`'s photos to `new`, but for those that both have."""
    shared = "digest IN (SELECT digest FROM photos WHERE person = ?)"
    sql.execute(f"UPDATE photos SET person = ? WHERE person = ? AND NOT {shared}", (new, old, new))
    sql.execute("DELETE FROM people WHERE id = ?", [old])
