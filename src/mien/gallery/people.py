"""Names and labels: whom they mean, and which faces they have.

A *person* is someone of whom the user has confirmed a face. They have a name, or only a label such
as "unnamed-007" if faces were put together without one. Other labels are those of looks.
"""

import difflib
import unicodedata
from sqlite3 import Connection
from typing import NamedTuple

from mien.errors import MienError
from mien.gallery.results import Person
from mien.gallery.store import UnknownPersonError
from mien.names import bare_key, person_key
from mien.recognition.grouping.names import is_unnamed, number_of, unnamed

# For a query on `faces`: the join, and the two columns that `group_name` takes.
WITH_PEOPLE = "LEFT JOIN people ON people.id = coalesce(person, guess)"
GROUP = "name, coalesce(label, look)"
# For a query on `people`: the number of their faces, confirmed and guessed.
FACE_COUNT = """(SELECT count(*) FROM faces WHERE person = people.id)
    + (SELECT count(*) FROM faces WHERE guess = people.id)"""


class Who(NamedTuple):
    """A person, or else an unnamed look."""

    name: str
    person: int | None
    look: int | None = None

    @property
    def condition(self) -> str:
        """What is true of their rows in `faces`."""
        if self.person:
            return f"(person = {self.person:d} OR guess = {self.person:d})"
        return f"(look = {self.look:d} AND +person IS NULL AND guess IS NULL)"

    def faces(self, sql: Connection) -> list[int]:
        return sorted(
            face for (face,) in sql.execute(f"SELECT id FROM faces WHERE {self.condition}")
        )


def group_name(name: str | None, label: int | None) -> str | None:
    return name or (unnamed(label) if label else None)


def checked_name(name: str) -> str:
    """Composed, so that "é" is one name whether a keyboard or macOS's folders spelt it."""
    if not isinstance(name, str) or not name.strip():
        raise MienError("a name must be text, and not empty")
    if any(char == "\0" or unicodedata.category(char) == "Cs" for char in name):
        raise MienError(f"the name {name!a} is not valid text")
    return unicodedata.normalize("NFC", name)


def person_named(sql: Connection, name: str) -> Who | None:
    """In any letter case and spacing. Format 1 allowed two such people, so the exact one wins."""
    name = checked_name(name)
    query = "SELECT name, id FROM people WHERE key = ? ORDER BY name != ?, id"
    row = sql.execute(query, (person_key(name), name)).fetchone()
    return Who(*row) if row else None


def meant_by(sql: Connection, text: str) -> Who | None:
    """The person or group that a user means, who may have left accents out."""
    if found := person_named(sql, text):
        return found
    if label := number_of(text.lower()):
        row = sql.execute("SELECT id FROM people WHERE label = ?", [label]).fetchone()
        found = Who(unnamed(label), row[0]) if row else Who(unnamed(label), None, label)
        return found if found.faces(sql) else None
    wanted, query = bare_key(text), "SELECT name, id FROM people WHERE name IS NOT NULL"
    alike = [Who(*row) for row in sql.execute(query) if bare_key(row[0]) == wanted]
    if len(alike) > 1:
        raise MienError(f'"{text}" may be {_either([one.name for one in alike])}')
    return alike[0] if alike else None


def known(sql: Connection, text: str) -> Who:
    """As `meant_by`, but an unknown name is an error that suggests the nearest."""
    if found := meant_by(sql, text):
        return found
    names, wanted = {bare_key(one.name): one.name for one in named_people(sql)}, bare_key(text)
    containing = [key for key in names if wanted in key]
    near = containing or difflib.get_close_matches(wanted, names, n=3, cutoff=0.5)
    advice = f"; did you mean {_either([names[key] for key in near[:3]])}?" if near else ""
    raise UnknownPersonError(f'the gallery has nobody named "{text}"{advice}')


def named_or_new(sql: Connection, name: str) -> Who:
    if found := person_named(sql, name):
        return found
    name = new_name(name)
    added = sql.execute("INSERT INTO people (name, key) VALUES (?, ?)", (name, person_key(name)))
    return Who(name, added.lastrowid)


def new_name(name: str) -> str:
    if is_unnamed(checked_name(name).lower()):
        raise UnknownPersonError(f'the gallery has no group "{name}", and that cannot be a name')
    return checked_name(name)


def set_name(sql: Connection, person: int, name: str) -> None:
    """A stranger who was hidden is shown again, once they have a name."""
    query = """UPDATE people SET name = ?, key = ?, label = NULL, hidden = hidden AND name NOT NULL
        WHERE id = ?"""
    sql.execute(query, (name := new_name(name), person_key(name), person))
    sql.execute("UPDATE gallery SET edits = edits + 1")


def new_labels(sql: Connection, count: int = 1) -> range:
    """A label is never used twice, so an old one cannot come to mean someone else."""
    [(last,)] = sql.execute("SELECT labels FROM gallery")
    sql.execute("UPDATE gallery SET labels = ?", [last + count])
    return range(last + 1, last + count + 1)


def named_people(sql: Connection) -> list[Person]:
    query = f"SELECT name, {FACE_COUNT} FROM people WHERE name IS NOT NULL ORDER BY name"
    return [Person(name, count) for name, count in sql.execute(query) if count]


def unnamed_groups(sql: Connection) -> list[Person]:
    """The largest first."""
    query = f"""SELECT coalesce(label, look) AS number, count(*) AS size FROM faces {WITH_PEOPLE}
        WHERE name IS NULL AND number GROUP BY number ORDER BY size DESC, number"""
    return [Person(unnamed(label), count) for label, count in sql.execute(query)]


def _either(names: list[str]) -> str:
    return " or ".join(f'"{name}"' for name in names)
