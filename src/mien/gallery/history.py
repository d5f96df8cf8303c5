"""Undoing the user's latest corrections, also after a restart.

While an action is recorded, triggers note each row as it was before its first change. What sorting
moves afterwards is noted under the same action, so that undoing it also parts what it had joined.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection

from mien.errors import MienError
from mien.gallery.results import Action

KEPT = 100  # actions

_FACE = "INSERT INTO undo_faces (action, face, person, aside, source, guess, look)"
_OLD_FACE = f"""{_FACE} VALUES ({{action}}, old.id, old.person, old.aside, old.source, old.guess,
    old.look) ON CONFLICT DO NOTHING"""
_OLD_PERSON = """INSERT INTO undo_people VALUES ({action}, old.id, 0, old.name, old.key, old.label,
    old.hidden) ON CONFLICT DO NOTHING"""
_REJECTION = "INSERT INTO undo_rejections VALUES ({{action}}, {0}.face, {0}.person, {1})"
_SORTING = {"AFTER UPDATE OF look, guess ON faces WHEN old.look IS NOT NULL": _OLD_FACE}
_DECIDING = {
    "AFTER UPDATE OF person, aside, look, guess ON faces": _OLD_FACE,
    "AFTER INSERT ON faces": """INSERT INTO undo_faces (action, face, added)
        VALUES ({action}, new.id, 1)""",
    "BEFORE DELETE ON faces": f"""{_OLD_FACE}; INSERT INTO undo_deleted SELECT {{action}}, old.id,
        old.photo, old.box, old.problem, old.span, old.scene, old.template, crops.box, jpeg
        FROM (SELECT 1) LEFT JOIN crops ON face = old.id""",
    "AFTER UPDATE ON people": _OLD_PERSON,
    "BEFORE DELETE ON people": _OLD_PERSON,
    "AFTER INSERT ON people": """INSERT INTO undo_people (action, person, added)
        VALUES ({action}, new.id, 1)""",
    "AFTER INSERT ON rejections": f"{_REJECTION.format('new', 1)} ON CONFLICT DO NOTHING",
    "BEFORE DELETE ON rejections": f"{_REJECTION.format('old', 0)} ON CONFLICT DO NOTHING",
}

_NOW = "(SELECT {} FROM faces WHERE id = face)"
_LEFT = f"""UPDATE undo_faces SET left_person = {_NOW.format("person")},
    left_aside = {_NOW.format("aside")} WHERE action = ? AND left_aside IS NULL"""
_NAME_TAKEN = """SELECT old.name FROM undo_people old JOIN people USING (name) WHERE action = ?1
    AND id NOT IN (SELECT person FROM undo_people WHERE action = ?1)"""
_REJECTIONS = "SELECT face, person FROM undo_rejections WHERE action = ?1"
_UNDO = (
    # A face that was decided again since, by enrolling or through its XMP, stays as it is.
    """DELETE FROM undo_faces WHERE action = ?1 AND EXISTS (SELECT 1 FROM faces WHERE id = face
        AND (faces.person IS NOT left_person OR faces.aside != left_aside))""",
    """UPDATE people SET name = NULL, key = NULL, label = NULL WHERE id IN (SELECT person
        FROM undo_people WHERE action = ?1 AND NOT added)""",
    """UPDATE people SET name = NULL, key = NULL, label = NULL WHERE id IN (SELECT person
        FROM undo_people WHERE action = ?1 AND added) AND NOT EXISTS (SELECT 1 FROM faces
        WHERE person = people.id AND id NOT IN (SELECT face FROM undo_faces WHERE action = ?1))""",
    """INSERT INTO people (id, name, key, label, hidden) SELECT person, name, key, label, hidden
        FROM undo_people WHERE action = ?1 AND NOT added ON CONFLICT (id) DO UPDATE SET
        name = excluded.name, key = excluded.key, label = excluded.label, hidden =
        excluded.hidden""",
    """INSERT INTO faces (id, photo, box, problem, span, scene, template)
        SELECT face, photo, box, problem, span, scene, template FROM undo_deleted
        WHERE action = ?1""",
    """INSERT INTO crops SELECT face, crop_box, jpeg FROM undo_deleted
        WHERE action = ?1 AND jpeg IS NOT NULL""",
    "DELETE FROM faces WHERE id IN (SELECT face FROM undo_faces WHERE action = ?1 AND added)",
    """UPDATE faces SET person = (SELECT id FROM people WHERE id = old.person), aside = old.aside,
        source = old.source, guess = (SELECT id FROM people WHERE id = old.guess), look = old.look,
        unsorted = 1 FROM undo_faces old WHERE action = ?1 AND faces.id = face""",
    f"DELETE FROM rejections WHERE (face, person) IN ({_REJECTIONS} AND added)",
    f"""INSERT OR IGNORE INTO rejections {_REJECTIONS} AND NOT added
        AND face IN (SELECT id FROM faces) AND person IN (SELECT id FROM people)""",
    """UPDATE faces SET unsorted = 1 WHERE guess IN (SELECT person FROM undo_people
        WHERE action = ?1 AND added)""",
    """DELETE FROM people WHERE id IN (SELECT person FROM undo_people WHERE action = ?1)
        AND name IS NULL AND label IS NULL""",
)


class UndoError(MienError):
    """There is nothing to undo, or something else has happened since."""

    code = "cannot_undo"


@contextmanager
def recording(sql: Connection, text: str) -> Iterator[None]:
    """What changes in this block is one action, which `text` describes."""
    action = sql.execute("INSERT INTO actions (text) VALUES (?)", [text]).lastrowid or 0
    sql.execute("DELETE FROM actions WHERE id <= ?", [action - KEPT])
    with _noting(sql, action, _DECIDING):
        yield


def describe(sql: Connection, text: str) -> None:
    """Put in words the action that is being recorded."""
    sql.execute("UPDATE actions SET text = ? WHERE id = (SELECT max(id) FROM actions)", [text])


@contextmanager
def following(sql: Connection) -> Iterator[None]:
    """What sorting changes in this block follows from the latest action."""
    action = latest(sql)
    with _noting(sql, action.id if action else 0, _SORTING if action else {}):
        yield


def latest(sql: Connection) -> Action | None:
    row = sql.execute("SELECT id, text FROM actions ORDER BY id DESC LIMIT 1").fetchone()
    return Action(*row) if row else None


def undo(sql: Connection, expected: int | None = None) -> Action:
    """Take back the latest action, unless another one was `expected` to be that."""
    if not (action := latest(sql)):
        raise UndoError("there is nothing to undo")
    if expected not in (None, action.id):
        raise UndoError(f"the latest change is now another one: {action.text}")
    if taken := sql.execute(_NAME_TAKEN, [action.id]).fetchone():
        raise UndoError(f'the name "{taken[0]}" has been given again since; rename that person')
    for statement in _UNDO:
        sql.execute(statement, [action.id])
    sql.execute("DELETE FROM actions WHERE id = ?", [action.id])
    sql.execute("UPDATE gallery SET edits = edits + 1")
    return action


def forget(sql: Connection) -> None:
    """It holds names and faces, which an erasure must not leave behind."""
    sql.execute("DELETE FROM actions")


@contextmanager
def _noting(sql: Connection, action: int, triggers: dict[str, str]) -> Iterator[None]:
    """After an error, the transaction's rollback drops the triggers."""
    for number, (event, body) in enumerate(triggers.items()):
        sql.execute(
            f"CREATE TEMP TRIGGER note{number} {event} BEGIN {body.format(action=action)}; END"
        )
    yield
    for number in range(len(triggers)):
        sql.execute(f"DROP TRIGGER note{number}")
    sql.execute(_LEFT, [action])
