"""`scan`: bringing a gallery up to date with some files. Each is done as cheaply as it can be.

An unchanged stamp costs nothing, a known content a digest, and only the rest are analysed.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple

from mien.batch import Batch
from mien.errors import MienError
from mien.gallery import tags
from mien.gallery.analysis import (
    FileFacts,
    Searched,
    analysed,
    facts_of,
    is_unchanged,
    stamp_of,
    stored_path,
)
from mien.gallery.filing import store_file
from mien.gallery.finding import AMONG, listed, photos_at
from mien.gallery.records import KeptFace, read_template
from mien.gallery.results import KnownPhoto
from mien.gallery.workplace import Workplace
from mien.images.video import is_cut_off

_SAVED_EVERY = 2.0  # seconds of work, at most, that a kill can cost
# Files in one transaction, for which a correction has to wait.
_SAVED_AT_ONCE, _READ_AT_ONCE = 64, 2_000
_log = logging.getLogger(__name__)


class _KnownFile(NamedTuple):
    path: bytes
    stamp: str | None
    digest: bytes | None
    photo: int
    width: int | None
    height: int | None
    searched: int


def scan(
    work: Workplace, paths: Sequence[str], cropped: bool, again: bool, batch: Batch
) -> list[KnownPhoto]:
    """A result for each of the files `paths`."""
    errors = take_in(work, paths, cropped, again, batch)
    work.settle(batch)
    return refreshed(work, [KnownPhoto(path, error=errors.get(path)) for path in paths])


def take_in(
    work: Workplace, paths: Sequence[str], cropped: bool, again: bool, batch: Batch
) -> dict[str, str]:
    """Store the files' faces, unsorted. Returns the cause for each file that cannot be read."""
    keys = [stored_path(path) for path in paths]
    wanted, known = Searched.by_scan(cropped), _known_files(work)
    owners = {file.digest: file.photo for file in known if file.digest}
    done = [] if again else [file for file in known if file.searched == wanted]
    stamps = {file.path: file.stamp for file in done if file.stamp}
    originals = {file.digest: file for file in done if file.stamp}
    files = list(dict(zip(keys, paths, strict=True)).items())
    now = ((key, path, stamp_of(path)) for key, path in batch.steps(files, "Checking"))
    changed = {path: stamp for key, path, stamp in now if not is_unchanged(stamps.get(key), stamp)}

    sizes = {stamp.split()[0] for stamp in stamps.values()}
    familiar = [
        (path, stamp)
        for path, stamp in changed.items()
        if stamp and stamp.split()[0] in sizes and os.path.isfile(path)
    ]
    read = batch.local.attempt(lambda file: facts_of(*file), familiar, "Recognising")
    for some in _in_steps(zip(familiar, read, strict=True)):
        with work.transaction(write=True) as sql:
            for (path, _), facts in some:
                if isinstance(facts, MienError):
                    continue
                if _refiled(sql, facts, originals.get(facts.digest)):
                    del changed[path]

    errors, new = {}, list(changed)
    analyse = partial(analysed, engine=work.engine, cropped=cropped, threads=batch.decoders)
    seen = batch.attempt(analyse, new, "Finding faces")
    for results in _in_steps(zip(new, seen, strict=True)):
        with work.transaction(write=True) as sql:
            for path, result in results:
                if isinstance(result, MienError):
                    errors[stored_path(path)] = str(result)
                else:
                    sight, facts = result
                    photo = work.filer.file(sql, sight, facts, owners.get(facts.digest or b""))
                    tags.take_names(sql, facts, photo, sight.size)
                    if sight.error:
                        errors[stored_path(path)] = sight.error

    _log.info("Scanned %d files: %d were analysed, %d failed.", len(keys), len(new), len(errors))
    return {path: errors[key] for key, path in zip(keys, paths, strict=True) if key in errors}


