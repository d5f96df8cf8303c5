"""Enrolling a folder with a sub-folder for each person, as a user or `mien group` lays it out."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from mien.batch import Batch
from mien.errors import DataError
from mien.gallery import decisions, people, records
from mien.gallery.analysis import FileFacts, Sight
from mien.gallery.enrolment import Entry, Examined, file_examined
from mien.gallery.finding import read_box, read_span
from mien.gallery.folders.crop_files import key_in
from mien.gallery.folders.ledger import shown_crops, source_of
from mien.gallery.folders.view import FolderView, open_view
from mien.gallery.gallery import Gallery
from mien.gallery.records import KeptFace
from mien.gallery.results import Enrolment
from mien.images import find_pictures
from mien.images.folders import is_group_output
from mien.names import person_key
from mien.pipeline.engine import Engine
from mien.recognition.grouping.names import is_unnamed


def folder_entries(folder: str, exclude: Sequence[str] = ()) -> list[Entry]:
    """Each picture under its sub-folder's name, or under "" if it is in none. Unnamed groups are
    left out."""
    root = Path(folder)
    if not root.is_dir():
        cause = "not a folder; give --name to enroll photos" if root.exists() else "no such folder"
        raise DataError(f"{folder}: {cause}")
    places = (
        (path, Path(path).relative_to(root).parts) for path in find_pictures([folder], exclude)
    )
    named = ((parts[0] if parts[1:] else "", path, None) for path, parts in places)
    entries: list[Entry] = [entry for entry in named if not is_unnamed(entry[0])]
    if not any(name for name, _, _ in entries) and not is_group_output(folder):
        raise nobody_in(folder)
    return entries


def nobody_in(folder: str) -> DataError:
    return DataError(
        f"{folder}: no named folder in it has pictures. Make or rename a folder for each "
        "person, or give --name"
    )


def enroll_crops(
    folder: str, entries: Sequence[Entry], gallery: Gallery, batch: Batch
) -> dict[str, Enrolment]:
    """Of an output folder's `entries`, those that are its crops. They stand for their faces in the
    photos themselves. What an earlier enrolment took from the folder, and is no longer in it under
    that name, is taken back."""
    gallery.require_model()
    with open_view(Path(folder), gallery.engine, None, batch) as view:
        files = view.take_corrections()
        with view.gallery.workplace.store.transaction() as sql:
            crops = shown_crops(sql, view.name)
            keys = {os.path.join(folder, path): key for key in files for path in files[key][:1]}
            listed = [path for _, path, _ in entries if isinstance(path, str) and path in keys]
            named = {
                path: (crop.name, crop.face)
                for path in listed
                if (crop := crops[keys[path]]).face and crop.name
            }
            store = gallery.workplace.store
            is_its_own = store.file and view.file.samefile(store.path)
            foreign = {} if is_its_own else named
            examined = {
                path: _examined(sql, face, gallery.engine) for path, (_, face) in foreign.items()
            }
        if is_its_own:
            return _confirm(view, named)
    source, by_name = b"enrolled from " + os.fsencode(os.path.abspath(folder)), defaultdict(list)
    for path, (name, _) in named.items():
        by_name[name].append((path, replace(examined[path], source=source)))
    with gallery.workplace.deciding() as sql:
        _take_back(sql, gallery, folder, source, by_name)
        done = [
            one
            for name, some in by_name.items()
            for one in file_examined(sql, gallery.workplace, name, some, False)
        ]
    return {one.path or "": one for one in done}


def _confirm(view: FolderView, named: dict[str, tuple[str, int]]) -> dict[str, Enrolment]:
    """Enrolling a view into its own gallery approves of the guesses in it."""
    done = {}
    with view.gallery.workplace.deciding() as sql:
        for path, (name, face) in named.items():
            [(guess,)] = sql.execute("SELECT guess FROM faces WHERE id = ?", [face])
            if guess:
                decisions.confirm(sql, guess, [face], source_of(view.name))
            done[path] = Enrolment(path, name, added=bool(guess))
    return done


def _examined(sql: Connection, face: int, engine: Engine) -> Examined:
    """A face of the view's gallery, for one that `engine` fills."""
    query = """SELECT photo, digest, width, height, thumb, faces.box, problem, template, crops.box,
        jpeg, span, scene FROM faces JOIN photos ON photos.id = photo
        JOIN crops ON face = faces.id WHERE face = ?"""
    [stored] = sql.execute(query, [face])
    photo, digest, width, height, thumb, box, problem, data, inner, jpeg, span, scene = stored
    if (template := records.read_template(data)).model != engine.model.id:
        template = engine.embed(jpeg, boxes=[read_box(inner)])
        problem = engine.model.calibration.problem(template)
    kept = KeptFace(template, problem, read_box(box), jpeg, read_box(inner), read_span(span), scene)
    path = os.fsencode(records.path_of_photo(sql, photo) or "")
    row = sql.execute("SELECT digest, taken FROM files WHERE path = ?", [path]).fetchone()
    facts = FileFacts(path, row[0], None, row[1]) if row else None
    sight = Sight(digest, (kept,), (width, height), thumb)
    return Examined(sight, facts, is_placed=True, is_vouched=True)


def _take_back(
    sql: Connection,
    gallery: Gallery,
    folder: str,
    source: bytes,
    by_name: dict[str, list[tuple[str, Examined]]],
) -> None:
    """A person all of whose faces are now under one new name has been renamed."""
    filer, root = gallery.workplace.filer, os.fsencode(os.path.join(os.path.abspath(folder), ""))
    names = {
        face: name
        for name, some in by_name.items()
        for _, one in some
        for face in filer.place(sql, one.sight, one.facts).faces
    }
    query = """SELECT faces.id, person, name, source FROM faces JOIN people ON people.id = person
        WHERE name IS NOT NULL AND (source = ? OR substr(source, 1, ?) = ?)"""
    rows = sql.execute(query, (source, len(root), root)).fetchall()
    # Format 1 enrolled the crops themselves, as photos of their own.
    rows = [row for row in rows if row[3] == source or key_in(os.fsdecode(row[3]))]
    new_names, present = defaultdict(set), set(map(person_key, by_name))
    for face, person, name, _ in rows:
        if person_key(name) not in present and face in names:
            new_names[person].add(names[face])
    for person, (name, *others) in new_names.items():
        if not others and not people.person_named(sql, name):
            people.set_name(sql, person, name)
    now = dict(sql.execute("SELECT id, key FROM people"))
    left = [face for face, person, *_ in rows if now[person] != person_key(names.get(face, ""))]
    decisions.take_back(sql, left)
    crop_files = [[path] for *_, path in rows if path != source]
    sql.executemany("DELETE FROM files WHERE path = ?", crop_files)
