"""Going through all of a gallery's photos: to check them, or to move them to another model."""

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from sqlite3 import Connection

from mien.batch import Batch
from mien.errors import MienError, ModelError
from mien.gallery import index, records
from mien.gallery.results import Health, Upgrade
from mien.gallery.store import GalleryError
from mien.images import Picture
from mien.matching.screening import CONTRADICTS, outliers
from mien.matching.template import Template
from mien.pipeline.engine import Engine

_CHUNK = 2_000  # crops in memory at once
_NAMED = 20  # people in a message

_EVERYTHING = """SELECT name, photos.id, template, crop FROM people
    JOIN photos ON people.id = person ORDER BY name"""

_TWICE = """SELECT min(name), max(name) FROM people JOIN photos ON people.id = person
    GROUP BY digest, template HAVING min(name) != max(name)"""


def check(sql: Connection, file: Path | None, engine: Engine) -> Health:
    damage = [text for (text,) in sql.execute("PRAGMA integrity_check") if text != "ok"]
    damage += [f"a row of {row[0]} has no owner" for row in sql.execute("PRAGMA foreign_key_check")]
    (model, model_name), warnings = records.model_of(sql), list(_file_warnings(sql, file))
    if model != engine.model.id:
        warnings.append(f"filled by the model {model_name} ({model}), not by the one in use")
    people = photos = 0
    for name, rows in groupby(sql.execute(_EVERYTHING), lambda row: row[0]):
        people, sound = people + 1, {}
        for _, photo, data, crop in rows:
            photos += 1
            try:
                sound[photo] = _sound_template(data, crop, model)
            except MienError as error:
                damage.append(f"photo {photo} of {name}: {error}")
        if len(sound) > 1 and model == engine.model.id:
            odd = outliers([], list(sound.values()), engine.model.calibration)
            warnings += [f"photo {list(sound)[n]} of {name} {CONTRADICTS}" for n in odd]
    for one, other in dict.fromkeys(sql.execute(_TWICE)):
        warnings.append(f"{one} and {other} have the same face of one photo; merge or remove one")
    stored = () if damage else sql.execute("SELECT block, photos, vectors, traits FROM sketches")
    for block, *packed in stored:
        if tuple(packed) != index.pack(sql, block):
            damage.append(f"block {block} of the search index does not match its templates")
    return Health(model_name, people, photos, tuple(damage), tuple(warnings))


def _file_warnings(sql: Connection, file: Path | None) -> Iterator[str]:
    if sql.execute("SELECT 1 FROM gallery WHERE unswept").fetchone():
        yield "a removal was interrupted, and traces may remain; run it again"
    if file and os.name == "posix" and file.stat().st_mode & 0o077:
        yield "other users can open the file; `chmod 600` makes it private"


def _sound_template(data: bytes, crop: bytes | None, model: str) -> Template:
    template = Template.from_bytes(data)
    if template.model != model:
        raise ModelError(f"its template is of the model {template.model}")
    if crop is not None:
        Picture(crop)
    return template


def upgrade(sql: Connection, engine: Engine, drop: bool, batch: Batch) -> Upgrade:
    if records.model_of(sql)[0] == engine.model.id:
        return Upgrade(engine.model.name, 0, 0)
    query = "SELECT name FROM photos JOIN people ON people.id = person WHERE crop IS NULL"
    bare = [name for (name,) in sql.execute(query)]
    if bare and not drop:
        names = sorted(set(bare))
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        raise GalleryError(
            f"faces of {', '.join(names[:_NAMED])}{more} were enrolled as templates, which cannot "
            "move to another model. Enrol photos of these people, then upgrade with --drop "
            "(drop=True), which gives up the templates, and anyone who has no photo"
        )
    sql.execute("DELETE FROM photos WHERE crop IS NULL")

    def described(row: tuple) -> Template:
        photo = records.stored_photo(*row)
        try:
            return engine.embed(photo.crop or b"", boxes=[photo.box])
        except MienError as error:
            raise GalleryError(f"photo {photo.id}: {error}; remove it, then upgrade") from None

    query = f"SELECT {records.STORED_PHOTO} FROM photos WHERE id > ? ORDER BY id LIMIT {_CHUNK}"
    done = last = 0
    while rows := sql.execute(query, [last]).fetchall():
        for row, template in zip(rows, batch.map(described, rows, "Upgrading"), strict=True):
            sql.execute("UPDATE photos SET template = ? WHERE id = ?", (bytes(template), row[0]))
        done, last = done + len(rows), rows[-1][0]
    model = engine.model.id, os.fsencode(engine.model.name)
    sql.execute("UPDATE gallery SET model = ?, model_name = ?", model)
    records.note_edit(sql, removal=bool(bare))
    index.store_blocks(sql)
    return Upgrade(engine.model.name, done, len(bare))
