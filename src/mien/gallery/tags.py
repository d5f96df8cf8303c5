"""Names in XMP: taken in as the user's decisions, and written out for other programs."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection
from typing import Any, NamedTuple

from mien.batch import Batch
from mien.errors import MienError
from mien.gallery import decisions, people
from mien.gallery.analysis import FileFacts, file_digest, is_unchanged, stamp_of
from mien.gallery.finding import is_crop, photos_at, read_box, scaled
from mien.gallery.records import frame_of
from mien.gallery.results import KnownFace, Tagging
from mien.gallery.store import Store
from mien.images.boxes import same_face
from mien.images.decoding import is_video
from mien.images.sidecars import existing_sidecars
from mien.names import person_key
from mien.storage.regions import Region
from mien.storage.xmp import read_tags, update_regions

_XMP = b"xmp:"  # before a file's path, as the source of a decision
_NOBODY = "unknown", "unconfirmed", "ignored"  # what digiKam calls faces without a name
_AT_ONCE = 100  # sidecars in one transaction


class _Face(NamedTuple):
    id: int
    box: str | None
    name: str | None
    is_decided: bool
    source: bytes | None
    read: int | None
    written: int | None


def take_names(sql: Connection, facts: FileFacts, photo: int, size: Sequence[Any]) -> bool:
    """Apply what has changed in a file's regions, and say whether each had a face.

    A name counts once: if the user then decides otherwise in the gallery, that stays. What mien
    wrote itself is no news, even after another program has dropped the marks on it.
    """
    query = """SELECT faces.id, box, name, person OR aside, source, tag_read, tag_written
        FROM faces LEFT JOIN people ON people.id = person WHERE photo = ?"""
    faces, source = [_Face(*row) for row in sql.execute(query, [photo])], _XMP + facts.path
    if not facts.regions and all(face.source != source for face in faces):
        return True
    frame = frame_of(sql, photo)
    named = [r for r in facts.regions if not r.is_guess and person_key(r.name) not in _NOBODY]
    named.sort(key=lambda region: region.is_ours)  # another program's word comes first
    regions = [region._replace(box=scaled(region.box, size, frame)) for region in named]
    unplaced = set(regions)
    for face in faces:
        box = read_box(face.box)
        here = [region for region in regions if box and same_face(box, region.box)]
        unplaced.difference_update(here)
        is_theirs = here and not here[0].is_ours
        if face.source == source and not is_theirs:
            decisions.withdraw(sql, [face.id])
            sql.execute("UPDATE faces SET tag_read = NULL WHERE id = ?", [face.id])
        elif here and _mark(here[0].name) != face.read:
            _take(sql, face, here[0].name, source if is_theirs else None)
    return not unplaced


def write_names(store: Store, adobe: bool, batch: Batch) -> Iterator[Tagging]:
    """For each photo at hand that has a named face or a sidecar."""
    query = f"""SELECT path, stamp, digest, EXISTS (SELECT 1 FROM faces {people.WITH_PEOPLE}
        WHERE faces.photo = files.photo AND name IS NOT NULL) FROM files ORDER BY path"""
    with store.transaction() as sql:
        rows = sql.execute(query).fetchall()
        names = {name for (name,) in sql.execute("SELECT name FROM people")}
    files = []
    for key, stamp, digest, has_names in rows:
        path = os.fsdecode(key)
        is_wanted = os.path.isfile(path) and (has_names or existing_sidecars(path))
        if is_wanted and not is_crop(path) and not is_video(path):
            files.append((path, stamp, digest))
    for start in batch.steps(range(0, len(files), _AT_ONCE), "Writing sidecars"):
        # The lock keeps a second run, and any decision, from coming between reading and writing.
        with store.transaction(write=True) as sql:
            some, done = files[start : start + _AT_ONCE], []
            photos = photos_at(sql, [os.fsencode(path) for path, _, _ in some])
            for path, stamp, digest in some:
                faces = photos[key].faces if (key := os.fsencode(path)) in photos else ()
                named = [face for face in faces if face.group and face.group in names]
                try:
                    done.append(_written(sql, path, named, stamp, digest, adobe))
                except MienError as error:
                    done.append(Tagging(path, error=str(error)))
        yield from done


def _written(
    sql: Connection, path: str, faces: list[KnownFace], stamp: str, digest: bytes, adobe: bool
) -> Tagging:
    is_known = all(face.box for face in faces) and digest
    if faces and not (
        is_known and (is_unchanged(stamp, stamp_of(path)) or digest == file_digest(path))
    ):
        raise MienError(
            "where its faces are is not known as it is now; run `mien scan` on it first"
        )
    ours = [Region(f.group or "", f.box, True, not f.confirmed) for f in faces if f.box]
    changed = update_regions(path, ours, adobe)
    marks = [(_mark(face.group or ""), face.id) for face in faces]
    sql.executemany("UPDATE faces SET tag_written = ? WHERE id = ?", marks)
    theirs = [region for region in read_tags(path).regions if not region.is_ours]
    rivals = {
        f'another program calls {one.name} "{other.name}", which was kept'
        for one in ours
        for other in theirs
        if same_face(one.box, other.box) and person_key(one.name) != person_key(other.name)
    }
    sidecar = next(map(str, changed + existing_sidecars(path)), None)
    return Tagging(path, sidecar, bool(changed), "; ".join(sorted(rivals)) or None)


def _take(sql: Connection, face: _Face, name: str, source: bytes | None) -> None:
    sql.execute("UPDATE faces SET tag_read = ? WHERE id = ?", (_mark(name), face.id))
    is_from_xmp = (face.source or b"").startswith(_XMP)
    edits_ours = face.name is not None and face.written == _mark(face.name)
    if _mark(name) != face.written and (not face.is_decided or is_from_xmp or edits_ours):
        with suppress(MienError):  # it is no name
            person = people.named_or_new(sql, name.strip()).person or 0
            if not decisions.is_rejected(sql, face.id, person):
                decisions.confirm(sql, person, [face.id], source)


def _mark(name: str) -> int:
    """Enough to tell that a name has changed, without keeping one that the user removes."""
    return zlib.crc32(person_key(name).encode(errors="replace"))
