"""`Gallery`: enrolling people, naming faces, and upkeep."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, islice
from sqlite3 import Connection
from typing import Any, Self

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.errors import MienError, ModelError
from mien.gallery import index, records, upkeep
from mien.gallery.enrolment import ExaminedPhoto, examine, file_examined, has_photo, path_of
from mien.gallery.results import Enrolment, Health, Person, StoredPhoto, Upgrade
from mien.gallery.store import GalleryError, Store, UnknownPersonError
from mien.images import find_pictures
from mien.images.boxes import Box
from mien.matching import naming
from mien.matching.calibration import DEFAULT_RATE
from mien.matching.naming import Identification
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template
from mien.pipeline.engine import Engine, Subject
from mien.pipeline.face import Face
from mien.pipeline.stages import ModelName

Entry = tuple[str, Subject, Any]  # a name, a picture, and its boxes or None


class Gallery:
    """Named people in one SQLite file. Threads can share one, and processes can share the file.

    A missing file is made, unless `create` is off; the path ":memory:" makes none. Pictures, `bgr`,
    `boxes` and `cropped` are as for `Engine`.

    Only the model that filled the gallery can enroll and identify; any can do upkeep.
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
        self._store = Store(path, self._given.model if create else None)
        try:
            self._follow_model()
        except BaseException:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"Gallery({self._store.path!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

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
        name = records.checked_name(name)
        entries = [(name, subject, place) for subject, place in zip(subjects, places, strict=True)]
        results = list(self.enroll_all(entries, bgr=bgr, cropped=cropped, force=force))
        if all(result.error for result in results):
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

        def has(name: str, digest: bytes) -> bool:
            with self._store.transaction() as sql:
                return has_photo(sql, name, digest)

        # Other processes cannot look into the gallery, and examine every photo.
        engine, known = self.engine, None if batch.leaves_process(len(entries)) else has

        def examined(entry: Entry) -> ExaminedPhoto:
            name, subject, boxes = records.checked_name(entry[0]), *entry[1:]
            return examine(engine, name, subject, known, bgr, boxes, cropped)

        coming = batch.attempt(examined, entries, "Enrolling")
        for name, run in groupby(entries, lambda entry: entry[0]):
            some = [(path_of(subject), next(coming)) for _, subject, _ in run]
            if all(isinstance(photo, MienError) for _, photo in some):
                yield from (Enrolment(path, name, error=str(error)) for path, error in some)
                continue
            with self._transaction(write=True) as sql:
                calibration = self.engine.model.calibration
                results = file_examined(sql, records.checked_name(name), some, calibration, force)
                index.store_blocks(sql)
            yield from results
        next(coming, None)  # ends the progress bar and the threads

    def identify(
        self,
        picture: Subject | Sequence[Face | Template],
        *,
        fmr: float | None = None,
        bgr: bool = False,
        boxes: Any = None,
        cropped: bool = False,
    ) -> list[Identification]:
        """Who each face is, the main one first. A list stands for the faces of one photo.

        `fmr` is the share of strangers that may be named: 1 in 100, or less in proportion if the
        engine is stricter than by default.
        """
        calibration = self.engine.model.calibration
        if fmr is None:
            fmr = naming.STRANGER_RATE * min(self.engine.fmr / DEFAULT_RATE, 1)
        calibration.check_rate(fmr, naming.STRANGER_RATE)
        faces = self._faces(picture, bgr, boxes, cropped)
        probes = [TemplateArrays.of([template]) for template, _ in faces]
        with self._transaction() as sql:
            self._index.refresh(sql)
            people = self._index.people
            shortlists = [self._index.members(sql, probe) for probe in probes]
        found = []
        for (template, box), probe, members in zip(faces, probes, shortlists, strict=True):
            scores = members.scores(probe)[0] if members else np.empty(0)
            names, problem = members.names if members else [], calibration.problem(template)
            found.append(naming.name_face(scores, names, people, calibration, fmr, problem, box))
        return naming.once_each(found)

    def people(self) -> list[Person]:
        """Everyone, by name."""
        query = "SELECT name, count(*) FROM people JOIN photos ON people.id = person GROUP BY name"
        with self._store.transaction() as sql:
            return [Person(*row) for row in sql.execute(f"{query} ORDER BY name")]

    def photos(self, name: str) -> list[StoredPhoto]:
        """A person's photos with their crops, oldest first."""
        query = f"SELECT {records.STORED_PHOTO} FROM photos WHERE person = ? ORDER BY id"
        with self._store.transaction() as sql:
            rows = sql.execute(query, [records.known_person(sql, name)])
            return [records.stored_photo(*row) for row in rows]

    def remove(self, name: str, photo: int | None = None) -> Person:
        """Erase a person, or their photo of this id, from the file. Says how many photos went."""
        self._store.sweep()  # finishes a removal that was interrupted
        with self._store.transaction(write=True) as sql:
            query = "DELETE FROM photos WHERE person = ? AND (? IS NULL OR CAST(id AS TEXT) = ?)"
            person, wanted = records.known_person(sql, name), None if photo is None else str(photo)
            if not (count := sql.execute(query, (person, wanted, wanted)).rowcount):
                raise UnknownPersonError(f'"{name}" has no photo {photo}')
            records.note_edit(sql, removal=True)
            index.store_blocks(sql)
        self._sweep()
        return Person(name, count)

    def rename(self, name: str, new_name: str, *, merge: bool = False) -> Person:
        """Giving a name that is taken joins two people for good, and so needs `merge`."""
        new_name = records.checked_name(new_name)
        with self._store.transaction(write=True) as sql:
            old, new = records.known_person(sql, name), records.find_person(sql, new_name)
            if new in (None, old):
                sql.execute("UPDATE people SET name = ? WHERE id = ?", (new_name, old))
            elif not merge:
                raise MienError(f'"{new_name}" is taken; --merge (merge=True) joins the two people')
            else:
                records.merge_people(sql, old, new)
            records.note_edit(sql, removal=False)
            index.store_blocks(sql)
            [(count,)] = sql.execute("SELECT count(*) FROM photos WHERE person = ?", [new or old])
        return Person(new_name, count)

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
        self._follow_model()
        self._sweep()
        return done

    def require_model(self) -> None:
        """Raise `ModelError` if another model filled the gallery."""
        with self._transaction():
            pass

    def _follow_model(self) -> None:
        with self._store.transaction() as sql:
            self.engine = self._given.for_model(records.model_of(sql)[0])
        self._index = index.Index(self.engine.model.calibration)
        self._advised = self.engine is self._given

    def _advise_upgrade(self) -> None:
        """Once for each file. One that cannot be written is told once for each opening."""
        if self._advised:
            return
        self._advised = True
        with suppress(GalleryError), self._store.transaction() as sql:
            if records.was_advised(sql):
                return
        logging.getLogger("mien").warning(
            "This gallery uses the model %s. The default one recognises people far more often: "
            "`mien gallery upgrade --gallery FILE` moves to it, and needs no photos.",
            self.engine.model.name,
        )
        with suppress(GalleryError), self._store.transaction(write=True) as sql:
            records.note_advised(sql)

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[Connection]:
        """Checks the model each time, as another process may have upgraded the file."""
        self._advise_upgrade()
        with self._store.transaction(write) as sql:
            (theirs, name), ours = records.model_of(sql), self.engine.model
            if theirs != ours.id:
                raise ModelError(
                    f"{self._store.path} was filled by the model {name} ({theirs}), and this is "
                    f"{ours.name} ({ours.id}); give --model {name}, or move the gallery "
                    f"to this one with `mien gallery upgrade --gallery FILE --model {ours.name}`"
                )
            yield sql

    def _sweep(self) -> None:
        try:
            self._store.sweep()
        except GalleryError as error:
            raise GalleryError(
                f"removed, but traces may remain until it is run again. Erasing them: {error}"
            ) from None

    def _faces(
        self, picture: Any, bgr: bool, boxes: Any, cropped: bool
    ) -> list[tuple[Template, Box | None]]:
        if isinstance(picture, list | tuple):
            faces = picture
        elif self.engine.stored(picture):
            faces = [picture]
        else:
            faces = self.engine.detect(picture, bgr=bgr, boxes=boxes, cropped=cropped)
        found = []
        for face in faces:
            if not (template := self.engine.stored(face)):
                raise MienError("identify takes one picture, or a list of faces or templates")
            found.append((template, face.box if isinstance(face, Face) else None))
        return found


def _is_one(pictures: object) -> bool:
    """Whether something that can be iterated is a single picture."""
    if isinstance(pictures, np.ndarray):
        return pictures.ndim != 4
    return isinstance(pictures, str | bytes | bytearray | memoryview)
