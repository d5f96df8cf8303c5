"""All of a gallery's faces as arrays. No read holds the file for long, so nobody waits for one."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from mien.gallery.finding import AMONG, listed
from mien.gallery.records import damage_explained
from mien.gallery.store import revision_of
from mien.matching.clustering import Bar
from mien.matching.guessing import Collection
from mien.matching.looks import kinship
from mien.matching.scores import TemplateArrays
from mien.pipeline.engine import Engine

USABLE = "problem IS NULL AND NOT aside"
# To the sorting, each scene of a video is a photo: only faces that are seen together are strangers.
SCENE = 2**40
_COLUMNS = (
    "id",
    f"photo + scene * {SCENE}",
    "ifnull(look, 0)",
    "ifnull(person, 0)",
    "ifnull(guess, 0)",
    "unsorted",
)
_AT_ONCE = 5_000  # templates in one transaction


@dataclass(frozen=True)
class State:
    """What the file says of the faces that can be judged. `table` has a row for each of
    `_COLUMNS`, in the order of the ids."""

    revision: int
    table: np.ndarray
    rejections: list[tuple[int, int]]

    @classmethod
    def of(cls, sql: Connection) -> State:
        """As one row of text, which takes a third of the time that a row for each face does."""
        joined = ", ".join(f"group_concat({column})" for column in _COLUMNS)
        texts = sql.execute(f"SELECT {joined} FROM faces WHERE {USABLE}").fetchone()
        table = np.array([np.fromstring(text or "", np.int64, sep=",") for text in texts])
        rejections = sql.execute("SELECT face, person FROM rejections").fetchall()
        return cls(revision_of(sql), table[:, np.argsort(table[0], kind="stable")], rejections)

    def holds(self, sql: Connection) -> bool:
        """Whether nothing has changed since, apart from faces that were added."""
        if revision_of(sql) == self.revision:
            return True
        now = State.of(sql)
        older_faces = now.table[:, : self.table.shape[1]]
        return now.rejections == self.rejections and np.array_equal(older_faces, self.table)


class Loaded(NamedTuple):
    """Faces that can be judged, with what the file says of each."""

    collection: Collection
    bar: Bar
    ids: np.ndarray
    guesses: np.ndarray
    unsorted: np.ndarray
    state: State


class Loader:
    """Remembers the templates from one load to the next."""

    def __init__(
        self, reading: Callable[[], AbstractContextManager[Connection]], engine: Engine
    ) -> None:
        self._reading, self._engine, self._lock = reading, engine, threading.Lock()
        self._ids, self._parts = np.empty(0, np.int64), list[TemplateArrays]()

    def load(self, new: int | None = 0) -> Loaded | None:
        """Those that have a look, and up to `new` that have none yet; or all, for None."""
        while True:
            with self._reading() as sql:
                state = State.of(sql)
            is_new = state.table[2] == 0
            table = state.table[:, ~is_new | (new is None or np.cumsum(is_new) <= new)]
            if not table.size:
                return None
            ids, photos, looks, confirmed, guessed, unsorted = table
            if faces := self._templates(ids, stale=unsorted > 0):
                break
        rejections = defaultdict(set)
        rejected, people = np.array(state.rejections, np.int64).reshape(-1, 2).T
        rows, is_loaded = np.searchsorted(ids, rejected), np.isin(rejected, ids)
        for row, person in np.c_[rows, people][is_loaded].tolist():
            rejections[row].add(person)
        calibration = self._engine.model.calibration
        bar = Bar(calibration, self._engine.fmr, kinship(faces, photos, calibration))
        collection = Collection(faces, photos, looks, confirmed, dict(rejections))
        return Loaded(collection, bar, ids, guessed, (unsorted > 0) | (looks == 0), state)

    def forget(self) -> None:
        with self._lock:
            self._ids, self._parts = self._ids[:0], []

    def _templates(self, ids: np.ndarray, stale: np.ndarray) -> TemplateArrays | None:
        """None if one of the faces has been deleted meanwhile."""
        query = f"SELECT template FROM faces WHERE id {AMONG} ORDER BY id"
        with self._lock:
            wanted, parts = ids[stale | ~np.isin(ids, self._ids)], []
            for start in range(0, len(wanted), _AT_ONCE):
                some = wanted[start : start + _AT_ONCE].tolist()
                with self._reading() as sql:
                    templates = [data for (data,) in sql.execute(query, listed(some))]
                if len(templates) < len(some):
                    return None
                with damage_explained():
                    parts.append(TemplateArrays.from_bytes(templates))
            if parts or len(ids) != len(self._ids):
                parts = [*map(self._engine.model.calibration.completed, parts), *self._parts]
                known, rows = np.unique(np.r_[wanted, self._ids], return_index=True)
                faces = TemplateArrays(*map(np.concatenate, zip(*parts, strict=True)))
                self._ids, self._parts = ids, [faces.take(rows[np.searchsorted(known, ids)])]
            return self._parts[0]
