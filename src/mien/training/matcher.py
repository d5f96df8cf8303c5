"""The recipes for a matcher that learns from names, and for calibrating any embedder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.datasets.people import Database
from mien.errors import DataError
from mien.learning.embedding import Cohort
from mien.matching.calibration import Calibration
from mien.pipeline.model import Model
from mien.recognition.conditions import Limits
from mien.recognition.embedder import Describer
from mien.recognition.encoder import PairEncoder
from mien.recognition.patches import PatchDescriptor
from mien.recognition.reader import FaceReader
from mien.storage import Record
from mien.storage.quantised import Quantised
from mien.training.calibration import fit_calibration, recalibrated, supported_rate, tightened
from mien.training.encoder import fit_encoder
from mien.training.samples import Samples, read_samples
from mien.training.strata import Trial

MIN_PEOPLE = 6  # with two photos each
_FOLDS = 3
_LEAST_COHORT, _NETWORK_COHORT = 200, 5000  # people
_NEAREST = 0.01  # the share of a network's cohort that sets a level


@dataclass(frozen=True)
class Trained:
    """A new embedder's stages, if any; its calibration, with the number of people behind that;
    and the photos that were left out, with the cause."""

    records: dict[str, Record]
    calibration: Calibration
    people: int
    skipped: list[tuple[str, str]]


@dataclass(frozen=True)
class FaceSource:
    """How faces are taken from databases."""

    model: Model
    reader: FaceReader
    cropped: bool = False
    batch: Batch = ALL_CORES

    def samples(
        self, databases: Sequence[Database], describer: Describer, copies: bool
    ) -> tuple[Samples, list[tuple[str, str]]]:
        """As `read_samples`. Where there are names, too few people are an error."""
        samples, skipped = read_samples(
            databases, self.model, describer, self.reader, self.batch, self.cropped, copies
        )
        usable = ~samples.copies & samples.usable(self.model.calibration.limits)
        enough = np.count_nonzero(np.bincount(samples.people[usable], minlength=1) > 1)
        if enough < MIN_PEOPLE and (samples.named.any() or not copies):
            unread = f" ({len(skipped)} gave no face: {': '.join(skipped[0])})" if skipped else ""
            raise DataError(
                f"at least {MIN_PEOPLE} people with two usable photos each are needed, "
                f"and there are {enough}{unread}"
            )
        return samples, skipped


def train_matcher(
    databases: Sequence[Database], source: FaceSource, descriptor: PatchDescriptor
) -> Trained:
    """Learn from the pairs of each person's photos."""
    samples, skipped = source.samples(databases, descriptor, copies=True)
    encoder, calibration = fit_matcher(samples, descriptor, source.batch)
    matcher = matcher_record(descriptor, encoder.to_arrays())
    return Trained(
        {"matcher": matcher, "reader": source.reader.to_record()},
        calibration,
        len(set(samples.people)),
        skipped,
    )


def calibrate_network(
    databases: Sequence[Database], source: FaceSource, network: Record
) -> Trained:
    """A cohort and thresholds for the `source`'s model, whose embedder is that `network`."""
    samples, skipped = source.samples(databases, source.model.embedder, copies=False)
    limits = source.model.calibration.limits
    usable = samples.take(samples.usable(limits))
    members = one_of_each(usable.people, _NETWORK_COHORT)
    cohort = Cohort.of(Quantised.of(usable.descriptions[members].astype(np.float32)), _NEAREST)
    trials = [Trial.of(source.model.embedder.encode, s, limits) for s in samples.by_database()]
    if len(members) >= _LEAST_COHORT:  # in a small one, being a member would lower one's scores
        network = Record(network.arrays | cohort.to_arrays(), network.settings)
        trials = [_levelled(trial, cohort, usable.people[members]) for trial in trials]
    calibration = fit_calibration(trials, samples.main, limits, None)
    return Trained(
        {"network": network, "reader": source.reader.to_record()},
        calibration,
        people_in(trials),
        skipped,
    )


def recalibrate(
    databases: Sequence[Database], source: FaceSource, rate: float | None, stricter: bool
) -> Trained:
    """New thresholds for the `source`'s model. It is an error if the people cannot support `rate`.
    With `stricter`, none of its limits becomes looser."""
    model, base = source.model, source.model.calibration
    _check_support(sum(len(some.people) for some in databases), rate)
    samples, skipped = source.samples(databases, model.embedder, copies=False)
    trials = [Trial.of(model.embedder.encode, some, base.limits) for some in samples.by_database()]
    _check_support(people_in(trials), rate)
    calibration = (tightened if stricter else recalibrated)(trials, samples.main, base)
    records = {"reader": source.reader.to_record()} if calibration.reading is None else {}
    return Trained(records, calibration, people_in(trials), skipped)


def fit_matcher(
    samples: Samples, descriptor: PatchDescriptor, batch: Batch = ALL_CORES
) -> tuple[PairEncoder, Calibration]:
    """The encoder of all samples, calibrated on encoders that each leave some out."""
    folds, main, trials = _folds(samples), samples.main, []
    for fold in batch.steps(range(_FOLDS), "Calibrating"):
        encoder = fit_encoder(samples.take(folds != fold), descriptor, main)
        held_out = samples.take(folds == fold).by_database()
        trials += [Trial.of(encoder.apply, some, Limits()) for some in held_out]
    return fit_encoder(samples, descriptor, main), fit_calibration(trials, main, Limits(), None)


def matcher_record(descriptor: PatchDescriptor, encoder: dict[str, np.ndarray]) -> Record:
    """The one stage that holds the patches and their `encoder`'s arrays."""
    described = descriptor.to_record()
    return Record(described.arrays | encoder, described.settings)


def one_of_each(people: np.ndarray, most: int) -> np.ndarray:
    """For a cohort: the first rows of `most` of these people, drawn at random."""
    _, firsts = np.unique(people, return_index=True)
    return np.random.default_rng(0).permutation(firsts)[:most]


def people_in(trials: Sequence[Trial]) -> int:
    return sum(len(set(trial.samples.people)) for trial in trials)


def _levelled(trial: Trial, cohort: Cohort, members: np.ndarray) -> Trial:
    """With the levels that the faces would have as strangers to the cohort's people."""
    cosines = cohort.members.apply(trial.faces.vectors)
    cosines[trial.samples.people[:, None] == members] = -1
    levels = np.sort(cosines)[:, -cohort.nearest :].mean(axis=1)
    return replace(trial, faces=trial.faces._replace(levels=levels))


def _check_support(people: int, rate: float | None) -> None:
    if rate is not None and not rate >= (lowest := supported_rate([people])):
        raise DataError(
            f"{people} people support false-match rates down to {lowest:g}, so {rate:g} cannot be "
            "promised; add people"
        )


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
