"""Moving an output folder of format 1, whose `groups.json` held everything, into a gallery."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from mien.batch import Batch
from mien.errors import MienError
from mien.gallery import decisions, records
from mien.gallery.analysis import FileFacts, Sight, stored_path
from mien.gallery.finding import read_box
from mien.gallery.folders.corrections import person_of_folder
from mien.gallery.folders.crop_files import find_crops, folders_in
from mien.gallery.folders.ledger import Shown, damaged, mark, source_of
from mien.gallery.records import KeptFace
from mien.gallery.workplace import Workplace
from mien.images.boxes import same_face
from mien.pipeline.engine import Engine
from mien.recognition.grouping.names import OTHERS, is_unnamed, number_of

_UNSEEN = "in a photo that is yet to be scanned"


@dataclass(frozen=True)
class _Entry:
    """One face, under the key that ends its crop's name.

    Attributes
    ----------
    path, digest : its photo, and the hash of that file
    folders : where mien left the crop; two during a move, and none if the user deleted it
    settled : the unnamed group that a correction tied it to
    checksum : of the crop as mien wrote it; empty until it has been written
    box, inner : the face in the photo, and in the crop
    """

    path: str
    digest: str
    box: list[float]
    folders: list[str]
    settled: str
    checksum: str
    inner: list[float]

    @property
    def shown(self) -> Shown:
        place, plan = (*map(mark, self.folders), None, None)[:2]
        if not self.checksum:  # it was only planned
            return Shown(None, None, place, None)
        return Shown(None, place, plan, self.checksum)


def migrate(work: Workplace, view: str, out: Path, faces: Mapping[str, Any], batch: Batch) -> None:
    """In one transaction. What the user has changed since the last run is then read as ever."""
    try:
        entries = {key: _Entry(**entry) for key, entry in faces.items()}
        files = find_crops(out, {key: entry.shown for key, entry in entries.items()})
        digests = {key: bytes.fromhex(entry.digest) for key, entry in entries.items()}
    except TypeError, ValueError:
        raise damaged(out) from None

    def kept(key: str) -> KeptFace:
        return _face(work.engine, entries[key], out / files[key][0] if key in files else None)

    made = dict(zip(entries, batch.local.map(kept, list(entries), "Reading crops"), strict=True))
    with work.transaction(write=True) as sql:
        if sql.execute("SELECT 1 FROM shown WHERE view = ?", [view]).fetchone():
            return  # done by a run that was stopped before it could say so
        photos = dict(sql.execute("SELECT digest, photo FROM files"))
        groups = defaultdict(list)
        for key, entry in entries.items():
            facts, crop = FileFacts(stored_path(entry.path), digests[key]), entry.shown
            face = _stored(sql, work, photos, facts, made[key])
            row = view, key, face, crop.place, crop.plan, crop.checksum
            sql.execute("INSERT INTO shown VALUES (?, ?, ?, ?, ?, ?)", row)
            folder = entry.folders[0] if entry.folders else OTHERS
            groups[folder, entry.settled if is_unnamed(folder) else ""].append(face)
        [(used,)] = sql.execute("SELECT labels FROM gallery")
        reserve_labels(sql, out)
        for (folder, settled), some in groups.items():
            _decide(sql, view, folder, settled, some, used)


def reserve_labels(sql: Connection, out: Path) -> None:
    """A numbered folder may hold the user's own files, so its number must go to nobody else."""
    numbers = [number for name in folders_in(out) if (number := number_of(name)) and number < 2**40]
    sql.execute("UPDATE gallery SET labels = max(labels, ?)", [max(numbers, default=0)])


def _face(engine: Engine, entry: _Entry, crop: Path | None) -> KeptFace:
    box: Any = tuple(entry.box)
    inner: Any = tuple(entry.inner)
    with suppress(MienError):
        if crop and inner:
            (face,) = engine.detect(crop, boxes=[inner])
            return KeptFace(face.template, face.problem, box, crop.read_bytes(), inner)
    return KeptFace(None, _UNSEEN, box)


def _stored(
    sql: Connection, work: Workplace, photos: dict[bytes, int], facts: FileFacts, face: KeptFace
) -> int:
    """The gallery may have scanned the photo already."""
    digest = facts.digest or b""
    if digest not in photos:
        is_taken = sql.execute("SELECT photo FROM files WHERE path = ?", [facts.path]).fetchone()
        photos[digest] = (
            is_taken[0] if is_taken else work.filer.store_photo(sql, Sight(None, ()), facts, None)
        )
    query = "SELECT id, box FROM faces WHERE photo = ? AND box NOT NULL"
    for stored, box in sql.execute(query, [photos[digest]]):
        if same_face(read_box(box) or (), face.box or ()):
            return int(stored)
    return records.add_face(sql, photos[digest], face)


def _decide(
    sql: Connection, view: str, folder: str, settled: str, faces: list[int], used: int
) -> None:
    """Unnamed folders keep their numbers, unless the gallery had `used` them."""
    label = number if (number := number_of(folder) or 0) > used else None
    is_free = not sql.execute("SELECT 1 FROM people WHERE label = ?", [label]).fetchone()
    if not is_unnamed(folder):
        decisions.confirm(sql, person_of_folder(sql, folder).person or 0, faces, source_of(view))
    elif settled == OTHERS:
        decisions.set_aside(sql, faces)
    elif settled:
        person = decisions.nameless(sql, label if is_free else None)
        decisions.confirm(sql, person, faces, source_of(view))
    elif label:
        query = "UPDATE faces SET look = ? WHERE id = ? AND look IS NULL"
        sql.executemany(query, [(label, face) for face in faces])
