"""Finding the people worth scoring exactly: all of a small gallery, a shortlist of a large one.

A large one keeps `Sketches`, packed in blocks that are read in one sweep of the disk. Block n
holds the confirmed faces whose id, divided by `BLOCK`, is n. It is derived from their templates,
and stored once no more faces can join it.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from sqlite3 import Connection

import numpy as np

from mien.gallery.finding import AMONG, listed
from mien.gallery.records import damage_explained, read_template
from mien.gallery.schema import BLOCK
from mien.gallery.store import GalleryError
from mien.matching.calibration import Calibration
from mien.matching.members import Members
from mien.matching.scores import TemplateArrays
from mien.matching.search import Sketches, shortlist
from mien.matching.template import Template

WHOLE = 10_000  # up to so many faces, every one is scored exactly
_FINALISTS = 24  # people kept by their sketches' margins
# Only what the user has confirmed is searched: a guess is no ground for another.
_CONFIRMED = (
    "FROM faces JOIN people ON people.id = person WHERE name IS NOT NULL AND problem IS NULL"
)
_TEMPLATES = f"SELECT name, template {_CONFIRMED}"

Packed = tuple[bytes, bytes, bytes]


class Index:
    """A gallery's confirmed faces in memory. Call `refresh` in the transaction that searches."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration, self.people = calibration, 0
        self._edits = self._newest = None
        self._whole: Members | None = None
        self._blocks: list[Sketches | None] = []  # by number

    def refresh(self, sql: Connection) -> None:
        """Catch up with what any process has changed. Added faces are read without the rest."""
        [(edits, newest)] = sql.execute("SELECT edits, (SELECT max(id) FROM faces) FROM gallery")
        if (edits, newest) == (self._edits, self._newest):
            return
        self._blocks = self._blocks[:-1] if edits == self._edits else []
        self._whole = self._newest = self._edits = None
        [(self.people,)] = sql.execute(f"SELECT count(DISTINCT person) {_CONFIRMED}")
        if sql.execute(f"SELECT 1 {_CONFIRMED} LIMIT 1 OFFSET ?", [WHOLE]).fetchone():
            for block in range(len(self._blocks), open_block(sql) + 1):
                self._blocks.append(read_block(sql, block))
        elif self.people:
            self._whole = _members(sql.execute(_TEMPLATES), self._calibration)
        self._edits, self._newest = edits, newest

    def members(self, sql: Connection, probe: TemplateArrays) -> Members | None:
        """The people among whom `probe`'s best matches are; None if the gallery is empty."""
        if not self._blocks:
            return self._whole
        finalists: set[int] = set()
        for face in shortlist(list(filter(None, self._blocks)), probe, self._calibration):
            finalists.update(*sql.execute(f"SELECT person {_CONFIRMED} AND faces.id = ?", [face]))
            if len(finalists) == _FINALISTS:
                break
        rows = sql.execute(f"{_TEMPLATES} AND person {AMONG}", listed(sorted(finalists)))
        return _members(rows, self._calibration)


def open_block(sql: Connection) -> int:
    """The number of the block with the newest face."""
    return int(sql.execute("SELECT ifnull(max(id), 0) FROM faces").fetchone()[0] // BLOCK)


def pack(sql: Connection, block: int) -> Packed:
    query = """SELECT id, template FROM faces WHERE id >= ? AND id < ?
        AND +person IS NOT NULL AND problem IS NULL ORDER BY id"""
    if not (rows := sql.execute(query, (block * BLOCK, (block + 1) * BLOCK)).fetchall()):
        return b"", b"", b""
    with damage_explained():
        faces = TemplateArrays.from_bytes([data for _, data in rows])
    made = Sketches.of(np.array([face for face, _ in rows], "<i8"), faces)
    floats = np.column_stack([made.scale, made.levels, made.captures]).astype("<f4")
    return made.ids.tobytes(), made.values.tobytes(), floats.tobytes()


def _unpacked(packed: Packed) -> Sketches:
    try:
        ids = np.frombuffer(packed[0], "<i8")
        values = np.frombuffer(packed[1], np.int8).reshape(len(ids), -1)
        floats = np.frombuffer(packed[2], "<f4").reshape(len(ids), -1)
    except TypeError, ValueError:
        raise GalleryError("the gallery is damaged; `mien gallery check` tells where") from None
    return Sketches(ids, values, floats[:, 0].copy(), floats[:, 1], floats[:, 2:])


def read_block(sql: Connection, block: int) -> Sketches | None:
    query = "SELECT photos, vectors, traits FROM sketches WHERE block = ?"
    packed = sql.execute(query, [block]).fetchone() or pack(sql, block)
    return _unpacked(packed) if packed[0] else None


def missing_blocks(sql: Connection) -> list[int]:
    """Those that have filled up, and those that a change to their faces deleted."""
    stored = {block for (block,) in sql.execute("SELECT block FROM sketches")}
    return sorted(set(range(open_block(sql))) - stored)


def store_blocks(sql: Connection, only: Container[int] | None = None) -> None:
    for block in missing_blocks(sql):
        if only is not None and block not in only:
            continue
        try:
            packed = pack(sql, block)
        except GalleryError:  # a damaged template must not stop its neighbours' removal
            continue
        sql.execute("INSERT INTO sketches VALUES (?, ?, ?, ?)", (block, *packed))


def _members(rows: Iterable[tuple[str, bytes]], calibration: Calibration) -> Members:
    people: dict[str, list[Template]] = defaultdict(list)
    for name, data in rows:
        people[name].append(read_template(data))
    return Members(people, calibration)
