"""The gallery's SQLite file: its format, its transactions, and its errors in plain words."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mien.errors import MienError
from mien.gallery import schema

IN_MEMORY = ":memory:"  # as in SQLite
_PATIENCE = 120  # seconds to wait for another process's transaction

# With a rollback journal the gallery is one file at rest. EXTRA syncs the journal's deletion too.
_SETTINGS = ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA", "trusted_schema = 0")

_FOREIGN = "not a mien gallery; it was left as it is"
_MISSING = "no such gallery; `mien scan` or `mien enroll` makes one"
_CAUSES = {
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_FULL: "the disk is full; this change was not made",
    sqlite3.SQLITE_IOERR: "the disk is full or failing; this change was not made",
    sqlite3.SQLITE_BUSY: "another program keeps the gallery locked; try again later",
    sqlite3.SQLITE_READONLY: "the gallery or its folder is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check the permissions of it and its folder",
}


class GalleryError(MienError):
    """A gallery's file cannot be used or changed."""

    code = "gallery_failed"


class UnknownPersonError(MienError):
    """The gallery has no such person or photo."""

    code = "not_in_gallery"


def revision_of(sql: sqlite3.Connection) -> int:
    """It rises with every change, by any process."""
    return int(sql.execute("SELECT revision FROM gallery").fetchone()[0])


def _connect(file: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(file, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)


class Store:
    """One connection, which threads take turns at. A missing file is made if the id and the name of
    a `model` are given."""

    def __init__(self, path: str | os.PathLike[str], model: tuple[str, str] | None) -> None:
        self.path = os.fspath(path)
        self._lock = threading.RLock()
        self._closed = False
        self.file = None if self.path == IN_MEMORY else Path(os.path.realpath(path))
        if model and self.file:
            self._touch(self.file)
        if not (os.path.isfile(self.file) if self.file else model):
            is_other = self.file and os.path.exists(self.file)
            cause = "it is a folder or a device" if is_other else _MISSING
            raise GalleryError(f"{self.path}: {cause}")
        with self._turn():
            self._sql = _connect(self.file or IN_MEMORY)
        try:
            self._prepare(model)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._sql.close()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One consistent view. Changes are on the disk when it ends, and undone by any error."""
        with self._turn():
            self._sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                before = self._sql.total_changes
                yield self._sql
                if self._sql.total_changes > before:
                    self._sql.execute("UPDATE gallery SET revision = revision + 1")
                self._sql.commit()
            finally:
                self._sql.rollback()

    def sweep(self) -> None:
        """Rebuild the file if something was removed since the last time.

        `secure_delete` zeroes a deleted row, but not the copies that moving it between pages left.
        """
        with self._turn():
            [(removals,)] = self._sql.execute("SELECT unswept FROM gallery")
            if removals:
                self._sql.execute("VACUUM")
                # Another program may have switched to a write-ahead log, which keeps old pages.
                [(is_busy, *_)] = self._sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                if is_busy:
                    raise GalleryError(f"{self.path}: {_CAUSES[sqlite3.SQLITE_BUSY]}")
                self._sql.execute("UPDATE gallery SET unswept = 0 WHERE unswept = ?", [removals])

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise GalleryError(f"{self.path}: the gallery is closed")
            try:
                yield
            except sqlite3.DatabaseError as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                cause = _CAUSES.get(code, f"the gallery is damaged ({error})")
                raise GalleryError(f"{self.path}: {cause}") from None

    def _touch(self, file: Path) -> None:
        """Never opens an existing file: closing it would drop this process's locks on it."""
        try:
            with suppress(FileExistsError):
                file.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            raise GalleryError(f"cannot write {self.path}: {error.strerror}") from None

    def _is_empty(self) -> bool:
        return not self.file or not self.file.stat().st_size

    def _prepare(self, model: tuple[str, str] | None) -> None:
        with self._turn():
            self._apply_settings(in_memory=not self.file)
        if model and self._is_empty():
            with self.transaction(write=True) as sql:
                if not sql.execute("SELECT 1 FROM sqlite_master").fetchone():  # nobody was quicker
                    if self.file:
                        with suppress(OSError):  # FAT has no permissions
                            self.file.chmod(0o600)
                    schema.create(sql, model[0], os.fsencode(model[1]))
        with self.transaction() as sql:
            [(application,)] = sql.execute("PRAGMA application_id")
            [(version,)] = sql.execute("PRAGMA user_version")
            empty = self._is_empty()
        if application != schema.APPLICATION_ID:
            raise GalleryError(f"{self.path}: {_MISSING if empty else _FOREIGN}")
        if version > schema.FORMAT_VERSION:
            raise GalleryError(f"{self.path}: gallery format {version} needs a newer mien")
        if version < schema.FORMAT_VERSION:
            self._migrate()

    def _apply_settings(self, in_memory: bool) -> None:
        for setting in _SETTINGS:
            self._sql.execute(f"PRAGMA {setting}")
        if in_memory:
            self._sql.execute("PRAGMA temp_store = MEMORY")  # or VACUUM spills faces to a file

    def _migrate(self) -> None:
        """All of it or nothing. A file that cannot be written is read through a copy in memory."""
        is_writable = self.file and all(
            os.access(p, os.W_OK) for p in (self.file, self.file.parent)
        )
        if not is_writable:
            with self._turn(), closing(self._sql) as original:
                self._sql = _connect(IN_MEMORY)
                original.backup(self._sql)
                self._apply_settings(in_memory=True)
        with self.transaction(write=True) as sql:
            if sql.execute("PRAGMA user_version").fetchone() == (1,):  # nobody was quicker
                schema.migrate(sql)
        with suppress(GalleryError), self._turn():  # the old tables' room is only worth a try
            self._sql.execute("VACUUM" if is_writable else "PRAGMA query_only = ON")
