"""The recipe for the matcher: the metric, and thresholds from people that it has not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.datasets.people import Database
from mien.errors import DataError
from mien.matching.calibration import Calibration
from mien.pipeline.model import Model
from mien.recognition.embedder import Describer
from mien.recognition.encoder import PairEncoder
from mien.recognition.patches import PatchDescriptor
from mien.storage import Record
from mien.training.calibration import Trial, fit_calibration, recalibrated, supported_rate
from mien.training.encoder import fit_encoder
from mien.training.samples import Samples, read_samples

MIN_PEOPLE = 6  # with two photos each
_FOLDS = 3


@dataclass(frozen=True)
class Trained:
    """The new stages, the number of people behind them, and the photos left out with the cause."""

    records: dict[str, Record]
    calibration: Calibration
    people: int
    skipped: list[tuple[str, str]]


def train_matcher(
    databases: Sequence[Database],
    model: Model,
    descriptor: PatchDescriptor,
    cropped: bool = False,
    batch: Batch = ALL_CORES,
) -> Trained:
    """Learn from the faces that `model` finds in `databases`."""
    described = descriptor.to_record()
    samples, skipped = _read(databases, model, descriptor, cropped, batch, copies=True)
    encoder, calibration = fit_matcher(samples, descriptor, batch)
    records = {
        "matcher": Record(described.arrays | encoder.to_arrays(), described.settings),
        "calibration": calibration.to_record(),
    }
    return Trained(records, calibration, len(set(samples.people)), skipped)


def recalibrate(
    databases: Sequence[Database],
    model: Model,
    base: Calibration | None,
    rate: float | None = None,
    cropped: bool = False,
    batch: Batch = ALL_CORES,
) -> Trained:
    """New thresholds for `model`'s metric. It is an error if the people cannot support `rate`."""
    people = sum(len({photo.person for photo in some.photos}) for some in databases)
    _check_support(people, rate)
    samples, skipped = _read(databases, model, model.embedder, cropped, batch, copies=False)
    trials = [Trial.of(model.embedder.encode, some) for some in _by_database(samples)]
    people = sum(len(set(trial.samples.people)) for trial in trials)
    _check_support(people, rate)
    calibration = recalibrated(trials, _main(samples), base)
    return Trained({"calibration": calibration.to_record()}, calibration, people, skipped)


def fit_matcher(
    samples: Samples, descriptor: PatchDescriptor, batch: Batch = ALL_CORES
) -> tuple[PairEncoder, Calibration]:
    """The encoder of all samples, calibrated on encoders that each leave some out."""
    folds, main, trials = _folds(samples), _main(samples), []
    for fold in batch.steps(range(_FOLDS), "Calibrating"):
        encoder = fit_encoder(samples.take(folds != fold), descriptor, main)
        trials += [
            Trial.of(encoder.apply, some) for some in _by_database(samples.take(folds == fold))
        ]
    return fit_encoder(samples, descriptor, main), fit_calibration(trials, main)


def _read(
    databases: Sequence[Database],
    model: Model,
    describer: Describer,
    cropped: bool,
    batch: Batch,
    copies: bool,
) -> tuple[Samples, list[tuple[str, str]]]:
    samples, skipped = read_samples(databases, model, describer, batch, cropped, copies)
    photos = np.bincount(samples.people[~samples.copies & samples.usable], minlength=1)
    if (enough := np.count_nonzero(photos > 1)) < MIN_PEOPLE:
        unread = f" ({len(skipped)} gave no face: {': '.join(skipped[0])})" if skipped else ""
        raise DataError(
            f"at least {MIN_PEOPLE} people with two usable photos each are needed, "
            f"and there are {enough}{unread}"
        )
    return samples, skipped


def _check_support(people: int, rate: float | None) -> None:
    if rate is not None and not rate >= (lowest := supported_rate([people])):
        raise DataError(
            f"{people} people support false-match rates down to {lowest:g}, so {rate:g} cannot be "
            "promised; add people"
        )


def _main(samples: Samples) -> int:
    """The database with the most people."""
    _, first = np.unique(samples.people, return_index=True)
    return int(np.bincount(samples.databases[first]).argmax())


def _folds(samples: Samples) -> np.ndarray:
    """A database is left out whole, as a user's photos will be. Only one that holds more than a
    fold's share of the people, or lacks company, is split by person."""
    _, first, people = np.unique(samples.people, return_index=True, return_inverse=True)
    home, photos = samples.databases[first], np.bincount(people, ~samples.copies)
    folds = np.empty(len(first), int)
    folds[np.argsort(-photos, kind="stable")] = np.arange(len(first)) % _FOLDS
    sizes = np.bincount(home)
    small = [base for base in np.argsort(-sizes) if 0 < sizes[base] <= len(first) / _FOLDS]
    for turn, base in enumerate(small):
        folds[home == base] = turn % _FOLDS
    return folds[people]


def _by_database(samples: Samples) -> Iterator[Samples]:
    for base in np.unique(samples.databases):
        yield samples.take(samples.databases == base)
