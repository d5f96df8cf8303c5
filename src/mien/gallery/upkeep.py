"""Going through all of a gallery: to check it, to prune it, or to move it to another model."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection

from mien.batch import Batch
from mien.errors import MienError, ModelError
from mien.gallery import decisions, history, index, records
from mien.gallery.finding import read_box
from mien.gallery.people import named_people
from mien.gallery.results import Flaw, Health, Upgrade
from mien.gallery.store import GalleryError
from mien.images import Picture
from mien.matching.screening import CONTRADICTS, outliers
from mien.matching.template import Template
from mien.pipeline.engine import Engine

_CHUNK = 2_000  # crops in memory at once
_NAMED = 20  # people in a message

_EVERYTHING = """SELECT name, faces.id, template, problem, jpeg FROM faces
    LEFT JOIN people ON people.id = person LEFT JOIN crops ON face = faces.id
    WHERE faces.id IN (SELECT id FROM faces WHERE person IS ?) AND template IS NOT NULL"""

_TWICE = """SELECT min(name), max(name) FROM people JOIN faces ON people.id = person
    GROUP BY photo, template HAVING min(name) != max(name)"""

_NAMESAKES = (
    "SELECT min(name), max(name) FROM people WHERE key NOT NULL GROUP BY key HAVING count(*) > 1"
)


def check(sql: Connection, file: Path | None, engine: Engine) -> Health:
    damage = [text for (text,) in sql.execute("PRAGMA integrity_check") if text != "ok"]
    damage += [f"a row of {row[0]} has no owner" for row in sql.execute("PRAGMA foreign_key_check")]
    (model, model_name), warnings = records.model_of(sql), list(_file_warnings(sql, file))
    flaws = []
    if model != engine.model.id:
        warnings.append(f"filled by the model {model_name} ({model}), not by the one in use")
    for (person,) in [*sql.execute("SELECT id FROM people ORDER BY name"), (None,)]:
        sound, name = {}, None
        for name, face, data, problem, crop in sql.execute(_EVERYTHING, [person]):
            try:
                template = _sound_template(data, crop, model)
                if name and not problem:
                    sound[face] = template
            except MienError as error:
                flaws.append(Flaw(f"of {name or 'nobody'}: {error}", True, face))
        if len(sound) > 1 and model == engine.model.id:
            odd = outliers([], list(sound.values()), engine.model.calibration)
            flaws += [Flaw(f"of {name} {CONTRADICTS}", False, list(sound)[n]) for n in odd]
    for one, other in sql.execute(_NAMESAKES):
        warnings.append(f"{one} and {other} differ only in spelling; merge or rename one")
    for one, other in dict.fromkeys(sql.execute(_TWICE)):
        warnings.append(f"{one} and {other} have the same face of one photo; merge or remove one")
    if not damage and not any(flaw.is_damage for flaw in flaws):
        for block, *packed in sql.execute("SELECT block, photos, vectors, traits FROM sketches"):
            if tuple(packed) != index.pack(sql, block):
                damage.append(f"block {block} of the search index does not match its templates")
    [(faces,)] = sql.execute("SELECT count(*) FROM faces")
    general = [Flaw(text, True) for text in damage] + [Flaw(text, False) for text in warnings]
    return Health(model_name, len(named_people(sql)), faces, (*general, *flaws))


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
        Picture(crop)  # decodes it, which shows any damage
    return template


def prune(sql: Connection, under: Sequence[bytes]) -> list[str]:
    """Forget the missing files, or those in some folders; then the photos that have no file left,
    with their faces. What was enrolled needs no file, and stays."""
    inside = tuple(folder.rstrip(os.sep.encode()) + os.sep.encode() for folder in under)
    paths = (path for (path,) in sql.execute("SELECT path FROM files ORDER BY path"))
    wanted = (path for path in paths if not under or path in under or path.startswith(inside))
    missing = [path for path in wanted if not os.path.isfile(path)]
    sql.executemany("DELETE FROM files WHERE path = ?", [(path,) for path in missing])
    bare = "SELECT id FROM photos WHERE NOT EXISTS (SELECT 1 FROM files WHERE photo = photos.id)"
    query = f"""SELECT faces.id FROM faces JOIN photos ON photos.id = photo
        WHERE photo IN ({bare}) AND (searched OR person IS NULL)"""
    if gone := [face for (face,) in sql.execute(query)]:
        decisions.erase(sql, gone)
    sql.execute(f"DELETE FROM photos WHERE id IN ({bare}) AND id NOT IN (SELECT photo FROM faces)")
    if missing:
        sql.execute("UPDATE gallery SET unswept = unswept + 1")
    return [os.fsdecode(path) for path in missing]


def upgrade(sql: Connection, engine: Engine, drop: bool, batch: Batch) -> Upgrade:
    """Looks and decisions stay as they are."""
    if records.model_of(sql)[0] == engine.model.id:
        return Upgrade(engine.model.name, 0, 0)
    query = """SELECT faces.id, ifnull(name, 'nobody') FROM faces LEFT JOIN people ON people.id =
        person WHERE template IS NOT NULL AND faces.id NOT IN (SELECT face FROM crops)"""
    bare = dict(sql.execute(query).fetchall())
    if bare and not drop:
        names = sorted(set(bare.values()))
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        raise GalleryError(
            f"faces of {', '.join(names[:_NAMED])}{more} were enrolled as templates, which cannot "
            "move to another model. Enrol photos of these people, then upgrade with --drop "
            "(drop=True), which gives up the templates, and anyone who has no photo"
        )
    if bare:
        decisions.erase(sql, list(bare))

    def described(row: tuple[int, str, bytes]) -> tuple[bytes, str | None, int]:
        face, box, crop = row
        try:
            template = engine.embed(crop, boxes=[read_box(box)])
        except MienError as error:
            raise GalleryError(f"photo {face}: {error}; remove it, then upgrade") from None
        return bytes(template), engine.model.calibration.problem(template), face

    query = f"SELECT face, box, jpeg FROM crops WHERE face > ? ORDER BY face LIMIT {_CHUNK}"
    done = last = 0
    while rows := sql.execute(query, [last]).fetchall():
        change = "UPDATE faces SET template = ?, problem = ?, unsorted = 1 WHERE id = ?"
        sql.executemany(change, batch.map(described, rows, "Upgrading"))
        done, last = done + len(rows), rows[-1][0]
    model = engine.model.id, os.fsencode(engine.model.name)
    sql.execute("UPDATE gallery SET model = ?, model_name = ?", model)
    history.forget(sql)
    return Upgrade(engine.model.name, done, len(bare))
