"""What a gallery's methods return."""

from dataclasses import dataclass, field
from typing import Any

from mien.images.boxes import Box
from mien.matching.naming import JsonFields


@dataclass(frozen=True)
class Enrolment:
    """What became of one photo: it was `added`, was there already, or has an `error`."""

    path: str | None
    name: str
    added: bool = False
    error: str | None = None
    note: str | None = None

    def to_json(self) -> dict[str, Any]:
        if self.error:
            return {"path": self.path, "error": self.error}
        record = {"path": self.path, "name": self.name, "added": self.added}
        return record | ({"note": self.note} if self.note else {})


@dataclass(frozen=True)
class Person(JsonFields):
    name: str
    photos: int


@dataclass(frozen=True)
class StoredPhoto:
    """`crop` is a JPEG file with the face at `box`. An enrolled template has neither."""

    id: int
    path: str | None
    box: Box | None
    crop: bytes | None = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "path": self.path, "has_crop": self.crop is not None}


@dataclass(frozen=True)
class Health(JsonFields):
    """`damage` is what is wrong with the file; `warnings` are worth a look."""

    model: str
    people: int
    photos: int
    damage: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Upgrade(JsonFields):
    """How many photos got a new template, and how many were dropped for lack of a crop."""

    model: str
    photos: int
    dropped: int
