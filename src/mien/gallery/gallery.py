"""`Gallery`: a photo library's faces, and who they are."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.errors import MienError
from mien.gallery import (
    decisions,
    enrolment,
    finding,
    people,
    questions,
    records,
    scanning,
    tags,
    upkeep,
)
from mien.gallery.analysis import stored_path
from mien.gallery.correcting import Corrections, Ids
from mien.gallery.enrolment import Entry
from mien.gallery.finding import Date
from mien.gallery.records import KeptFace
from mien.gallery.results import (
    Action,
    Enrolment,
    Health,
    KnownPhoto,
    Person,
    Question,
    StoredPhoto,
    Tagging,
    Upgrade,
)
from mien.gallery.store import GalleryError, Store, UnknownPersonError
from mien.gallery.workplace import Workplace
from mien.images import find_pictures
from mien.images.boxes import Box, Span
from mien.images.decoding import FilePath
from mien.matching import naming
from mien.matching.calibration import DEFAULT_RATE
from mien.matching.naming import Candidate as Candidate
from mien.matching.naming import Identification as Identification
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template
from mien.pipeline.engine import Engine, Subject
from mien.pipeline.face import Face
from mien.pipeline.stages import ModelName

Paths = FilePath | Iterable[FilePath]


class Gallery:
    """Photos, faces, people and the user's decisions in one SQLite file. Threads can share one, and
    processes can share the file.

    A missing file is made, unless `create` is off; the path ":memory:" makes none. Pictures, `bgr`,
    `boxes` and `cropped` are as for `Engine`.

    Only the model that filled the gallery can scan, enroll and identify; any can do upkeep.
    Given "default", `engine` is that of the shipped model that filled it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        engine: Engine | ModelName = "default",
        *,
        create: bool = True,
    ) -> None:
        self._given = engine if isinstance(engine, Engine) else Engine(engine or "default")
        model = self._given.model
        self._store = Store(path, (model.id, model.name) if create else None)
        try:
            self.workplace = Workplace(self._store, self._given)
        except BaseException:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"Gallery({self._store.path!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def engine(self) -> Engine:
        return self.workplace.engine

    def close(self) -> None:
        self._store.close()

    def scan(
        self,
        paths: Paths,
        *,
        exclude: Sequence[str] = (),
        cropped: bool = False,
        again: bool = False,
        batch: Batch = ALL_CORES,
    ) -> list[KnownPhoto]:
        """Add or refresh the photos and videos in some files and folders, and sort their faces.

        A file that cannot be read gets an `error`. `again` analyses unchanged ones too.
        """
        found = find_pictures(_several(paths), exclude, videos=True)
        return scanning.scan(self.workplace, found, cropped, again, batch)

    def find(
        self, *names: str, like: Subject | None = None, since: Date = None, until: Date = None
    ) -> list[KnownPhoto]:
        """The photos that show all of these people or groups, and the main face of `like`, by date.

        `since` and `until` are dates, or text such as "2019" or "2019-07"; both are included.
        """
        if not all(isinstance(name, str) for name in names):
            raise MienError('give each name as an argument: find("Ada", "Bob")')
        example = None if like is None else self.engine.embed(like)
        alike = questions.photos_like(self.workplace, example) if example else None
        with self._store.transaction() as sql:
            return finding.find(sql, names, since, until, alike)

    def assign(self, name: str, faces: Ids) -> Person:
        """Say that faces are this person, who may be new, or belong to this unnamed group."""
        return Corrections(self.workplace).assign(name, faces)

    def reject(self, name: str, faces: Ids) -> Person:
        """Say that faces are not this person or group, until they are assigned to it."""
        return Corrections(self.workplace).reject(name, faces)

    def undo(self) -> Action:
        """Take back the latest `assign`, `reject`, `rename`, or correction on the page."""
        return Corrections(self.workplace).undo()

    def questions(self, limit: int = 20) -> list[Question]:
        """Doubtful faces and likely merges, the most rewarding first."""
        return questions.questions(self.workplace, limit)

    def write_xmp(self, *, adobe: bool = False, batch: Batch = ALL_CORES) -> list[Tagging]:
        """Bring the sidecars up to date with the names that `find` goes by. `adobe` makes `a.xmp`,
        which Lightroom reads, for any photo, and not only for RAW files."""
        return list(tags.write_names(self._store, adobe, batch))

    def enroll(
        self,
        name: str,
        pictures: Subject | Iterable[Subject],
        *,
        bgr: bool = False,
        boxes: Sequence[Any] | None = None,
        cropped: bool = False,
        force: bool = False,
    ) -> list[Enrolment]:
        """File photos under `name`, and say what became of each. Raises if all were refused.

        `boxes` has an entry for each picture: a box, several, or None. `force` files a photo even
        if it contradicts the person's others.
        """
        if isinstance(pictures, str | os.PathLike) and os.path.isdir(pictures):
            pictures = find_pictures([pictures])
        if isinstance(pictures, Iterable) and not _is_one(pictures):
            subjects: list[Any] = list(pictures)
        else:
            subjects, boxes = [pictures], [boxes]
        if boxes is not None and len(boxes) != len(subjects):
            raise MienError("boxes needs an entry for each picture")
        places = [None] * len(subjects) if boxes is None else boxes
        name = people.checked_name(name)
        entries = [(name, subject, place) for subject, place in zip(subjects, places, strict=True)]
        results = list(self.enroll_all(entries, bgr=bgr, cropped=cropped, force=force))
        if all(result.error and not result.added for result in results):
            causes = (f"{r.path or f'picture {n}'}: {r.error}" for n, r in enumerate(results, 1))
            cause = "; ".join(islice(causes, 5)) or "no pictures were given"
            raise MienError(f"{name} was not enrolled: {cause}")
        return results

    def enroll_all(
        self,
        entries: Sequence[Entry],
        *,
        bgr: bool = False,
        cropped: bool = False,
        force: bool = False,
        batch: Batch = ALL_CORES,
    ) -> Iterator[Enrolment]:
        """`enroll` for `(name, picture, boxes)` of many people, with each one's side by side.

        The results come in order, each once it is on the disk. A refusal is a result's `error`.
        """
        self.require_model()
        return enrolment.enroll_all(self.workplace, entries, bgr, cropped, force, batch)

    def identify(
        self,
        picture: Subject | Sequence[Face | Template | KeptFace],
        *,
        fmr: float | None = None,
        bgr: bool = False,
        boxes: Any = None,
        cropped: bool = False,
    ) -> list[Identification]:
        """Who each face is, the main one first. A list stands for the faces of one photo.
        A video gives an answer for each track, with its `start` and `end`.

        `fmr` is the share of strangers that may be named: 1 in 100, or less in proportion if the
        engine is stricter than by default.
        """
        calibration = self.engine.model.calibration
        if fmr is None:
            fmr = naming.STRANGER_RATE * min(self.engine.fmr / DEFAULT_RATE, 1)
        calibration.check_rate(fmr, naming.STRANGER_RATE)
        faces = self._faces(picture, bgr, boxes, cropped)
        probes = [TemplateArrays.of([template]) for template, _, _ in faces]
        with self.workplace.transaction() as sql:
            (index := self.workplace.index).refresh(sql)
            size = index.people
            shortlists = [index.members(sql, probe) for probe in probes]
        found = []
        for (template, box, span), probe, members in zip(faces, probes, shortlists, strict=True):
            scores = members.scores(probe)[0] if members else np.empty(0)
            names, problem = members.names if members else [], calibration.problem(template)
            answer = naming.name_face(scores, names, size, calibration, fmr, problem)
            found.append(naming.placed(answer, box, span))
        with self._store.transaction() as sql:
            found = [
                replace(one, name=None, reason=f"you have said that this is not {one.name}")
                if one.name and records.was_rejected(sql, one.name, template)
                else one
                for one, (template, _, _) in zip(found, faces, strict=True)
            ]
        return naming.once_each(found, calibration)

    def people(self) -> list[Person]:
        """Everyone who has a name, by name."""
        with self._store.transaction() as sql:
            return people.named_people(sql)

    def unnamed(self) -> list[Person]:
        """The groups that have no name yet, the largest first."""
        with self._store.transaction() as sql:
            return people.unnamed_groups(sql)

    def photos(self, name: str) -> list[StoredPhoto]:
        """A person's or a group's faces with their crops, in the order in which they came."""
        with self._store.transaction() as sql:
            return records.stored_photos(sql, people.known(sql, name))

    def remove(self, name: str, photo: int | None = None) -> Person:
        """Erase a person, or their face of this id, from the file. Says how many faces went."""
        self._store.sweep()  # finishes a removal that was interrupted
        with self.workplace.deciding(needs_model=False) as sql:
            who = people.known(sql, name)
            faces = [face for face in who.faces(sql) if photo is None or str(face) == str(photo)]
            if photo is not None and not faces:
                raise UnknownPersonError(f'"{name}" has no photo {photo}')
            decisions.erase(sql, faces)
            if photo is None:
                sql.execute("DELETE FROM people WHERE id = ?", [who.person])
        self._sweep()
        return Person(who.name, len(faces))

    def erase(self, faces: Ids) -> list[str]:
        """Erase faces from the file. Gives the people who had no others, and went with them."""
        with self.workplace.deciding(needs_model=False) as sql:
            before = people.named_people(sql)
            decisions.erase(sql, decisions.checked_faces(sql, faces))
            gone = [one.name for one in before if not people.person_named(sql, one.name)]
        self._sweep()
        return gone

    def rename(self, name: str, new_name: str, *, merge: bool = False) -> Person:
        """Name a group, whose faces are then confirmed, or rename a person. Giving a name that is
        taken joins the two, and so needs `merge`."""
        return Corrections(self.workplace).rename([name], new_name, merge)

    def prune(self, under: Paths = ()) -> list[str]:
        """Forget the files that are missing, or those `under` some folders, and return them. A
        photo that has no file left goes with its faces and the decisions on them."""
        with self.workplace.deciding(needs_model=False) as sql:
            gone = upkeep.prune(sql, [stored_path(os.fspath(path)) for path in _several(under)])
        self._sweep()
        return gone

    def check(self) -> Health:
        """Read the whole file for damage, and for photos that contradict their person's others."""
        with self._store.transaction() as sql:
            return upkeep.check(sql, self._store.file, self.engine)

    def upgrade(self, *, drop: bool = False, batch: Batch = ALL_CORES) -> Upgrade:
        """Move to the engine that was given, by describing the stored crops anew: all, or none.

        Faces that were enrolled as templates have no crop. They stop it, unless `drop` is set.
        """
        with self._store.transaction(write=True) as sql:
            done = upkeep.upgrade(sql, self._given, drop, batch)
        self.workplace = Workplace(self._store, self._given)
        self.workplace.sort(batch)
        self._sweep()
        return done

    def require_model(self) -> None:
        """Raise `ModelError` if another model filled the gallery."""
        with self.workplace.transaction():
            pass

    def _sweep(self) -> None:
        self.workplace.loader.forget()
        try:
            self._store.sweep()
        except GalleryError as error:
            raise GalleryError(
                f"removed, but traces may remain until it is run again. Erasing them: {error}"
            ) from None

    def _faces(
        self, picture: Any, bgr: bool, boxes: Any, cropped: bool
    ) -> list[tuple[Template, Box | None, Span | None]]:
        if isinstance(picture, list | tuple):
            faces = picture
        elif self.engine.stored(picture):
            faces = [picture]
        else:
            faces = self.engine.detect(picture, bgr=bgr, boxes=boxes, cropped=cropped)
        found = []
        for face in faces:
            is_kept = isinstance(face, KeptFace)
            if not (template := self.engine.stored(face.template if is_kept else face)):
                raise MienError("identify takes one picture, or a list of faces or templates")
            found.append((template, getattr(face, "box", None), getattr(face, "span", None)))
        return found


def _is_one(pictures: object) -> bool:
    """Whether something that can be iterated is a single picture."""
    if isinstance(pictures, np.ndarray):
        return pictures.ndim != 4
    return isinstance(pictures, str | bytes | bytearray | memoryview)


def _several(paths: Paths) -> list[FilePath]:
    if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable):
        paths = [paths]
    found = list(paths)
    if not all(isinstance(path, str | os.PathLike) for path in found):
        raise MienError("expected files or folders; a picture in memory can be enrolled")
    return found
