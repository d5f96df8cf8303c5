"""The photos of some people. This is all SQL: it needs no model, and so starts at once."""

import datetime
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any, NamedTuple

from mien.errors import MienError
from mien.gallery import people
from mien.gallery.results import KnownFace, KnownPhoto
from mien.images.boxes import Box, Span, prominence

Date = str | int | datetime.date | None
AMONG = "IN (SELECT value FROM json_each(?))"  # takes `listed` ids

_FILES = """SELECT path, photo, taken, files.width, files.height, photos.width, photos.height
    FROM files JOIN photos ON photos.id = photo"""
_AT_ONCE = 500  # paths in a query


def listed(ids: Iterable[int]) -> list[str]:
    return [json.dumps(list(ids))]


def read_box(text: str | None) -> Box | None:
    return tuple(json.loads(text)) if text else None


def read_span(text: str | None) -> Span | None:
    return Span(*json.loads(text)) if text else None


def scaled(box: Sequence[float], old: Sequence[Any], new: Sequence[Any]) -> Box:
    """From a picture of the `old` size to a copy of the `new`; either may be unknown."""
    x, y, width, height = box
    if tuple(old) == tuple(new) or None in (*old, *new):
        return x, y, width, height
    across, down = new[0] / old[0], new[1] / old[1]
    x, y = (x + 0.5) * across - 0.5, (y + 0.5) * down - 0.5
    return round(x, 1), round(y, 1), round(width * across, 1), round(height * down, 1)


def is_crop(path: str | bytes) -> bool:
    """Format 1 enrolled the crops of `mien group` as if they were photos."""
    if not re.search(rb"-[0-9a-f]{16}\.jpg\Z", os.fsencode(path)):
        return False
    out = os.path.dirname(os.path.dirname(os.fsdecode(path)))
    return os.path.isfile(os.path.join(out, "groups.json"))


class Period(NamedTuple):
    """The dates from `first` to `last`, each a year, a month, a day, or empty for no limit."""

    first: str = ""
    last: str = ""

    @classmethod
    def of(cls, since: Date, until: Date) -> Period:
        first, last = _bound(since), _bound(until)
        if last and first[: len(last)] > last:
            raise MienError(f"{since} is after {until}, so no date lies between them")
        return cls(first, last)

    def holds(self, taken: str | None) -> bool:
        if not taken:
            return not (self.first or self.last)
        return self.first <= taken and taken[: len(self.last)] <= self.last


def photos_with(sql: Connection, names: Sequence[str], among: set[int] | None) -> set[int] | None:
    """Those `among` some photos that show all of `names`. None stands for every photo."""
    for who in [people.known(sql, name) for name in names]:
        theirs = {row[0] for row in sql.execute(f"SELECT photo FROM faces WHERE {who.condition}")}
        among = theirs if among is None else among & theirs
    return among


def find(
    sql: Connection, names: Sequence[str], since: Date, until: Date, among: set[int] | None = None
) -> list[KnownPhoto]:
    """The files that show all of `names`, by date. A photo that has no file at hand is given once,
    as offline. `among` are the photos that may be found."""
    period = Period.of(since, until)
    among = photos_with(sql, names, among)
    query = _FILES if among is None else f"{_FILES} WHERE photo {AMONG}"
    rows = sql.execute(query, [] if among is None else listed(among)).fetchall()
    rows = [row for row in rows if not is_crop(row[0])]
    dates = {photo: taken for _, photo, taken, *_ in rows if taken}  # a copy may have lost its own
    rows = [(path, photo, taken or dates.get(photo), *sizes) for path, photo, taken, *sizes in rows]
    rows = [row for row in rows if period.holds(row[2])]
    at_hand = [row for row in rows if os.path.isfile(row[0])]
    online = {row[1] for row in at_hand}
    missing = list({row[1]: row for row in rows if row[1] not in online}.values())
    found = _known(sql, at_hand) + [replace(one, offline=True) for one in _known(sql, missing)]
    return sorted(found, key=lambda photo: (not photo.taken, photo.taken or "", photo.path))


def photos_at(sql: Connection, paths: Sequence[bytes]) -> dict[bytes, KnownPhoto]:
    rows: list[tuple] = []
    for start in range(0, len(paths), _AT_ONCE):
        some = paths[start : start + _AT_ONCE]
        rows += sql.execute(f"{_FILES} WHERE path IN ({','.join('?' * len(some))})", some)
    return {row[0]: photo for row, photo in zip(rows, _known(sql, rows), strict=True)}


def _known(sql: Connection, files: Sequence[Sequence[Any]]) -> list[KnownPhoto]:
    query = f"""SELECT photo, faces.id, box, {people.GROUP}, person IS NOT NULL, problem, span
        FROM faces {people.WITH_PEOPLE} WHERE photo {AMONG}"""
    by_photo, photos = defaultdict(list), []
    for photo, *face in sql.execute(query, listed({row[1] for row in files})):
        by_photo[photo].append(face)
    for path, photo, taken, *sizes in files:
        faces, size = [], (sizes[0], sizes[1])
        for face, text, name, label, confirmed, problem, span in by_photo[photo]:
            box = scaled(json.loads(text), sizes[2:], size) if text else None
            group = people.group_name(name, label)
            faces.append(KnownFace(face, box, group, bool(confirmed), problem, read_span(span)))
        if any(face.span for face in faces):
            faces.sort(key=lambda face: face.span or ())
        elif len(faces) > 1 and size[0]:
            faces.sort(key=lambda face: -prominence(face.box, size) if face.box else 0)
        photos.append(KnownPhoto(os.fsdecode(path), tuple(faces), taken))
    return photos


def _bound(date: Date) -> str:
    """A year, month or day, as the start of the dates that lie in it."""
    text = date.isoformat()[:10] if isinstance(date, datetime.date) else str(date or "")
    if not text:
        return ""
    if found := re.fullmatch(r"(\d{4})(?:[-/.:](\d\d?)(?:[-/.:](\d\d?))?)?", text.strip()):
        parts = [int(part) for part in found.groups() if part]
        try:
            return datetime.date(*[*parts, 1, 1][:3]).isoformat()[: 1 + 3 * len(parts)]
        except ValueError:
            pass
    raise MienError(f"{text} is no date: give the year first, as in 2019, 2019-07 or 2019-07-14")
