"""Bringing the crops in an output folder in line with the gallery's groups."""

import os
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from mien.batch import Batch
from mien.gallery import people
from mien.gallery.folders.crop_files import crop_name, folder_for, folders_in, free_path, move_crops
from mien.gallery.folders.ledger import checksum, mark, shown_crops
from mien.gallery.store import Store
from mien.names import person_key
from mien.recognition.grouping.names import OTHERS, unnamed
from mien.storage.files import replacing, restrict


class LaidOut(NamedTuple):
    """A face's crop within the folder, with what the overview says of it."""

    crop: str
    photo: str | None
    box: str | None
    group: str | None
    problem: str | None


class _Face(NamedTuple):
    """A face that can be shown, and the `folder` in which its crop belongs."""

    folder: str
    photo: str | None
    box: str | None
    group: str | None
    problem: str | None
    is_aside: bool


def lay_out(
    store: Store,
    view: str,
    out: Path,
    files: Mapping[str, Sequence[Path]],
    min_photos: int,
    batch: Batch,
) -> dict[int, LaidOut]:
    """For each face that has a crop. The plan is recorded first, so that after an interruption
    mien's own moves and missing crops are not taken for the user's."""
    with store.transaction(write=True) as sql:
        crops = shown_crops(sql, view)
        keys = {crop.face: key for key, crop in crops.items() if crop.face}
        deleted = {crop.face for key, crop in crops.items() if key not in files and crop.checksum}
        wanted = {
            face: one
            for face, one in _faces(sql, out, min_photos).items()
            if not (one.is_aside and face in deleted)
        }
        keys |= {face: secrets.token_hex(8) for face in wanted if face not in keys}
        targets = {keys[face]: one.folder for face, one in wanted.items()}
        new = [face for face in wanted if keys[face] not in files]
        query = "REPLACE INTO shown (view, key, face) VALUES (?, ?, ?)"
        sql.executemany(query, [(view, keys[face], face) for face in new])
        moving = [
            key for key in targets if key not in files or files[key][0].parts[0] != targets[key]
        ]
        query = "UPDATE shown SET plan = ? WHERE view = ? AND key = ?"
        sql.executemany(query, [(mark(targets[key]), view, key) for key in moving])
        # Forgotten before they are deleted, so that a kill cannot make it look like the user's
        # doing.
        unwanted = [(view, key) for key in files if key not in targets and crops[key].face]
        sql.executemany("UPDATE shown SET face = NULL WHERE view = ? AND key = ?", unwanted)

    def write(face: int) -> Path:
        with store.transaction() as sql:
            row = sql.execute("SELECT jpeg FROM crops WHERE face = ?", [face]).fetchone()
        photo = wanted[face].photo or ""
        path = free_path(out, Path(wanted[face].folder, crop_name(photo, keys[face])))
        if row:
            with replacing(out / path, like=[photo]) as file:
                file.write(row[0])
        return path

    placed = move_crops(out, crops, files, targets)
    for face in wanted.keys() - new:
        restrict(out / placed[keys[face]], [wanted[face].photo or ""])
    written = batch.local.map(write, new, "Writing crops")
    placed |= {keys[face]: path for face, path in zip(new, written, strict=True)}
    changed = [
        key for key in placed if key not in crops or crops[key].plan or not crops[key].checksum
    ]
    with store.transaction(write=True) as sql:
        query = """UPDATE shown SET place = ?, plan = NULL, checksum = coalesce(checksum, ?)
            WHERE view = ? AND key = ?"""
        rows = [
            (mark(targets[key]), checksum((out / placed[key]).read_bytes()), view, key)
            for key in {*changed, *moving}
            if (out / placed[key]).is_file()
        ]
        sql.executemany(query, rows)
        sql.execute("DELETE FROM shown WHERE view = ? AND face IS NULL", [view])
    return {
        face: LaidOut(placed[keys[face]].as_posix(), one.photo, one.box, one.group, one.problem)
        for face, one in wanted.items()
    }


def _faces(sql: Connection, out: Path, min_photos: int) -> dict[int, _Face]:
    paths: dict[int, str] = {}
    for photo, path in sql.execute("SELECT photo, path FROM files"):
        if photo not in paths or (not os.path.isfile(paths[photo]) and os.path.isfile(path)):
            paths[photo] = os.fsdecode(path)
    query = f"""SELECT faces.id, photo, box, problem, aside, people.id, {people.GROUP} FROM faces
        {people.WITH_PEOPLE} WHERE EXISTS (SELECT 1 FROM crops WHERE face = faces.id)"""
    # The faces of a picture that has been written over are shown only if someone was confirmed.
    rows = [row for row in sql.execute(query) if row[1] in paths or row[5]]
    sizes = Counter(row[6:] for row in rows)
    spelt = {person_key(folder): folder for folder in folders_in(out)}
    faces = {}
    for face, photo, box, problem, aside, person, name, label in rows:
        if name:
            folder = spelt.get(person_key(folder_for(name)), folder_for(name))
        elif person or (label and sizes[name, label] >= min_photos):
            folder = unnamed(label)
        else:
            folder = OTHERS
        group = people.group_name(name, label)
        faces[face] = _Face(folder, paths.get(photo), box, group, problem, bool(aside))
    return faces