def refreshed(work: Workplace, photos: Sequence[KnownPhoto]) -> list[KnownPhoto]:
    """As the gallery has them now, under the paths by which they were given."""
    keys = [stored_path(photo.path) for photo in photos]
    known: dict[bytes, KnownPhoto] = {}
    for start in range(0, len(keys), _READ_AT_ONCE):
        with work.transaction() as sql:
            known |= photos_at(sql, keys[start : start + _READ_AT_ONCE])
    return [
        KnownPhoto(photo.path, error=photo.error or "it was pruned meanwhile")
        if key not in known or (photo.error and not is_cut_off(photo.error))
        else KnownPhoto(photo.path, known[key].faces, known[key].taken, error=photo.error)
        for key, photo in zip(keys, photos, strict=True)
    ]


def faceless(work: Workplace, paths: Sequence[str]) -> list[str]:
    """Those of the scanned files in which the gallery has no face."""
    query = """SELECT path FROM files INDEXED BY files_by_photo
        WHERE NOT EXISTS (SELECT 1 FROM faces WHERE faces.photo = files.photo)"""
    with work.transaction() as sql:
        empty = {path for (path,) in sql.execute(query)}
    return [path for path in paths if stored_path(path) in empty]


def stored_faces(work: Workplace, paths: Sequence[str], cropped: bool) -> dict[str, list[KeptFace]]:
    """For those of the files that are as they were scanned: their faces, the main one first."""
    query = """SELECT stamp FROM files JOIN photos ON id = photo WHERE path = ?
        AND searched = ? AND erased IS NULL"""
    found, wanted = {}, Searched.by_scan(cropped)
    with work.transaction() as sql:
        rows = (
            (path, sql.execute(query, (stored_path(path), wanted)).fetchone()) for path in paths
        )
        fresh = {
            stored_path(path): path
            for path, row in rows
            if row and is_unchanged(row[0], stamp_of(path))
        }
        for key, photo in photos_at(sql, list(fresh)).items():
            query = f"SELECT id, template FROM faces WHERE id {AMONG} AND template NOT NULL"
            templates = dict(sql.execute(query, listed(face.id for face in photo.faces)))
            faces = (face for face in photo.faces if face.id in templates)
            found[fresh[key]] = [
                KeptFace(read_template(templates[f.id]), f.problem, f.box, span=f.span)
                for f in faces
            ]
    return found


def _known_files(work: Workplace) -> list[_KnownFile]:
    query = """SELECT path, stamp, files.digest, photo, files.width, files.height, searched
        FROM files JOIN photos ON id = photo WHERE path > ? ORDER BY path LIMIT ?"""
    files: list[_KnownFile] = []
    while True:
        with work.transaction() as sql:
            rows = sql.execute(query, (files[-1].path if files else b"", _READ_AT_ONCE)).fetchall()
        if not rows:
            return files
        files += map(_KnownFile._make, rows)


def _refiled(sql: Connection, facts: FileFacts, original: _KnownFile | None) -> bool:
    """Whether a file is done with, as a copy of one that was scanned."""
    if not original:
        return False
    photo, size = original.photo, (original.width, original.height)
    if not sql.execute("SELECT 1 FROM photos WHERE id = ?", [photo]).fetchone():
        return False
    # A region that was there before and has no face is of someone who was removed.
    query = "SELECT 1 FROM files WHERE photo = ? AND tags = ? AND stamp NOT NULL"
    has_old_tags = sql.execute(query, (photo, facts.tags)).fetchone() is not None
    if is_complete := tags.take_names(sql, facts, photo, size) or has_old_tags:
        store_file(sql, facts, photo, size)
    return is_complete


def _in_steps[Item](results: Iterable[Item]) -> Iterator[list[Item]]:
    """Those that came in each stretch of time, to be stored in one transaction."""
    some, start = [], time.monotonic()
    for result in results:
        some.append(result)
        if time.monotonic() - start > _SAVED_EVERY or len(some) == _SAVED_AT_ONCE:
            yield some
            some, start = [], time.monotonic()
    if some:
        yield some
