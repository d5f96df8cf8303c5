"""The verdict's error rates on people, and on whole databases, that the matcher has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from mien.batch import Batch
from mien.datasets.people import Database
from mien.errors import DataError
from mien.evaluation.table import Row
from mien.matching.calibration import Calibration
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template
from mien.matching.verdict import Decisions
from mien.pipeline.model import Model
from mien.pipeline.stages import fitter_of
from mien.recognition.patches import PatchDescriptor, PatchEmbedder
from mien.training.matcher import FaceSource, fit_matcher
from mien.training.samples import subject_templates
from mien.training.strata import gaps_of, groups_of

_RESAMPLES = 200
_MOST_FACES = 10_000  # all of whose pairs are judged
_UNNAMED = "UTKFace has no identities, and some of its people recur: their pairs count as false."


class Counts(NamedTuple):
    """For each two people: the pairs of their photos, and those called the same and different."""

    pairs: np.ndarray
    same: np.ndarray
    different: np.ndarray


class Verdicts(NamedTuple):
    """On all pairs of one database's faces. A face that cannot be judged makes its pairs unsure."""

    people: np.ndarray
    ages: np.ndarray
    kinds: np.ndarray
    same: np.ndarray
    different: np.ndarray
    missed: int  # photos that gave no face

    @classmethod
    def of(cls, base: Database, model: Model, rate: float, batch: Batch) -> Self:
        if len(base.photos) > _MOST_FACES:
            raise DataError(
                f"{base.name}: {len(base.photos):,} photos are more than {_MOST_FACES:,}"
            )
        templates = subject_templates(base, model, batch)
        found = [(photo, face) for photo, face in zip(base.photos, templates, strict=True) if face]
        if not found:
            raise DataError(f"{base.name}: no photo gave a face")
        photos, faces = zip(*found, strict=True)
        return cls(
            np.unique([photo.person for photo in photos], return_inverse=True)[1],
            np.array([photo.age for photo in photos], float),
            np.array([photo.kind for photo in photos]),
            *_decided(faces, model.calibration, rate),
            len(base.photos) - len(found),
        )

    def counts(self, wanted: np.ndarray | bool = True) -> Counts:
        """Of the pairs that the matrix `wanted` picks."""
        pairs = np.triu(np.broadcast_to(wanted, self.same.shape), 1)
        faces = np.flatnonzero(pairs.any(axis=0) | pairs.any(axis=1))
        owners = np.unique(self.people[faces], return_inverse=True)[1]
        shape = len(set(owners)), len(self.people)
        members = sparse.csr_array((np.ones(len(faces), np.float32), (owners, faces)), shape)
        kinds = pairs, pairs & self.same, pairs & self.different
        return Counts(*(members @ kind @ members.T for kind in kinds))


def _decided(
    faces: Sequence[Template], calibration: Calibration, rate: float
) -> tuple[np.ndarray, np.ndarray]:
    arrays = TemplateArrays.of(faces)
    usable = np.array([not calibration.problem(face) for face in faces])
    rows = (arrays.take(slice(start, start + 500)) for start in range(0, len(faces), 500))
    decided = [Decisions.of(some, arrays, calibration, rate)[-2:] for some in rows]
    same, different = np.concatenate(decided, axis=1) & usable[:, None] & usable
    return same, different


def rates(counts: Sequence[Counts]) -> dict[str, float]:
    """Percentages of all pairs. The standard error is `false_same`'s, by resampling people."""
    rng, false, true = np.random.default_rng(0), np.zeros((3, _RESAMPLES + 1)), np.zeros(3)
    for some in counts:
        weights = rng.poisson(1, (_RESAMPLES + 1, len(some.pairs))).astype(float)
        weights[0] = 1  # the people as they are
        for kind, table in enumerate(some):
            false[kind] += ((weights @ table) * weights).sum(axis=1) - weights**2 @ table.diagonal()
            true[kind] += table.trace()
    figures: dict[str, float] = {}
    if false[0, 0]:
        same, different = 100 * false[1:] / np.maximum(false[0], 1)
        figures |= {"false_same": same[0], "standard_error": same[1:].std()}
        figures |= {"false_different": different[0]}
    if true[0]:
        figures |= {"true_same": 100 * true[1] / true[0], "true_different": 100 * true[2] / true[0]}
    return figures | {"people": sum(len(some.pairs) for some in counts)}


def rate_rows(
    databases: Sequence[Database], source: FaceSource, rate: float, protocol: str
) -> Iterator[Row]:
    """The `source`'s model on each database, on the studios together, and in the groups that the
    databases' labels tell."""
    name, studios, grouped = source.model.name, [], []
    for base in (base for base in databases if len(base.people) > 1):
        verdicts = Verdicts.of(base, source.model, rate, source.batch)
        counts = verdicts.counts()
        studios += [counts] if base.is_studio else []
        note = f"{base.name}: {verdicts.missed} photos gave no face." if verdicts.missed else ""
        yield Row(base.name, protocol, name, rates([counts]), note=note)
        for section, group, wanted in _groups(verdicts, base.is_named):
            if wanted.any() and len((counts := verdicts.counts(wanted)).pairs) > 1:
                note = "" if base.is_named else _UNNAMED
                grouped.append(
                    Row(base.name, f"{protocol}, {group}", name, rates([counts]), section, note)
                )
    if len(studios) > 1:
        yield Row("pooled", protocol, name, rates(studios))
    yield from grouped


def left_out_rows(
    databases: Sequence[Database], left: Sequence[str], source: FaceSource, rate: float
) -> Iterator[Row]:
    """For each database in `left`, a matcher and its thresholds learn from the others' names."""
    descriptor, pooled = PatchDescriptor.of(fitter_of({}).search.mean), []
    named = [base for base in databases if base.is_named]
    training, _ = source.samples([base.unreserved() for base in named], descriptor, copies=True)
    for number, base in enumerate(named):
        if base.name in left:
            others = training.take(training.databases != number)
            encoder, calibration = fit_matcher(others, descriptor, source.batch)
            embedder = PatchEmbedder("0" * 16, descriptor, encoder, source.reader)
            model = replace(source.model, embedder=embedder, calibration=calibration)
            pooled.append(Verdicts.of(base, model, rate, source.batch).counts())
            yield Row(base.name, "left out", "retrained", rates(pooled[-1:]))
    if len(pooled) > 1:
        yield Row("pooled", "left out", "retrained", rates(pooled))


def _groups(verdicts: Verdicts, is_named: bool) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each group's section, its name, and the matrix of its pairs."""
    for name, members in groups_of(verdicts.ages, verdicts.kinds):
        section = "By age" if name.startswith("ages") else "By sex and ethnic group, from age 20"
        yield section, name, members[:, None] & members
    for name, apart in gaps_of(verdicts.ages) if is_named else ():
        yield "By years apart", name, apart
