"""The verdict's error rates on people, and on whole databases, that the matcher has not seen."""

from collections.abc import Iterator, Sequence

import numpy as np

from mien.batch import Batch
from mien.datasets.people import Database
from mien.evaluation.table import Row
from mien.matching.calibration import Calibration
from mien.matching.scores import TemplateArrays, compare
from mien.pipeline.model import Model
from mien.pipeline.stages import fitter_of
from mien.recognition.patches import PatchDescriptor
from mien.training.calibration import Encode
from mien.training.matcher import fit_matcher
from mien.training.samples import Samples, read_samples

_RESAMPLES = 200


class Counts:
    """For each two people, how many pairs of their photos there are, and how many got each
    verdict. A face that cannot be judged makes its pairs unsure."""

    def __init__(
        self, samples: Samples, encode: Encode, calibration: Calibration, rate: float
    ) -> None:
        faces = TemplateArrays(*encode(samples.descriptions, samples.conditions))
        usable = samples.usable
        scores, shifts = compare(faces, faces, calibration.shift)
        judged = np.triu(usable[:, None] & usable, 1)
        same = judged & (scores >= calibration.threshold(rate) + shifts)
        different = judged & ~same & (scores < calibration.lower_limit(shifts))
        members = (np.unique(samples.people)[:, None] == samples.people).astype(np.float32)
        self.pairs, self.same, self.different = (
            members @ kind @ members.T for kind in (np.triu(np.ones_like(same), 1), same, different)
        )


def rate_row(
    dataset: str, protocol: str, method: str, counts: Sequence[Counts], note: str = ""
) -> Row:
    """Percentages of all pairs. The standard error is `false_same`'s, by resampling people."""

    def false(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return ((weights @ table) * weights).sum(axis=1) - weights**2 @ table.diagonal()

    rng = np.random.default_rng(0)
    draws = [rng.poisson(1, (_RESAMPLES + 1, len(some.pairs))).astype(float) for some in counts]
    for draw in draws:
        draw[0] = 1
    totals = {
        name: sum(
            false(getattr(some, name), draw) for some, draw in zip(counts, draws, strict=True)
        )
        for name in ("pairs", "same", "different")
    }
    same, different = (
        100 * totals[name] / np.maximum(totals["pairs"], 1) for name in ("same", "different")
    )
    true = {name: sum(float(getattr(some, name).trace()) for some in counts) for name in totals}
    figures = {
        "false_same": same[0],
        "standard_error": same[1:].std(),
        "false_different": different[0],
        "true_same": 100 * true["same"] / max(true["pairs"], 1),
        "true_different": 100 * true["different"] / max(true["pairs"], 1),
        "people": sum(len(some.pairs) for some in counts),
    }
    return Row(dataset, protocol, method, figures, note=note)


def reserved_rows(
    databases: Sequence[Database], model: Model, rate: float, batch: Batch
) -> Iterator[Row]:
    """`model` on each database's reserved people, and on those outside LFW together."""
    studios = []
    for base in map(Database.reserved, databases):
        if len({photo.person for photo in base.photos}) > 1:
            samples, skipped = read_samples([base], model, model.embedder, batch)
            counts = Counts(samples, model.embedder.encode, model.calibration, rate)
            studios += [counts] * (base.layout != "LFW")
            note = f"{base.name}: {len(skipped)} photos gave no face." if skipped else ""
            yield rate_row(base.name, "reserved", model.name, [counts], note)
    if len(studios) > 1:
        yield rate_row("pooled", "reserved", model.name, studios)


def left_out_rows(
    databases: Sequence[Database], left: Sequence[str], model: Model, rate: float, batch: Batch
) -> Iterator[Row]:
    """For each database in `left`, the matcher and its thresholds are trained anew without it."""
    descriptor = PatchDescriptor.of(fitter_of({}).search.mean)
    bases = [base.unreserved() for base in databases]
    training, _ = read_samples(bases, model, descriptor, batch, copies=True)
    pooled = []
    for number, base in enumerate(databases):
        if base.name in left:
            encoder, calibration = fit_matcher(
                training.take(training.databases != number), descriptor, batch
            )
            samples, _ = read_samples([base], model, descriptor, batch)
            pooled.append(Counts(samples, encoder.apply, calibration, rate))
            yield rate_row(base.name, "left out", "retrained", pooled[-1:])
    if len(pooled) > 1:
        yield rate_row("pooled", "left out", "retrained", pooled)
