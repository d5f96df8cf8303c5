"""What a gallery's methods return."""

from dataclasses import dataclass, field
from typing import Any

from mien.images.boxes import Box, Span
from mien.json_fields import JsonFields


@dataclass(frozen=True)
class Enrolment:
    """What became of one photo: it was `added`, was there already, or has an `error`. A video that
    is cut off can be both added and in error; `spans` are those of the tracks that were added."""

    path: str | None
    name: str
    added: bool = False
    error: str | None = None
    note: str | None = None
    code: str | None = None  # of the error; `force` overrides one that is "doubted"
    spans: tuple[Span, ...] = ()

    def to_json(self) -> dict[str, Any]:
        if self.error and not self.added:
            return {"path": self.path, "error": self.error}
        record = {"path": self.path, "name": self.name, "added": self.added}
        tracks = [span._asdict() for span in self.spans]
        rest = {"note": self.note, "faces": tracks, "error": self.error}
        return record | {key: value for key, value in rest.items() if value}


@dataclass(frozen=True)
class Person(JsonFields):
    """`photos` counts their faces: those that were confirmed, and those that mien has added."""

    name: str
    photos: int


@dataclass(frozen=True)
class StoredPhoto:
    """One face of a person. `crop` is a JPEG file with it at `box`; a bare template has neither."""

    id: int
    path: str | None
    box: Box | None
    crop: bytes | None = field(repr=False)
    confirmed: bool = True

    def to_json(self) -> dict[str, Any]:
        record = {"id": self.id, "path": self.path, "has_crop": self.crop is not None}
        return record | {"confirmed": self.confirmed}


@dataclass(frozen=True)
class KnownFace:
    """A face that a gallery holds.

    Attributes
    ----------
    id : the same in every copy of its photo, and for good
    box : None if format 1 enrolled it, until its photo is scanned
    group : a person's name, or a label such as "unnamed-007"; None if it is in no group
    confirmed : whether the user has said so, or it is mien's guess
    problem : why it cannot be judged
    span : in a video, its `start` and `end`, and the `time` at which it has its box
    """

    id: int
    box: Box | None
    group: str | None
    confirmed: bool
    problem: str | None
    span: Span | None = None

    def to_json(self) -> dict[str, Any]:
        record = {key: value for key, value in vars(self).items() if key != "span"}
        times = self.span._asdict() if self.span else {}
        return record | {"box": self.box and list(self.box)} | times


@dataclass(frozen=True)
class KnownPhoto:
    """A file and its faces, the main one first; or the `error` that kept it from being scanned. A
    video's faces are in the order of time, and one that is cut off has both.

    `taken` is like "2019-07-14T16:05:00", by the camera's clock. An `offline` file is missing.
    """

    path: str
    faces: tuple[KnownFace, ...] = ()
    taken: str | None = None
    offline: bool = False
    error: str | None = None

    def __fspath__(self) -> str:
        return self.path

    def to_json(self) -> dict[str, Any]:
        faces = [face.to_json() for face in self.faces]
        if self.error:
            return {"path": self.path, "error": self.error} | ({"faces": faces} if faces else {})
        return {"path": self.path, "faces": faces, "taken": self.taken, "offline": self.offline}


@dataclass(frozen=True)
class Question(JsonFields):
    """Are these `faces`, of `group`, the person or group `name`? `assign` says yes, `reject` no."""

    name: str
    group: str | None
    faces: tuple[int, ...]
    probability: float


@dataclass(frozen=True)
class Tagging:
    """A photo whose `sidecar` has its names; `changed` if it had to be written."""

    path: str
    sidecar: str | None = None
    changed: bool = False
    note: str | None = None
    error: str | None = None

    def to_json(self) -> dict[str, Any]:
        record = {"path": self.path, "sidecar": self.sidecar, "changed": self.changed}
        return record | ({"note": self.note} if self.note else {})


@dataclass(frozen=True)
class Flaw(JsonFields):
    """What a check found. If it is about a `face`, `text` continues the words "a photo"."""

    text: str
    is_damage: bool
    face: int | None = None

    def __str__(self) -> str:
        return f"photo {self.face} {self.text}" if self.face else self.text


@dataclass(frozen=True)
class Health(JsonFields):
    """`damage` is what is wrong with the file; `warnings` are worth a look."""

    model: str
    people: int
    photos: int
    flaws: tuple[Flaw, ...]

    @property
    def damage(self) -> tuple[str, ...]:
        return tuple(str(flaw) for flaw in self.flaws if flaw.is_damage)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(str(flaw) for flaw in self.flaws if not flaw.is_damage)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"damage": self.damage, "warnings": self.warnings}


@dataclass(frozen=True)
class Action(JsonFields):
    """A correction that can be undone."""

    id: int
    text: str


@dataclass(frozen=True)
class Upgrade(JsonFields):
    """How many faces got a new template, and how many were dropped for lack of a crop."""

    model: str
    photos: int
    dropped: int
