"""Our own recipe in the pair-matching benchmark, trained anew for every fold."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mien.datasets.pair_protocols import Training
from mien.evaluation.verify.benchmark import PairBenchmark, PairResult
from mien.landmarks.fitter import PlacedFace
from mien.learning.discriminant import class_contrasts, pair_contrasts
from mien.learning.embedding import similarity
from mien.learning.metric import best_threshold
from mien.recognition.matcher import COHORT, PairMatcher
from mien.recognition.patches import PatchDescriptor


def matcher_margins(
    descriptions: np.ndarray, matcher: PairMatcher, training: Training, test: np.ndarray
) -> np.ndarray:
    """The threshold comes from a training fold that a first fit leaves out."""

    def fit(part: Training) -> None:
        photos = part.photos
        if part.people is None:
            within = pair_contrasts(np.searchsorted(photos, part.pairs[part.same]), len(photos))
        else:
            within = class_contrasts(part.people[photos])
        cohort = np.random.default_rng(0).permutation(len(photos))[:COHORT]
        matcher.fit_metric(descriptions[photos], within, cohort=cohort)

    fit(training.without_spare())
    spare = matcher.index_score(descriptions, training.pairs[training.spare])
    matcher.fit_threshold(spare, training.same[training.spare])
    fit(training)
    return matcher.index_score(descriptions, test) - matcher.threshold_


def retrained_margins(benchmark: PairBenchmark) -> np.ndarray:
    """Of the patches and a `PairMatcher` that sees nothing but each fold's training part."""
    descriptor = PatchDescriptor.of(benchmark.mean)
    descriptions = benchmark.described(descriptor.describe, np.float16)
    matcher = PairMatcher(descriptor.blocks)
    return benchmark.margins("mien", lambda _, *fold: matcher_margins(descriptions, matcher, *fold))


def finished_margins(benchmark: PairBenchmark) -> np.ndarray:
    """Of the model's own scores, which have nothing to learn but their threshold."""
    model = benchmark.model

    def encoded(face: PlacedFace) -> np.ndarray:
        template = model.template(face)
        return np.r_[template.level, template.vector]

    faces = benchmark.described(encoded, np.float32)

    def scores(pairs: np.ndarray) -> np.ndarray:
        a, b = faces[pairs.T]
        return similarity(np.einsum("ij,ij->i", a[:, 1:], b[:, 1:]), a[:, 0], b[:, 0])

    def margins(_: int, known: Training, test: np.ndarray) -> np.ndarray:
        return scores(test) - best_threshold(scores(known.pairs), known.same)

    return benchmark.margins("Thresholds", margins)


def our_results(benchmark: PairBenchmark, name: str, everything: bool) -> Iterator[PairResult]:
    """The row of our recipe, whose `name` is "mien", or else of the model as it is. With
    `everything`, also what dropping the poorest photos does to it."""
    method = retrained_margins if name == "mien" else finished_margins
    margins = benchmark.cache.get(name, lambda: method(benchmark))
    result = benchmark.result(name, margins, note=benchmark.note)
    if name != "mien" and benchmark.protocol.layout == "LFW":
        result = replace(result, row=replace(result.row, protocol="labelled outside data"))
    yield result

    quality = np.array([one.quality for one in benchmark.subjects])
    poorer = quality[benchmark.protocol.pairs[benchmark.tested]].min(axis=1)
    worst = poorer <= np.quantile(poorer, 0.1)
    same = benchmark.protocol.same[benchmark.tested]
    for label, kept in (("best nine tenths", ~worst), ("worst tenth", worst)):
        if everything and len(set(same[kept])) == 2:
            note = "Pairs are ranked by the quality of their poorer photo."
            yield benchmark.result(f"{name}, {label}", margins, "Quality", note, kept)
