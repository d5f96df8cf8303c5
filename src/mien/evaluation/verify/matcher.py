"""Our own recipe in the pair-matching benchmark, trained anew for every fold."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mien.datasets.pair_protocols import Training
from mien.evaluation.verify.benchmark import LABEL_FREE, LABELLED, PairBenchmark, PairResult
from mien.landmarks.fitter import PlacedFace
from mien.learning.discriminant import class_contrasts, pair_contrasts
from mien.learning.embedding import similarity
from mien.learning.metric import best_threshold
from mien.recognition.matcher import COHORT, PairMatcher
from mien.recognition.patches import PatchDescriptor
from mien.training.pair_blends import blended_pairs

_ENOUGH = 2000  # photos
_STARVED = (
    'The row "mien" is learned anew from these photos, and needs thousands; '
    "--as-is tests the shipped model."
)


def matcher_margins(
    descriptions: np.ndarray,
    matcher: PairMatcher,
    training: Training,
    test: np.ndarray,
    blend: Callable[[np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """The threshold comes from a training fold that a first fit leaves out. Where there are no
    names, `blend` makes further true pairs."""

    def fit(part: Training) -> None:
        photos = part.photos
        samples = descriptions[photos]
        if part.people is None:
            true = np.searchsorted(photos, part.pairs[part.same])
            if blend:
                samples = np.concatenate([samples, np.concatenate(blend(samples[true]))])
                true = np.r_[true, np.arange(len(photos), len(samples)).reshape(-1, 2)]
            within = pair_contrasts(true, len(samples))
        else:
            within = class_contrasts(part.people[photos])
        cohort = np.random.default_rng(0).permutation(len(photos))[:COHORT]
        matcher.fit_metric(samples, within, cohort=cohort)

    fit(training.without_spare())
    spare = matcher.index_score(descriptions, training.pairs[training.spare])
    matcher.fit_threshold(spare, training.same[training.spare])
    fit(training)
    return matcher.index_score(descriptions, test) - matcher.threshold_


def retrained_margins(
    benchmark: PairBenchmark, kind: type[PairMatcher] = PairMatcher, blended: bool = False
) -> np.ndarray:
    """Of the patches and a `PairMatcher` that sees nothing but each fold's training part."""
    descriptor = PatchDescriptor.of(benchmark.mean)
    descriptions = benchmark.described(descriptor.describe, np.float16)
    matcher = kind(descriptor.blocks)
    blend = partial(blended_pairs, descriptor) if blended else None
    return benchmark.margins(
        "mien", lambda _, known, test: matcher_margins(descriptions, matcher, known, test, blend)
    )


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
    outside = LABEL_FREE if name == "mien" else LABELLED
    is_starved = name == "mien" and len(benchmark.protocol.paths) < _ENOUGH
    note = f"{_STARVED} {benchmark.note}" if is_starved else benchmark.note
    yield benchmark.result(name, margins, note=note, outside=outside)

    quality = np.array([one.quality for one in benchmark.subjects])
    poorer = quality[benchmark.protocol.pairs[benchmark.tested]].min(axis=1)
    worst = poorer <= np.quantile(poorer, 0.1)
    same = benchmark.protocol.same[benchmark.tested]
    for label, kept in (("best nine tenths", ~worst), ("worst tenth", worst)):
        if everything and len(set(same[kept])) == 2:
            note = "Pairs are ranked by the quality of their poorer photo."
            yield benchmark.result(f"{name}, {label}", margins, "Quality", note, kept, outside)
