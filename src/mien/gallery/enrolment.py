"""Enrolling: examining a photo, which is slow and needs no gallery, then confirming its face."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np

from mien.batch import Batch
from mien.errors import NO_FACE, MienError, NoFaceError
from mien.gallery import decisions, people, records
from mien.gallery.analysis import FileFacts, Searched, Sight, facts_of, pixel_digest
from mien.gallery.filing import Placed, in_frame
from mien.gallery.finding import AMONG, listed
from mien.gallery.records import KeptFace
from mien.gallery.results import Enrolment
from mien.gallery.workplace import Workplace
from mien.images import Picture
from mien.images.boxes import same_face
from mien.images.crops import marked_box
from mien.images.decoding import is_video
from mien.matching.calibration import DEFAULT_RATE
from mien.matching.screening import CONTRADICTS, COPY, screen
from mien.matching.template import Template
from mien.matching.verdict import judge
from mien.names import person_key
from mien.pipeline.engine import Engine, Subject
from mien.pipeline.tracking.clips import MOVING, by_person, watch

Entry = tuple[str, Subject, Any]  # a name, a picture, and its boxes or None

DOUBTED = "doubted"
_POSES = "turned too far", "covered", "badly fitted"  # what a profile may be called


@dataclass(frozen=True)
class Examined:
    """The faces of a photo that may be the person; none if the gallery is known to have the photo.

    A face that `is_placed` was pointed at, and is filed even if it cannot be judged. One that
    `is_vouched` was sorted by mien or the user, and is not tested against the person's others.
    A video's `people` are lists of its tracks, each of one person.
    """

    sight: Sight
    facts: FileFacts | None = None
    is_placed: bool = False
    is_vouched: bool = False
    source: bytes | None = None
    people: list[list[int]] | None = None

    @property
    def candidates(self) -> list[list[int]]:
        """The places in the sight of each one who may be meant, with their best face first."""
        return self.people or [[n] for n, face in enumerate(self.sight.faces) if face.template]


def enroll_all(
    work: Workplace, entries: Sequence[Entry], bgr: bool, cropped: bool, force: bool, batch: Batch
) -> Iterator[Enrolment]:
    def has(name: str, digest: bytes) -> bool:
        query = """SELECT 1 FROM photos JOIN faces ON photo = photos.id JOIN people ON people.id =
            person WHERE substr(digest, 1, 8) = substr(?1, 1, 8) AND digest = ?1 AND key = ?2"""
        with work.store.transaction() as sql:
            return bool(sql.execute(query, (digest, person_key(name))).fetchone())

    # Other processes cannot look into the gallery, and examine every photo.
    engine, known = work.engine, None if batch.leaves_process(len(entries)) else has

    def examined(entry: Entry) -> Examined:
        name, subject, boxes = entry
        return _examine(engine, people.checked_name(name), subject, known, bgr, boxes, cropped)

    coming = batch.attempt(examined, entries, "Enrolling")
    for name, run in groupby(entries, lambda entry: entry[0]):
        some = [(_path_of(subject), next(coming)) for _, subject, _ in run]
        if all(isinstance(photo, MienError) for _, photo in some):
            yield from (_refusal(path, name, error) for path, error in some)
            continue
        with work.transaction(write=True) as sql:
            results = file_examined(sql, work, people.checked_name(name), some, force)
        yield from results
    next(coming, None)  # ends the progress bar and the threads
    work.settle(batch)


def file_examined(
    sql: Connection,
    work: Workplace,
    name: str,
    photos: Sequence[tuple[str | None, Examined | MienError]],
    force: bool,
) -> list[Enrolment]:
    """What becomes of each of one person's photos, which come with their paths."""
    examined = {n: photo for n, (_, photo) in enumerate(photos) if isinstance(photo, Examined)}
    placed = {n: work.filer.place(sql, one.sight, one.facts) for n, one in examined.items()}
    refused = {
        n: cause for n, one in examined.items() if (cause := _tidied(sql, name, one, placed[n]))
    }
    examined = {n: one for n, one in examined.items() if n not in refused}
    _follow_renaming(sql, name, [placed[n] for n in examined])
    filing = _Filing(sql, work, name, force)
    fresh = {n: one for n, one in examined.items() if not filing.has(one, placed[n])}
    chosen = filing.choices(list(fresh.values()), [placed[n] for n in fresh])
    choices = dict(zip(fresh, chosen, strict=True)) | refused
    results = []
    for n, (path, photo) in enumerate(photos):
        if isinstance(photo, MienError) or isinstance(choice := choices.get(n), str):
            results.append(_refusal(path, name, choices.get(n, photo)))
        else:
            results.append(replace(filing.file(photo, choice), path=path))
    return results


def _refusal(path: str | None, name: str, cause: object) -> Enrolment:
    code = DOUBTED if cause == CONTRADICTS else getattr(cause, "code", "unusable_face")
    return Enrolment(path, name, error=str(cause), code=code)


