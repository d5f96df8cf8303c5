"""Grouping the reserved people's photos, scored by B-cubed (Bagga and Baldwin)."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from mien.batch import Batch
from mien.datasets.people import Database
from mien.errors import DataError
from mien.evaluation.table import Row
from mien.matching.sorting import sort_faces
from mien.matching.template import Template
from mien.pipeline.engine import Engine
from mien.training.samples import subject_templates

_SMALL_SETS = 5, 20, 100
_DRAWN = 3000  # photos in all the small sets of one size

_Face = tuple[tuple[str, str], Template | None]  # database and person; None if no face was found


def b_cubed(groups: Sequence[Hashable], people: Sequence[Hashable]) -> tuple[float, float]:
    """In percent, averaged over faces: how much of a face's group is its person (precision), and
    how much of its person is in its group (recall)."""
    both = Counter(zip(groups, people, strict=True))
    by_group, by_person = Counter(groups), Counter(people)
    shares = [(n * n / by_group[group], n * n / by_person[one]) for (group, one), n in both.items()]
    precision, recall = 100 * np.sum(shares, axis=0) / len(groups)
    return float(precision), float(recall)


def group_rows(
    databases: Sequence[Database], engine: Engine, batch: Batch, protocol: str
) -> Iterator[Row]:
    """Each database's people; the studios' together; and parts of these sets."""
    bases = [base for base in databases if base.photos and base.is_named]
    if not bases:
        raise DataError("no reserved people: one name in five is, so more people are needed")
    wild: dict[str, list[_Face]] = {}
    studios: dict[str, list[_Face]] = {}
    for base in bases:
        people = [(base.name, photo.person) for photo in base.photos]
        faces = list(zip(people, subject_templates(base, engine.model, batch), strict=True))
        (studios if base.is_studio else wild)[base.name] = faces
        yield _row(base.name, protocol, [faces], engine)
    if len(studios) > 1:
        studios = {"pooled": [face for faces in studios.values() for face in faces]}
        yield _row("pooled", protocol, [studios["pooled"]], engine)

    rng = np.random.default_rng(0)
    for name, faces in (wild | studios).items():
        photos = Counter(person for person, _ in faces)
        if 0 < len(frequent := [face for face in faces if photos[face[0]] >= 3]) < len(faces):
            yield _row(name, "3 photos or more", [frequent], engine)
        for size in (size for size in _SMALL_SETS if size < len(faces)):
            draws = [rng.choice(len(faces), size, replace=False) for _ in range(_DRAWN // size)]
            yield _row(name, f"sets of {size}", [[faces[i] for i in d] for d in draws], engine)


def _row(dataset: str, protocol: str, sets: Sequence[Sequence[_Face]], engine: Engine) -> Row:
    """A photo whose face is missed or cannot be judged counts as a group of its own."""
    figures = []
    for faces in sets:
        people, templates = zip(*faces, strict=True)
        photos = range(len(faces))
        groups = sort_faces(templates, photos, engine.model.calibration, engine.fmr)
        names = {face: name for name, members in groups.items() for face in members}
        scores = b_cubed([names.get(face, face) for face in range(len(faces))], people)
        figures.append([*scores, 100 * len(set(people)) / len(faces)])
    means = np.mean(figures, axis=0).tolist()
    row = dict(zip(("precision", "recall", "recall_ungrouped"), means, strict=True))
    return Row(dataset, protocol, engine.model.name, row | {"photos": len(sets[0])})
