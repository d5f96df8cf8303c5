"""Keeping the stored looks and guesses up to date with new faces and decisions."""

from collections import defaultdict
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.gallery import people
from mien.gallery.finding import AMONG, listed
from mien.gallery.records import damage_explained
from mien.matching.clustering import Bar
from mien.matching.guessing import Collection, guesses, owned_rows, regroup
from mien.matching.looks import kinship
from mien.matching.scores import TemplateArrays
from mien.pipeline.engine import Engine

_AT_ONCE = 20_000  # new faces in one step, which other writers must wait for
_USABLE = "problem IS NULL AND NOT aside"


class Loaded(NamedTuple):
    """The faces that can be judged, with what the file says of each."""

    collection: Collection
    bar: Bar
    ids: np.ndarray
    guesses: np.ndarray
    unsorted: np.ndarray


def load(sql: Connection, engine: Engine, new: int = 0) -> Loaded | None:
    """Those that have a look, and up to `new` that have none yet."""
    columns = "id, photo, ifnull(look, 0), ifnull(person, 0), ifnull(guess, 0), unsorted, template"
    query = f"SELECT {columns} FROM faces WHERE {_USABLE}"
    rows = sql.execute(f"{query} AND +look IS NOT NULL").fetchall()
    rows += sql.execute(f"{query} AND look IS NULL LIMIT ?", [new])
    if not rows:
        return None
    *numbers, templates = zip(*rows, strict=True)
    ids, photos, looks, confirmed, guessed, unsorted = np.array(numbers, np.int64)
    with damage_explained():
        faces = engine.model.calibration.completed(TemplateArrays.from_bytes(templates))
    rejections, row_of = defaultdict(set), dict(zip(numbers[0], range(len(ids)), strict=True))
    for face, person in sql.execute("SELECT face, person FROM rejections"):
        if face in row_of:
            rejections[row_of[face]].add(person)
    calibration = engine.model.calibration
    bar = Bar(calibration, engine.fmr, kinship(faces, photos, calibration))
    collection = Collection(faces, photos, looks, confirmed, dict(rejections))
    return Loaded(collection, bar, ids, guessed, (unsorted > 0) | (looks == 0))


def is_due(sql: Connection) -> bool:
    """Among enrolled faces alone there is nothing to guess."""
    wanted = (
        f"SELECT 1 FROM faces WHERE {condition}" for condition in ("unsorted", "person IS NULL")
    )
    return all(sql.execute(query).fetchone() for query in wanted)


def sort_some(sql: Connection, engine: Engine, batch: Batch = ALL_CORES) -> None:
    """One step. Only the unsorted faces, and the looks and people that they touch, are worked
    on."""
    sql.execute(
        f"""UPDATE faces SET unsorted = 0, look = NULL, guess = NULL WHERE unsorted
            AND NOT ({_USABLE})"""
    )
    if not (loaded := load(sql, engine, _AT_ONCE)):
        return
    collection, bar, ids, old_guesses, unsorted = loaded
    looks, old_looks = collection.looks, collection.looks.copy()
    regroup(collection, unsorted, bar, batch)
    new, places, sizes = np.unique(looks[looks < 0], return_inverse=True, return_counts=True)
    labels = np.empty(len(new), np.int64)
    labels[np.lexsort((-new, -sizes))] = people.new_labels(sql, len(new))
    looks[looks < 0] = labels[places]

    moved = unsorted | (looks != old_looks)
    touched = np.isin(looks, np.r_[looks[moved], old_looks[moved]])
    concerned = np.unique(np.r_[collection.people[touched], old_guesses[touched]])
    guessed = np.where(np.isin(old_guesses, concerned), 0, old_guesses)
    for person, theirs in owned_rows(collection, concerned).items():
        guessed[guesses(collection, person, theirs, bar)] = person

    changed = np.column_stack([looks, guessed, ids])[moved | (guessed != old_guesses)]
    query = "UPDATE faces SET look = ?, guess = nullif(?, 0), unsorted = 0 WHERE id = ?"
    sql.executemany(query, changed.tolist())
    # A face that cannot be judged may have been confirmed, and is the person in its photo.
    taken = (
        "SELECT 1 FROM faces other WHERE other.person = faces.guess AND other.photo = faces.photo"
    )
    sql.execute(
        f"UPDATE faces SET guess = NULL WHERE guess {AMONG} AND EXISTS ({taken})",
        listed(concerned.tolist()),
    )
