"""Teaching a matcher: who is learned from and who is calibrated on, then each step in turn."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.utils.extmath import randomized_svd

from mien import storage
from mien.batch import Batch
from mien.datasets.people import Database, fifth_of
from mien.errors import DataError, MienError, needing
from mien.landmarks.search import ShapeSearch
from mien.learning.embedding import Cohort, Projection
from mien.learning.taught import TaughtMetric, ridge_map
from mien.matching.sorting import sort_faces
from mien.pipeline.model import Model
from mien.recognition.conditions import Limits
from mien.recognition.encoder import CaptureMap, studio_cues
from mien.recognition.patches import PatchDescriptor
from mien.recognition.reader import FaceReader, reader_features
from mien.recognition.taught import PatchReduction, TaughtEncoder
from mien.storage.quantised import Quantised
from mien.training.calibration import fit_calibration, fit_reading
from mien.training.encoder import capture_axes
from mien.training.matcher import (
    MIN_PEOPLE,
    FaceSource,
    Trained,
    matcher_record,
    one_of_each,
    people_in,
)
from mien.training.samples import subject_templates
from mien.training.strata import Trial
from mien.training.teaching.lessons import MIN_FACES, REGIONS, Lessons, read_faces

NETWORK_FROM = 5000  # photos; fewer get the linear form
LIMITS = Limits(size=24, contrast=2.5, sharpness=0.10)

_MADE_UP_EACH, _MOST_MADE_UP = 30, 1_000_000  # for each real face; 10 for the linear form
_EPOCHS = 20
_COHORT, _NEAREST = 8000, 0.005
_CAPTURE_SPACE = 400  # principal directions of the reduced values


@dataclass(frozen=True)
class Teaching:
    """`form`, `made_up` and `steps` follow from the number of photos unless they are given."""

    teachers: Sequence[Model]
    descriptor: PatchDescriptor
    search: ShapeSearch
    work: Path
    form: str | None = None
    made_up: int | None = None
    steps: int | None = None


def teach_matcher(
    databases: Sequence[Database], checks: Sequence[Database], source: FaceSource, how: Teaching
) -> Trained:
    """Learn from `databases`, but for a fifth of their people. Those, and all of `checks`, set the
    thresholds. A run that is cut short goes on from what it left in the folder `how.work`."""
    photos = sum(len(base.photos) for base in databases)
    form = how.form or ("network" if photos >= NETWORK_FROM else "linear")
    if photos < 2 * MIN_FACES:
        raise DataError(f"learning needs at least {2 * MIN_FACES} photos, and there are {photos}")
    if form == "network":
        with needing("train"):
            import torch  # noqa: F401  Missing it must not cost an hour.
    for teacher in how.teachers:
        try:
            teacher.check()
        except MienError as error:
            raise type(error)(f"--teacher {teacher.name}: {error}") from None

    if not any(map(_can_calibrate, (*databases, *checks))):
        databases = [_named_by(how.teachers[0], base, source) for base in databases]
    learned, held_out = _parted(databases, checks)
    encoder, reader = _taught(learned, source, replace(how, form=form))

    source = replace(source, reader=reader or source.reader)
    samples, skipped = source.samples([*held_out, *checks], how.descriptor, copies=True)
    trials = [Trial.of(encoder.apply, some, LIMITS) for some in samples.by_database()]
    calibration = fit_calibration(trials, samples.main, LIMITS, fit_reading(trials))
    taught = matcher_record(how.descriptor, encoder.to_arrays())
    records = {"taught": taught, "reader": source.reader.to_record()}
    return Trained(records, calibration, people_in(trials), skipped)


def _can_calibrate(base: Database) -> bool:
    photos = Counter(photo.person for photo in base.photos)
    return base.is_named and sum(count > 1 for count in photos.values()) >= 2 * MIN_PEOPLE


def _named_by(teacher: Model, base: Database, source: FaceSource) -> Database:
    """With the teacher's groups for people, so that nobody is both learned and calibrated on."""
    templates = subject_templates(base, teacher, source.batch, source.cropped)
    groups = sort_faces(templates, range(len(templates)), teacher.calibration)
    names = {face: name for name, faces in groups.items() for face in faces}
    photos = tuple(replace(p, person=names.get(n, p.path)) for n, p in enumerate(base.photos))
    grouped = replace(base, layout="folders", photos=photos)
    return grouped if _can_calibrate(grouped) else replace(grouped, layout="unnamed")


def _parted(
    databases: Sequence[Database], checks: Sequence[Database]
) -> tuple[list[Database], list[Database]]:
    """The photos to learn from, and those to calibrate on. A name counts in every database."""
    checked = {person for base in checks for person in base.people}
    held = {person for base in databases for person in base.people if fifth_of(person) == 1}
    if not checks:  # a small set's fifth may be too few
        base = max(databases, key=lambda base: (_can_calibrate(base), len(base.people)))
        photos = Counter(photo.person for photo in base.photos)
        ranked = sorted(photos, key=lambda one: (photos[one] < 2, fifth_of(one) != 1, photos[one]))
        for person in ranked[: 2 * MIN_PEOPLE]:
            if sum(photos[one] for one in held | {person}) <= len(base.photos) / 2:
                held.add(person)
    learned = [
        base.of_people(lambda one: one not in held and one not in checked) for base in databases
    ]
    held_out = [base.of_people(held.__contains__) for base in databases]
    return [base for base in learned if base.photos], [base for base in held_out if base.photos]