class _Filing:
    """One person's photos going into the gallery."""

    def __init__(self, sql: Connection, work: Workplace, name: str, force: bool) -> None:
        self._sql, self._work, self._force = sql, work, force
        self._who = people.person_named(sql, name) or people.Who(people.new_name(name), None)
        query = "SELECT id, photo, template, problem FROM faces WHERE person = ?"
        rows = sql.execute(query, [self._who.person]).fetchall()
        self._photos = {face: photo for face, photo, _, _ in rows}
        self._templates = {row[0]: records.read_template(row[2]) for row in rows if not row[3]}
        self._vectors = [template.vector for template in self._templates.values()]

    def has(self, photo: Examined, placed: Placed) -> bool:
        return not photo.sight.faces or any(face in self._photos for face in placed.faces)

    def choices(self, photos: list[Examined], placed: list[Placed]) -> list[int | str]:
        """For each photo the candidate to file, or why none. A face that another of the same photo
        is to replace does not speak against it."""
        calibration, again = self._work.engine.model.calibration, {one.photo for one in placed}
        stored = [one for face, one in self._templates.items() if self._photos[face] not in again]
        best = [[photo.sight.faces[one[0]] for one in photo.candidates] for photo in photos]
        faces = [[face.template for face in some if face.template] for some in best]
        is_trusted = self._force or all(one.is_vouched for one in photos)
        found = screen(stored, faces, calibration, is_trusted)
        return [
            0 if (photo.is_placed or self._force) and len(some) == 1 and some[0].problem else choice
            for photo, some, choice in zip(photos, best, found, strict=True)
        ]

    def file(self, photo: Examined, choice: int | None) -> Enrolment:
        sql, filer, sight, name = self._sql, self._work.filer, photo.sight, self._who.name
        placed = filer.place(sql, sight, photo.facts)
        if choice is None or self.has(photo, placed):
            if placed.photo:  # it may lie elsewhere now
                self._store_photo(photo, placed)
            return Enrolment(None, name)
        first, *further = photo.candidates[choice]
        done = self._file_face(photo, placed, first)
        if not done.added:
            return done
        placed = filer.place(sql, sight, photo.facts) if further else placed
        added = [first, *(n for n in further if self._file_face(photo, placed, n).added)]
        spans = sorted(filter(None, (sight.faces[n].span for n in added)))
        return replace(done, spans=tuple(spans), error=sight.error)

    def _file_face(self, photo: Examined, placed: Placed, index: int) -> Enrolment:
        sql, sight, name = self._sql, photo.sight, self._who.name
        face, stored = sight.faces[index], placed.faces[index]
        if stored and not self._force and decisions.is_rejected(sql, stored, self._who.person):
            return Enrolment(None, name, error=f"this face was rejected as {name}", code=DOUBTED)
        may_be_copy = not (stored or photo.is_vouched or face.problem or face.span)
        if may_be_copy and face.template and self._is_copy(face.template):
            return Enrolment(None, name)

        self._who = people.named_or_new(sql, name)
        person, number = self._who.person or 0, self._store_photo(photo, placed)
        source = photo.source or (photo.facts.path if photo.facts else None)
        is_further = index not in [one[0] for one in photo.candidates]
        notes = [] if is_further else self._replace_other(number, face)
        if stored and (rival := _rival(sql, stored, source)):
            notes.append(f"this face is also enrolled as {rival}; merge or remove one of them")
            stored = None
        if stored:
            decisions.confirm(sql, person, [stored], source)
        else:
            frame = records.frame_of(sql, number)
            stored = records.add_face(sql, number, in_frame(face, sight, frame), person, source)
        self._photos[stored] = number
        if face.problem:
            notes.append(
                f"the face is {face.problem}, so it is found by name, and matches no other"
            )
        elif face.template:
            self._vectors.append(face.template.vector)
        return Enrolment(None, name, added=True, note="; ".join(notes) or None)

    def _store_photo(self, photo: Examined, placed: Placed) -> int:
        """The file gets no stamp, so that a scan looks for its other faces and its names."""
        facts = photo.facts and replace(photo.facts, stamp=None)
        query = "SELECT 1 FROM files WHERE path = ? AND digest = ?"
        is_known = facts and self._sql.execute(query, (facts.path, facts.digest)).fetchone()
        return self._work.filer.store_photo(
            self._sql, photo.sight, None if is_known else facts, placed.photo
        )

    def _is_copy(self, template: Template) -> bool:
        vectors = np.array(self._vectors, np.float32).reshape(-1, len(template.vector))
        return bool((vectors @ template.vector).max(initial=0) >= COPY)

    def _replace_other(self, photo: int, new: KeptFace) -> list[str]:
        """The person is in a photo once, unless a mirror shows them again."""
        others = [face for face, at in self._photos.items() if at == photo]
        calibration, known = self._work.engine.model.calibration, self._templates
        wrong = [
            face
            for face in others
            if face not in known
            or not new.template
            or new.problem
            or not judge(new.template, known[face], calibration, DEFAULT_RATE)
        ]
        decisions.take_back(self._sql, wrong)
        self._photos = {face: at for face, at in self._photos.items() if face not in wrong}
        return ["it replaces another face of this photo"] if wrong else []


