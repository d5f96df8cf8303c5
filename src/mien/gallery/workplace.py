"""A gallery's file together with the engine that may work on it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from sqlite3 import Connection

from mien.batch import ALL_CORES, Batch
from mien.errors import ModelError
from mien.gallery import history, index, records, sorting
from mien.gallery.filing import Filer
from mien.gallery.loading import Loader
from mien.gallery.store import GalleryError, Store
from mien.pipeline.engine import Engine

_log = logging.getLogger(__name__)


class Workplace:
    """`engine` is the `given` one, or for the default, that of the shipped model which filled
    it. With `sort_later`, changes call that instead of sorting before they return."""

    def __init__(self, store: Store, given: Engine) -> None:
        self.store, self.filer = store, Filer()
        with store.transaction() as sql:
            model = records.model_of(sql)[0]
        self.engine = given.for_model(model)
        self.has_its_model = self.engine.model.id == model
        self.index = index.Index(self.engine.model.calibration)
        self.loader = Loader(self.transaction, self.engine)
        self.sort_later: Callable[[], None] | None = None
        self._advised, self._sorting = self.engine is given, threading.Lock()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Connection]:
        """Checks the model each time, as another process may have upgraded the file."""
        self._advise_upgrade()
        with self.store.transaction(write) as sql:
            (theirs, name), ours = records.model_of(sql), self.engine.model
            if theirs != ours.id:
                raise ModelError(
                    f"{self.store.path} was filled by the model {name} ({theirs}), and this is "
                    f"{ours.name} ({ours.id}); give --model {name}, or move the gallery "
                    f"to this one with `mien gallery upgrade --gallery FILE --model {ours.name}`"
                )
            yield sql

    @contextmanager
    def deciding(self, needs_model: bool = True) -> Iterator[Connection]:
        """A transaction, after which the consequences are drawn if this engine can. If not, or
        after a kill, they are drawn by the next one that can."""
        can_sort = needs_model or self.has_its_model
        with (self.transaction if can_sort else self.store.transaction)(write=True) as sql:
            yield sql
        if can_sort:
            self.settle()

    def settle(self, batch: Batch = ALL_CORES) -> None:
        """Sort, or have it done."""
        if self.sort_later:
            self.sort_later()
        else:
            self.sort(batch)

    def sort(self, batch: Batch = ALL_CORES) -> None:
        while not self.sort_step(batch):
            pass

    def sort_step(self, batch: Batch, at_once: int = sorting.AT_ONCE) -> bool:
        """Sort up to so many new faces, or else mend the search index. Only storing
        the result keeps others waiting. Returns whether all is done."""
        with self._sorting:
            with self.transaction() as sql:
                is_due, missing = sorting.is_due(sql), index.missing_blocks(sql)
            if is_due:
                self._sort_some(batch, at_once)
                return False
            for block in missing:
                with self.transaction(write=True) as sql:
                    index.store_blocks(sql, [block])
            return True

    def _sort_some(self, batch: Batch, at_once: int) -> None:
        started, loaded = time.perf_counter(), self.loader.load(at_once)
        plan = loaded and sorting.planned(loaded, batch)
        with self.transaction(write=True) as sql, history.following(sql):
            if loaded and plan and loaded.state.holds(sql):
                sorting.store_plan(sql, plan)
                _log.debug(
                    "Sorted %d faces in %.2f s.", len(plan.changes), time.perf_counter() - started
                )
            sorting.leave_unusable(sql)

    def _advise_upgrade(self) -> None:
        """Once for each file. One that cannot be written is told once for each opening."""
        if self._advised:
            return
        self._advised = True
        with suppress(GalleryError), self.store.transaction() as sql:
            if records.was_advised(sql):
                return
        _log.warning(
            "%s uses the model %s. The default one recognises people far more often: "
            "`mien gallery upgrade --gallery FILE` moves to it, and needs no photos.",
            self.store.path,
            self.engine.model.name,
        )
        with suppress(GalleryError), self.store.transaction(write=True) as sql:
            records.note_advised(sql)
