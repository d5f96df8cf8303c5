"""From the thesis's method to ours, one change at a time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mien.evaluation.verify.benchmark import PairBenchmark, PairResult
from mien.evaluation.verify.matcher import retrained_margins
from mien.evaluation.verify.thesis import Recipe, fold_components, recipe_margins
from mien.landmarks.align import AlignedFace
from mien.landmarks.fitter import PlacedFace
from mien.recognition.matcher import PairMatcher
from mien.recognition.patches import PatchDescriptor

_SECTION = "From the thesis to mien"
_NOTE = "Each row adds to the one before, from lzm-1 with KISSME. With the cohort, it is mien."


class _WithoutCohort(PairMatcher):
    def index_score(self, X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", *(self.transform(X[rows]) for rows in pairs.T))


def ablation_results(benchmark: PairBenchmark) -> Iterator[PairResult]:
    zernike = PatchDescriptor.of(benchmark.mean, ["zernike"])
    both = PatchDescriptor.of(benchmark.mean)

    def side_by_side(face: PlacedFace) -> np.ndarray:
        aligned = AlignedFace.of(face.picture, face.fit.shape, zernike.mean)
        return np.r_[zernike.half(aligned), zernike.half(aligned.mirrored())]

    def by_thesis(describe: Callable[[PlacedFace], np.ndarray]) -> np.ndarray:
        components = fold_components(benchmark, benchmark.described(describe, np.float32))
        return recipe_margins(benchmark, "KISSME", components, Recipe())

    steps: dict[str, Callable[[], np.ndarray]] = {
        "Zernike patches at the landmarks": partial(by_thesis, side_by_side),
        "the two halves blended": partial(by_thesis, zernike.describe),
        "gradient patches too": partial(by_thesis, both.describe),
        "our metric, patch by patch": partial(retrained_margins, benchmark, _WithoutCohort),
        "the cohort": lambda: benchmark.cache.get("mien", partial(retrained_margins, benchmark)),
        "blended pairs": partial(retrained_margins, benchmark, blended=True),
    }
    for name, step in steps.items():
        yield benchmark.result(name, benchmark.cache.get(name, step), _SECTION, _NOTE)