def _taught(
    databases: Sequence[Database], source: FaceSource, how: Teaching
) -> tuple[TaughtEncoder, FaceReader | None]:
    batch, work = source.batch, _work_folder(databases, source, how)
    faces = read_faces(
        databases,
        source.model,
        how.descriptor.mean,
        how.teachers,
        source.cropped,
        work / "faces",
        batch,
    )
    real = int(faces.rows["found"].sum())
    usual = min(_MADE_UP_EACH * real, _MOST_MADE_UP) if how.form == "network" else 10 * real
    lessons = Lessons.of(
        faces,
        databases,
        made_up=usual if how.made_up is None else how.made_up,
        teachers=how.teachers,
        search=how.search,
        descriptor=how.descriptor,
    )
    if not (kept := work / "reduction").exists():
        with storage.replacing(kept, private=True) as file:
            file.write(storage.encode({"": storage.Record(lessons.reduction(batch).to_arrays())}))
    reduction = PatchReduction.from_arrays(storage.read(kept)[""].arrays)
    table = lessons.written(reduction, work / "lessons", batch).rows[: len(lessons)]

    steps = how.steps or max(_EPOCHS * len(table) // 512, 100)
    metric = TaughtMetric(str(how.form), regions=REGIONS, steps=steps, groups=reduction.patches)
    metric.fit(table["values"], table["target"], work / f"network-{len(table)}-{steps}", batch)

    photos = [(base, photo) for base in databases for photo in base.photos]
    photos = [photos[row] for row in lessons.real]
    plain = table["values"][:real]  # the first lessons are the real faces as they are
    vectors = metric.transform(plain)
    members = one_of_each(np.array([photo.person for _, photo in photos]), _COHORT)
    cohort = Cohort.of(Quantised.of(vectors[members]), _NEAREST)
    studios = np.array([databases.index(base) + 1 if base.is_studio else 0 for base in databases])
    studios = np.repeat(studios, [len(base.photos) for base in databases])[lessons.real]
    conditions = faces.rows["conditions"][lessons.real]
    capture = _capture(plain, len(set(reduction.patches)), lessons.targets, conditions, studios)
    ages = np.array([photo.age for _, photo in photos], float)
    reader = _reader(lessons, ages, batch) if np.count_nonzero(ages < 13) > 500 else None
    return TaughtEncoder(reduction, metric.perceptron_, cohort, capture), reader


def _work_folder(databases: Sequence[Database], source: FaceSource, how: Teaching) -> Path:
    """A folder of its own for each set of photos, teachers and patches."""
    paths = [photo.path for base in databases for photo in base.photos]
    stamps = [(os.path.abspath(p), os.path.getsize(p)) for p in paths if os.path.exists(p)]
    settings = stamps, [teacher.id for teacher in how.teachers], source.cropped
    key = hashlib.sha256(ascii(settings).encode() + how.descriptor.to_record().digest)
    how.work.mkdir(parents=True, exist_ok=True)
    (folder := how.work / f"teaching-{key.hexdigest()[:16]}").mkdir(0o700, exist_ok=True)
    return folder


def _capture(
    values: np.ndarray,
    patches: int,
    targets: np.ndarray,
    conditions: np.ndarray,
    studios: np.ndarray,
) -> CaptureMap:
    """What the teachers' vectors leave unexplained is what varies among one person's photos."""
    mean = values.mean(axis=0, dtype=np.float32)
    size = min(_CAPTURE_SPACE, len(values) - 1)
    scale = np.sqrt(patches / len(mean)) / values[:2000].std(dtype=np.float32)  # to unit patches
    basis = randomized_svd(values - mean, size, n_iter=2, random_state=0)[2] * scale
    points = (values - mean) @ basis.T
    residuals = (points - ridge_map(targets, points, 0.1).apply(targets)) / np.sqrt(len(points))
    axes, bias, studio, limits = capture_axes(residuals, points, studio_cues(conditions), studios)
    projection = Projection.about(axes @ basis, mean)
    projection.offset[0] -= bias
    return CaptureMap(projection, studio, limits)


def _reader(lessons: Lessons, ages: np.ndarray, batch: Batch) -> FaceReader:
    """From the real faces, as they are and under hardships."""
    cohort = Cohort(Quantised.of(lessons.targets), 100)
    crowding = np.concatenate([cohort.levels(some) for some in np.array_split(lessons.targets, 20)])
    crowding -= np.quantile(crowding, 0.25)
    two_views = range(2 * len(lessons.real))
    rows = batch.map(lambda n: reader_features(lessons.seen(n)[0]), two_views, "Reading ages")
    features, known = np.array(list(rows)), np.tile(np.isfinite(ages), 2)
    by_age = ridge_map(features[known], np.log1p(np.tile(ages, 2)[known, None]), 0.2)
    by_crowding = ridge_map(features, np.tile(crowding, 2)[:, None], 0.2)
    matrix = np.vstack([by_age.weights.matrix, by_crowding.weights.matrix])
    return FaceReader(Projection.of(matrix, -np.r_[by_age.offset, by_crowding.offset]))
