"""Enrolling: examining a photo, which is slow and needs no gallery, then filing its face."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from mien.errors import NO_FACE, MienError, NoFaceError
from mien.gallery.records import KeptFace, add_photo, checked_name, read_template, templates_of
from mien.gallery.results import Enrolment
from mien.images import Picture
from mien.images.boxes import same_face
from mien.images.crops import crop_face
from mien.matching.calibration import Calibration
from mien.matching.scores import TemplateArrays
from mien.matching.screening import is_copy, screen
from mien.matching.template import Template
from mien.pipeline.engine import Engine, Subject
from mien.pipeline.face import Face

_SAME_PHOTO = "FROM photos JOIN people ON people.id = person WHERE digest = ?"


@dataclass(frozen=True)
class ExaminedPhoto:
    """A photo's faces that may be the person; none if the gallery is known to have the photo."""

    digest: bytes
    faces: tuple[KeptFace, ...]


def path_of(subject: Subject) -> str | None:
    return os.fsdecode(subject) if isinstance(subject, str | os.PathLike) else None


def examine(
    engine: Engine,
    name: str,
    subject: Subject,
    known: Callable[[str, bytes], bool] | None,
    bgr: bool,
    boxes: Any,
    cropped: bool,
) -> ExaminedPhoto:
    """A photo is known by its pixels' digest, so that tagging or moving it changes nothing."""
    if template := engine.stored(subject):
        return ExaminedPhoto(hashlib.sha256(bytes(template)).digest(), (KeptFace(template),))
    picture = Picture.of(subject, bgr)  # type: ignore[arg-type]
    digest = hashlib.sha256(picture.view(picture.working_level).pixels.data).digest()
    if known and known(name, digest):
        return ExaminedPhoto(digest, ())
    faces = engine.detect(picture, boxes=boxes, cropped=cropped)
    if not faces:
        raise NoFaceError(NO_FACE)
    if len(faces) > 1 and (path := path_of(subject)):
        faces = _tagged(path, name, faces) or faces
    kept = (KeptFace(face.template, *crop_face(picture, face.box)) for face in faces)
    return ExaminedPhoto(digest, tuple(kept))


def _tagged(path: str, name: str, faces: list[Face]) -> list[Face]:
    """The faces that the photo's XMP gives this name."""
    from mien.storage.xmp import read_regions

    wanted = checked_name(name).strip().casefold()
    places = [box for tag, box in read_regions(path) if checked_name(tag).casefold() == wanted]
    return [face for face in faces if any(same_face(face.box, place) for place in places)]


def has_photo(sql: Connection, name: str, digest: bytes) -> bool:
    return bool(sql.execute(f"SELECT 1 {_SAME_PHOTO} AND name = ?", (digest, name)).fetchone())


def file_examined(
    sql: Connection,
    name: str,
    photos: Sequence[tuple[str | None, ExaminedPhoto | MienError]],
    calibration: Calibration,
    force: bool,
) -> list[Enrolment]:
    """What becomes of each of one person's photos, which come with their paths."""
    fresh = {
        photo.digest: [face.template for face in photo.faces]
        for _, photo in photos
        if isinstance(photo, ExaminedPhoto)
        and photo.faces
        and not has_photo(sql, name, photo.digest)
    }
    stored = templates_of(sql, name) if fresh else []
    choices = dict(zip(fresh, screen(stored, [*fresh.values()], calibration, force), strict=True))
    chosen = [fresh[digest][n] for digest, n in choices.items() if isinstance(n, int)]
    vectors, held = TemplateArrays.of([*stored, *chosen]).vectors, len(stored)

    results = []
    for path, photo in photos:
        if isinstance(photo, MienError):
            result = Enrolment(path, name, error=str(photo))
        elif has_photo(sql, name, photo.digest):
            result = Enrolment(path, name)
        elif isinstance(choice := choices.get(photo.digest, "was removed meanwhile"), str):
            result = Enrolment(path, name, error=choice)
        elif is_copy((face := photo.faces[choice]).template, vectors[:held]):
            result = Enrolment(path, name)
        else:
            note = _other_names(sql, photo.digest, face.template)
            add_photo(sql, name, face, photo.digest, path)
            vectors[held], held = face.template.vector, held + 1
            result = Enrolment(path, name, added=True, note=note)
        results.append(result)
    return results


def _other_names(sql: Connection, digest: bytes, template: Template) -> str | None:
    rows = sql.execute(f"SELECT name, template {_SAME_PHOTO}", [digest])
    names = [
        n for n, data in rows if is_copy(template, TemplateArrays.of([read_template(data)]).vectors)
    ]
    return (
        f"this face is also enrolled as {', '.join(names)}; merge or remove one of them"
        if names
        else None
    )
