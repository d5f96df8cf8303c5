"""The pipeline behind every interface: picture → faces → templates → verdict."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mien.batch import Batch
from mien.errors import NO_FACE, MienError, ModelError, NoFaceError, PictureError, VideoError
from mien.images import Picture, Source, find_pictures
from mien.images.boxes import Box
from mien.images.decoding import is_video
from mien.landmarks.fitter import PlacedFace
from mien.matching.calibration import DEFAULT_RATE
from mien.matching.template import Template, as_template
from mien.matching.verdict import Match, judge
from mien.pipeline.face import Face, LocatedFace, Track
from mien.pipeline.grouping import Grouping, group_found
from mien.pipeline.model import Model, ranked
from mien.pipeline.stages import ModelName, load_model, shipped_with_id
from mien.pipeline.tracking.clips import MOVING, watch

Pixels = Source | Picture
Subject = Pixels | Template | Face


class MainFace(NamedTuple):
    """A picture's main face, and the number of faces that it was chosen `among`."""

    template: Template
    among: int = 1
    placed: PlacedFace | None = None  # holds the picture's pixels
    unread_pages: int = 0


class Engine:
    """A model and a false-match rate. Threads can share one.

    A picture is a path, a file's bytes, a PIL image, or an RGB or grey array. The methods share
    these options:

    bgr : arrays are in OpenCV's channel order
    boxes : `[x, y, width, height]` for each face, from another detector, in place of a search
    cropped : the picture is the face

    The "default" engine answers for stored templates by the shipped model that made them.
    """

    def __init__(self, model: ModelName | Model = "default", fmr: float = DEFAULT_RATE) -> None:
        self.model = load_model(model)
        self.fmr = self.model.calibration.check_rate(fmr)

    def __repr__(self) -> str:
        return f"Engine({self.model.name!r}, fmr={self.fmr})"

    def locate(
        self,
        picture: Pixels,
        *,
        bgr: bool = False,
        boxes: Any = None,
        cropped: bool = False,
    ) -> list[LocatedFace]:
        """As `detect`, without the templates."""
        if is_video(picture):
            return [*self._tracks(picture, boxes, cropped)]
        faces = self._find(Picture.of(picture, bgr, lazy=True), boxes, cropped)
        return [self.model.located(face) for face in faces]

    def detect(
        self, picture: Pixels, *, bgr: bool = False, boxes: Any = None, cropped: bool = False
    ) -> list[Face]:
        """Every face, the main one (large and central) first; or one for each of `boxes`.

        For a video, a `Track` for each appearance of a face, by their start. One that is cut off
        raises a `VideoError`, which holds the tracks so far.
        """
        if is_video(picture):
            return [*self._tracks(picture, boxes, cropped)]
        faces = self._find(Picture.of(picture, bgr, lazy=True), boxes, cropped)
        return self.model.described(faces)

    def embed(
        self, picture: Subject, *, bgr: bool = False, boxes: Any = None, cropped: bool = False
    ) -> Template:
        """The main face's template. Raises `NoFaceError` if there is none."""
        engine = self.for_stored([picture])
        return engine.main_face(picture, bgr, boxes, cropped, count=False).template

    def verify(
        self,
        a: Subject,
        b: Subject,
        *,
        fmr: float | None = None,
        bgr: bool = False,
        boxes: tuple[Any, Any] | None = None,
        cropped: bool = False,
    ) -> Match:
        """Whether the main faces of two pictures, or two templates, show one person.

        `boxes` has an entry for each picture: a box, several, or None.
        """
        boxes = (None, None) if boxes is None else boxes
        if len(boxes) != 2:
            raise MienError("boxes needs an entry for each of the two pictures: (box_a, box_b)")
        engine, mains = self.for_stored([a, b]), []
        for side, subject, given in zip("ab", (a, b), boxes, strict=True):
            try:
                mains.append(engine.main_face(subject, bgr, given, cropped))
            except MienError as error:
                name = subject if isinstance(subject, str | os.PathLike) else f"picture {side}"
                raise type(error)(f"{name}: {error}") from None
        return engine.compare(mains[0], mains[1], fmr)

    def group(self, pictures: Any, *, bgr: bool = False, cropped: bool = False) -> Grouping:
        """Sort every face in some pictures by person. An input may also be a folder, a template,
        or the list of one photo's faces or templates. One that cannot be read gets an `error`."""
        inputs = _listed(pictures)
        parts = (one if isinstance(one, list | tuple) else [one] for one in inputs)
        engine = self.for_stored(chain.from_iterable(parts))
        known = [engine._stored_faces(subject) for subject in inputs]
        unknown = [subject for subject, faces in zip(inputs, known, strict=True) if faces is None]

        def detect(subject: Pixels) -> list[Face]:
            return engine.detect(Picture.of(subject, bgr, lazy=True), cropped=cropped)

        batch = Batch(processes=all(isinstance(subject, str) for subject in unknown))
        detected = batch.attempt(detect, unknown, "Finding faces")
        found = [next(detected) if faces is None else faces for faces in known]
        paths = [subject if isinstance(subject, str) else None for subject in inputs]
        return group_found(paths, found, engine.model.calibration, self.fmr)

    def compare(self, a: MainFace, b: MainFace, fmr: float | None = None) -> Match:
        """The verdict on two results of `main_face`."""
        calibration = self.model.calibration
        rate = self.fmr if fmr is None else calibration.check_rate(fmr)
        match = judge(a.template, b.template, calibration, rate)
        return replace(
            match, faces=(a.among, b.among), unread_pages=(a.unread_pages, b.unread_pages)
        )

    def main_face(
        self,
        subject: Subject,
        bgr: bool = False,
        boxes: Any = None,
        cropped: bool = False,
        count: bool = True,
        keep: bool = False,
        which: int = 0,
    ) -> MainFace:
        """Without `count`, the search may stop at the main face. `keep` is for `explain`, and
        `which` chooses another face by its place in `detect`'s list."""
        if template := self.stored(subject):
            return MainFace(template)
        if is_video(subject):
            if not (tracks := self._tracks(subject, boxes, cropped)):
                raise NoFaceError(NO_FACE)
            return MainFace(max(tracks, key=lambda track: track.presence).template, len(tracks))
        picture = Picture.of(subject, bgr, lazy=True)  # type: ignore[arg-type]
        if not (faces := self._find(picture, boxes, cropped, main_only=not count)):
            raise NoFaceError(NO_FACE)
        if which >= len(faces):
            raise NoFaceError(f"there is no face {which}")
        main = (faces if boxes is None else ranked(faces))[which]
        among = 1 if which else len(faces)
        placed = main if keep else None
        return MainFace(self.model.template(main), among, placed, picture.unread_pages)

    def for_model(self, model_id: str) -> Engine:
        """The engine for data of this id: another shipped model's, if this is the default one."""
        if (
            model_id != self.model.id
            and self.model.name == "default"
            and (made := shipped_with_id(model_id))
        ):
            return Engine(made, self.fmr)
        return self

    def for_stored(self, subjects: Iterable[Any]) -> Engine:
        """`for_model`, by the first template among `subjects`."""
        with suppress(ModelError):  # a damaged one is reported where it is used, by its name
            for template in filter(None, map(_template_of, subjects)):
                return self.for_model(template.model)
        return self

    def stored(self, subject: Subject) -> Template | None:
        """The template that `subject` is or holds, if it is no picture. It must be this model's."""
        template = _template_of(subject)
        if template and template.model != self.model.id:
            maker = shipped_with_id(template.model)
            name = f" ({maker.name})" if maker else ""
            raise ModelError(
                f"the template was made by the model {template.model}{name}, and this is "
                f"{self.model.id} ({self.model.name}); embed both photos with one model, "
                f"as mien.Engine({self.model.name!r}).embed(photo) does"
            )
        return template

    def _stored_faces(self, subject: Any) -> list[Face | Template] | None:
        """The faces or templates that an input of `group` is, unless it is a picture."""
        faces = []
        for item in subject if isinstance(subject, list | tuple) else [subject]:
            if not (template := self.stored(item)):
                return None
            faces.append(item if isinstance(item, Face) else template)
        return faces

    def _tracks(self, video: Any, boxes: Any, cropped: bool) -> list[Track]:
        if boxes is not None or cropped:
            raise MienError(MOVING)
        watched = watch(self.model, video)
        if watched.error:
            raise VideoError(watched.error, watched.tracks)
        return watched.tracks

    def _find(
        self, picture: Picture, boxes: Any, cropped: bool, main_only: bool = False
    ) -> list[PlacedFace]:
        checked = None if boxes is None else _checked(boxes, picture)
        return self.model.find(picture, checked, cropped, main_only)