def _rival(sql: Connection, face: int, source: bytes | None) -> str | None:
    """Whom else the face was confirmed as, unless its file has been moved to this person's
    folder."""
    query = "SELECT name, source FROM faces JOIN people ON people.id = person WHERE faces.id = ?"
    name, old = sql.execute(query, [face]).fetchone() or (None, None)
    is_refiled = source and old and _is_gone(old)
    return None if is_refiled else name


def _tidied(sql: Connection, name: str, photo: Examined, placed: Placed) -> str | None:
    """Why a photo is not this person's, if it lies in someone's own folder within theirs."""
    key, path = person_key(name), Path(os.fsdecode(photo.facts.path if photo.facts else ""))
    folders = [person_key(part) for part in path.parts[:-1]]
    inner = folders[folders.index(key) + 1 :] if key in folders else []
    if not inner:
        return None
    query = f"SELECT name FROM faces JOIN people ON people.id = person WHERE faces.id {AMONG}"
    for (other,) in sql.execute(query, listed(filter(None, placed.faces))):
        if other and person_key(other) != key and person_key(other) in inner:
            whose = f"it is {other}'s, whose folder lies in {name}"
            return f"{whose}; only the top folder names a person"
    return None


def _follow_renaming(sql: Connection, name: str, placed: Sequence[Placed]) -> None:
    """If the faces were enrolled from a person's folder that is gone, it has become this one."""
    query = f"""SELECT person, name, source FROM faces JOIN people ON people.id = person
        WHERE faces.id {AMONG} AND source IS NOT NULL AND name IS NOT NULL"""
    faces = [face for one in placed for face in one.faces if face]
    rows = sql.execute(query, listed(faces)).fetchall()
    renamed = {
        person
        for person, old, source in rows
        for folder in Path(os.fsdecode(source)).parents
        if person_key(folder.name) == person_key(old)
        and _is_gone(folder)
        and folder.parent.is_dir()
    }
    if len(renamed) == 1 and not people.person_named(sql, name):
        people.set_name(sql, renamed.pop(), name)


def _is_gone(path: bytes | Path) -> bool:
    return os.path.isabs(path) and not os.path.lexists(path)


def _path_of(subject: Subject) -> str | None:
    return os.fsdecode(subject) if isinstance(subject, str | os.PathLike) else None


def _examine(
    engine: Engine,
    name: str,
    subject: Subject,
    known: Callable[[str, bytes], bool] | None,
    bgr: bool,
    boxes: Any,
    cropped: bool,
) -> Examined:
    if template := engine.stored(subject):
        face = KeptFace(template, engine.model.calibration.problem(template))
        return Examined(Sight(hashlib.sha256(bytes(template)).digest(), (face,)))
    if is_video(subject):
        return _examine_video(engine, subject, boxes is not None or cropped)
    picture, path = Picture.of(subject, bgr, lazy=True), _path_of(subject)  # type: ignore[arg-type]
    facts = facts_of(path, None, picture) if path and os.path.isfile(path) else None
    if boxes is None and known and known(name, digest := pixel_digest(picture)):
        return Examined(Sight(digest, (), picture.size), facts)
    crop_box = marked_box(picture) if boxes is None else None
    if not (faces := engine.detect(picture, boxes=crop_box or boxes, cropped=cropped)):
        raise NoFaceError(NO_FACE)
    places = [
        region.box
        for region in (facts.regions if facts else ())
        if person_key(region.name) == person_key(name) and not region.is_guess
    ]
    tagged = [face for face in faces if any(same_face(face.box, place) for place in places)]
    meant = tagged or faces
    is_profile = (boxes is not None or tagged) and meant[0].problem in _POSES
    is_placed = bool(crop_box or is_profile)
    return Examined(Sight.of(picture, meant, Searched.NO), facts, is_placed)


def _examine_video(engine: Engine, file: Any, is_placed: bool) -> Examined:
    if is_placed:
        raise MienError(MOVING)
    if not (video := watch(engine.model, file, crops=True)).tracks:
        raise NoFaceError(video.error or NO_FACE)
    everyone = by_person(video.tracks, engine.model.calibration)
    # A track that cannot be judged is mostly a turned head of someone who has a better one.
    clear = [one for one in everyone if not video.tracks[one[0]].problem]
    facts = facts_of(path, None) if (path := _path_of(file)) else None
    return Examined(Sight.of_video(video, Searched.NO), facts, people=clear or everyone[:1])
