"""Keeping the stored looks and guesses up to date with new faces and decisions.

A step is planned with the file unlocked, and stored only if nobody has changed its faces meanwhile.
"""

from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from mien.batch import Batch
from mien.gallery import people
from mien.gallery.finding import AMONG, listed
from mien.gallery.loading import USABLE, Loaded
from mien.matching.guessing import guesses, owned_rows, regroup

AT_ONCE = 20_000  # new faces in one step


class Plan(NamedTuple):
    """`changes` has the look, the guess and the id of some faces. New looks count down from -1, the
    largest first. `concerned` are the people whose guesses were made anew."""

    changes: np.ndarray
    concerned: np.ndarray


def is_due(sql: Connection) -> bool:
    """Among enrolled faces alone there is nothing to guess."""
    conditions = "unsorted", "person IS NULL"
    return all(sql.execute(f"SELECT 1 FROM faces WHERE {one}").fetchone() for one in conditions)


def planned(loaded: Loaded, batch: Batch) -> Plan:
    """Only the unsorted faces, and the looks and people that they touch, are worked on."""
    collection, bar, ids, old_guesses, unsorted, _ = loaded
    looks, old_looks = collection.looks, collection.looks.copy()
    regroup(collection, unsorted, bar, batch)
    new, places, sizes = np.unique(looks[looks < 0], return_inverse=True, return_counts=True)
    looks[looks < 0] = -1 - np.lexsort((-new, -sizes)).argsort()[places]

    moved = unsorted | (looks != old_looks)
    touched = np.isin(looks, np.r_[looks[moved], old_looks[moved]])
    concerned = np.unique(np.r_[collection.people[touched], old_guesses[touched]])
    guessed = np.where(np.isin(old_guesses, concerned), 0, old_guesses)
    for person, theirs in owned_rows(collection, concerned).items():
        guessed[guesses(collection, person, theirs, bar)] = person
    return Plan(np.column_stack([looks, guessed, ids])[moved | (guessed != old_guesses)], concerned)


def store_plan(sql: Connection, plan: Plan) -> None:
    changes = plan.changes.copy()
    looks = changes[:, 0]
    labels = people.new_labels(sql, -int(looks.min(initial=0)))
    looks[looks < 0] = labels.start - 1 - looks[looks < 0]  # -1 gets the first, -2 the second
    query = "UPDATE faces SET look = ?, guess = nullif(?, 0), unsorted = 0 WHERE id = ?"
    sql.executemany(query, changes.tolist())
    # A face that cannot be judged may have been confirmed, and is the person in its photo.
    taken = """SELECT 1 FROM faces other WHERE other.person = faces.guess
        AND other.photo = faces.photo AND other.scene = faces.scene"""
    sql.execute(
        f"UPDATE faces SET guess = NULL WHERE guess {AMONG} AND EXISTS ({taken})",
        listed(plan.concerned.tolist()),
    )


def leave_unusable(sql: Connection) -> None:
    """Faces that cannot be judged, or were set aside, are in no look."""
    query = "UPDATE faces SET unsorted = 0, look = NULL, guess = NULL"
    sql.execute(f"{query} WHERE unsorted AND NOT ({USABLE})")