def _template_of(subject: Any) -> Template | None:
    return subject.template if isinstance(subject, Face) else as_template(subject)


def _listed(subjects: Any) -> list[Any]:
    """The inputs of `group`, with each folder replaced by its pictures."""
    if isinstance(subjects, str | os.PathLike):
        subjects = [subjects]
    one_picture = isinstance(subjects, np.ndarray) and subjects.ndim < 4 and subjects.dtype != "O"
    if one_picture or isinstance(subjects, bytes) or not isinstance(subjects, Iterable):
        raise MienError("group needs a list of pictures or templates, or a folder")
    inputs: list[Any] = []
    for subject in subjects:
        inputs += find_pictures([subject]) if isinstance(subject, str | os.PathLike) else [subject]
    return inputs


def _checked(boxes: Any, picture: Picture) -> list[Box]:
    try:
        rows = np.array(boxes, np.float64, ndmin=2)
    except TypeError, ValueError:
        rows = np.empty((1, 1))
    if not rows.size:
        return []
    if rows.shape[1:] != (4,) or not np.isfinite(rows).all():
        raise MienError("boxes must be a list of [x, y, width, height]")
    for x, y, width, height in rows:
        if min(width, height) < 2 or max(width, height) > 4 * max(picture.width, picture.height):
            raise MienError(f"a box of {width:g} × {height:g} pixels cannot hold a face")
        if not (-width < x < picture.width and -height < y < picture.height):
            raise PictureError(f"the box at ({x:g}, {y:g}) lies outside the picture")
    return [tuple(row) for row in rows.tolist()]
