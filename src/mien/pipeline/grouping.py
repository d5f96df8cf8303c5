"""Grouping the faces of some photos, and what that gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mien.batch import ALL_CORES, Batch
from mien.errors import MienError
from mien.images.boxes import Box
from mien.matching.calibration import Calibration
from mien.matching.sorting import sort_faces
from mien.matching.template import Template
from mien.pipeline.face import Face

Found = Sequence[Face | Template] | MienError  # in one input


@dataclass(frozen=True)
class GroupedFace:
    """One face of one input.

    Attributes
    ----------
    photo : the input's number, from 0; None for a crop that an earlier run left in the folder
    path : the input, if it is a file
    box : None if only a template was given
    group : its group's name; None if it cannot be judged, or the user has set it aside
    problem : why it cannot be judged
    crop : its file, within the output folder if there is one
    """

    photo: int | None
    path: str | None
    box: Box | None
    group: str | None
    problem: str | None = None
    crop: str | None = None

    def to_json(self) -> dict[str, Any]:
        record = {"box": self.box and list(self.box), "group": self.group, "problem": self.problem}
        return record | ({"crop": self.crop} if self.crop else {})


@dataclass(frozen=True)
class Group:
    """One person. `name` is "unnamed-001" and so on, or what the user called their folder."""

    name: str
    faces: tuple[GroupedFace, ...]


@dataclass(frozen=True)
class GroupedPhoto:
    """One input: its faces, the main one first, or why it could not be read."""

    path: str | None
    faces: tuple[GroupedFace, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Grouping:
    """The same faces twice: by input, in the order given, and by person, the largest first."""

    photos: tuple[GroupedPhoto, ...]
    groups: tuple[Group, ...]

    @classmethod
    def of(
        cls,
        paths: Sequence[str | None],
        found: Sequence[object],
        faces: Iterable[GroupedFace],
        names: Iterable[str],
    ) -> Self:
        """`found` has the error of each input that failed, and `names` the order of the groups."""
        by_photo, by_group = defaultdict(list), defaultdict(list)
        for face in faces:
            by_photo[face.photo].append(face)
            by_group[face.group].append(face)
        errors = (str(some) if isinstance(some, MienError) else None for some in found)
        photos = (
            GroupedPhoto(path, tuple(by_photo[number]), error)
            for number, (path, error) in enumerate(zip(paths, errors, strict=True))
        )
        groups = (Group(name, tuple(by_group[name])) for name in names if name in by_group)
        return cls(tuple(photos), tuple(groups))


def group_found(
    paths: Sequence[str | None],
    found: Sequence[Found],
    calibration: Calibration,
    fmr: float,
    batch: Batch = ALL_CORES,
) -> Grouping:
    """Group the faces that were found in each input."""
    faces = [
        (photo, face.box, face.template) if isinstance(face, Face) else (photo, None, face)
        for photo, some in enumerate(found)
        if not isinstance(some, MienError)
        for face in some
    ]
    templates = [template for _, _, template in faces]
    photos = [photo for photo, _, _ in faces]
    groups = sort_faces(templates, photos, calibration, fmr, batch=batch)
    names = {face: name for name, members in groups.items() for face in members}
    grouped = (
        GroupedFace(photo, paths[photo], box, names.get(number), calibration.problem(template))
        for number, (photo, box, template) in enumerate(faces)
    )
    return Grouping.of(paths, found, grouped, groups)
