"""What tells the user's changes to an output folder from mien's own.

`groups.json` says which gallery the folder is a view of. The gallery's table `shown` has where each
crop was left, so that a correction and the note that it was read are one transaction.
"""

import hashlib
import json
import os
import unicodedata
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from mien.errors import DataError
from mien.gallery import people
from mien.storage import replacing

LEDGER = "groups.json"
FORMAT_VERSION = 2


class Shown(NamedTuple):
    """A crop, and its face as the gallery has it now. Folders are kept as their `mark`.

    Attributes
    ----------
    face : None once it has been erased
    place : where the crop was last seen; None before it is written, or if the user deleted it
    plan : where it is being moved to
    checksum : of the crop as mien wrote it
    """

    face: int | None
    place: int | None
    plan: int | None
    checksum: str | None
    person: int | None = None  # confirmed or guessed
    name: str | None = None
    look: int | None = None
    source: bytes | None = None

    def was_left_in(self, folder: str) -> bool:
        """Whether mien put it there, or was about to."""
        return mark(folder) in (self.place, self.plan)


def mark(folder: str) -> int:
    """Tells folders apart, and keeps no name that the user may want erased."""
    text = unicodedata.normalize("NFC", folder)
    return int.from_bytes(hashlib.sha256(os.fsencode(text)).digest()[:7])


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def source_of(view: str) -> bytes:
    """Of the decisions that were made in a view."""
    return f"view:{view}".encode()


def shown_crops(sql: Connection, view: str) -> dict[str, Shown]:
    """By the key that ends each crop's name."""
    query = f"""SELECT shown.key, face, place, plan, checksum, people.id, name, look, source
        FROM shown LEFT JOIN faces ON faces.id = face {people.WITH_PEOPLE} WHERE view = ?"""
    return {key: Shown(*rest) for key, *rest in sql.execute(query, [view])}


def read_ledger(out: Path) -> dict[str, Any]:
    """Format 1 has `faces`; format 2 has `view`, and `gallery` relative to the folder."""
    path = out / LEDGER
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        if content["mien_groups"] == 1:
            return {"faces": {key: dict(entry) for key, entry in content["faces"].items()}}
        if content["mien_groups"] <= FORMAT_VERSION:
            return {"view": str(content["view"]), "gallery": str(content["gallery"])}
    except ValueError, KeyError, TypeError, AttributeError:
        raise damaged(out) from None
    raise DataError(f"{path} needs a newer mien")


def damaged(out: Path) -> DataError:
    return DataError(
        f"{out / LEDGER} is damaged or not mien's; move it away (named folders will be kept)"
    )


def write_ledger(out: Path, view: str, gallery: str) -> None:
    content = {"mien_groups": FORMAT_VERSION, "view": view, "gallery": gallery}
    with replacing(out / LEDGER, private=True) as file:
        file.write(json.dumps(content).encode())
