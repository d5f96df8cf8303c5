"""A gallery's file together with the engine that may work on it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from sqlite3 import Connection

from mien.batch import ALL_CORES, Batch
from mien.errors import ModelError
from mien.gallery import index, records, sorting
from mien.gallery.filing import Filer
from mien.gallery.store import GalleryError, Store
from mien.pipeline.engine import Engine


class Workplace:
    """`engine` is the `given` one, or for the default, that of the shipped model which filled
    it."""

    def __init__(self, store: Store, given: Engine) -> None:
        self.store, self.filer = store, Filer()
        with store.transaction() as sql:
            model = records.model_of(sql)[0]
        self.engine = given.for_model(model)
        self.has_its_model = self.engine.model.id == model
        self.index = index.Index(self.engine.model.calibration)
        self._advised = self.engine is given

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
        """A transaction that ends by drawing the consequences, if this engine can. If not, they are
        drawn by the next one that can."""
        can_sort = needs_model or self.has_its_model
        with (
            self.transaction(write=True) if can_sort else self.store.transaction(write=True) as sql
        ):
            yield sql
            while can_sort and sorting.is_due(sql):
                sorting.sort_some(sql, self.engine)
            index.store_blocks(sql)

    def sort(self, batch: Batch = ALL_CORES) -> None:
        """In steps, between which other processes get their turn."""
        while True:
            with self.transaction() as sql:
                if not sorting.is_due(sql):
                    return
            with self.transaction(write=True) as sql:
                sorting.sort_some(sql, self.engine, batch)
                index.store_blocks(sql)

    def _advise_upgrade(self) -> None:
        """Once for each file. One that cannot be written is told once for each opening."""
        if self._advised:
            return
        self._advised = True
        with suppress(GalleryError), self.store.transaction() as sql:
            if records.was_advised(sql):
                return
        logging.getLogger("mien").warning(
            "%s uses the model %s. The default one recognises people far more often: "
            "`mien gallery upgrade --gallery FILE` moves to it, and needs no photos.",
            self.store.path,
            self.engine.model.name,
        )
        with suppress(GalleryError), self.store.transaction(write=True) as sql:
            records.note_advised(sql)
