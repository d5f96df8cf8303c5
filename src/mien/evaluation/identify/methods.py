"""The methods that the identification benchmark compares."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale

from mien.features.block_statistics import STATISTICS, BlockStatistics
from mien.features.descriptor import log_brightness
from mien.features.lbp import LBPHistograms
from mien.features.steerable import steerable_pyramid
from mien.features.transforms import TRANSFORMS
from mien.learning.boosted_lda import BoostedLDA
from mien.learning.fusion import RULES, DecisionFusion
from mien.learning.lda import LDA, ProbabilisticClassifier
from mien.learning.neighbour import METRICS, NearestNeighbour
from mien.learning.pca import PCA
from mien.recognition.identifier import FaceIdentifier


@dataclass(frozen=True)
class Method:
    """A `classifier` of the crops, of what `descriptor` makes of them, or of given `features`.

    A descriptor learns nothing, so it runs once for all splits. In a `contest`, a method runs every
    protocol and is measured against its section's first; otherwise it runs the main protocol.
    """

    name: str
    classifier: Any
    descriptor: Any = None
    section: str = ""
    contest: bool = True
    features: np.ndarray | None = None


DEFAULT = Method("FaceIdentifier", FaceIdentifier())


def comparison() -> Iterator[Method]:
    """The publication's tables. Each changes one thing about block statistics + LDA + cosine."""
    blocks, pixels = BlockStatistics(), FunctionTransformer(_pixels)
    usual = make_pipeline(LDA(), NearestNeighbour())

    for name in TRANSFORMS:
        yield Method(
            name, usual, blocks if name == "steerable" else BlockStatistics(name), "Transforms"
        )

    yield Method("steerable blocks", usual, blocks, "Baselines")
    yield Method(
        "steerable, light not discounted", usual, BlockStatistics(normalise=False), "Baselines"
    )
    yield Method("steerable, whole bands", usual, BlockStatistics(block=None), "Baselines")
    yield Method("steerable + LBP", usual, LBPHistograms(), "Baselines")
    yield Method("LBP", usual, LBPHistograms(scales=0), "Baselines")
    yield Method("PCA", make_pipeline(PCA(whiten=0.5), NearestNeighbour()), pixels, "Baselines")
    yield Method("LDA", usual, pixels, "Baselines")
    yield Method("boosted LDA", BoostedLDA(), pixels, "Baselines")

    def variant(section: str, name: str, classifier: Any = usual, **changes: Any) -> Method:
        changed = BlockStatistics(**changes)
        descriptor = blocks if changed.get_params() == blocks.get_params() else changed
        return Method(name, classifier, descriptor, section, contest=False)

    for some in (*((name,) for name in STATISTICS), STATISTICS[:2], STATISTICS):
        yield variant("Statistics", " + ".join(some), statistics=some)
    for side in (4, 8, 12, 16, 32):
        yield variant("Block size", f"{side} × {side}", block=side)
    for scales, count in ((1, 4), (2, 4), (3, 4), (4, 4), (3, 2), (3, 6), (3, 8)):
        name = f"scales {scales}, orientations {count}"
        yield variant("Scales and orientations", name, scales=scales, orientations=count)

    bands = list(product(range(blocks.scales), range(blocks.orientations)))
    for index, (level, turn) in enumerate(bands):
        band = FunctionTransformer(_part, kw_args={"index": index, "parts": len(bands)})
        name = f"scale {level + 1}, {180 * turn // blocks.orientations}°"
        yield variant("Single bands", name, make_pipeline(band, usual))
    yield Method("low-pass", usual, FunctionTransformer(_lowpass), "Single bands", contest=False)

    yield variant("Fusion", "data fusion", ProbabilisticClassifier(), fusion="data")
    yield variant("Fusion", "feature fusion", ProbabilisticClassifier())
    for rule in RULES:
        yield variant("Fusion", f"decision fusion, {rule}", DecisionFusion(None, len(bands), rule))

    for metric in METRICS:
        yield variant("Classifiers", f"nearest neighbour, {metric}", NearestNeighbour(metric))
    yield variant("Classifiers", "LDA + nearest neighbour, cosine")
    yield variant("Classifiers", "probabilistic", ProbabilisticClassifier())


def _pixels(crops: np.ndarray) -> np.ndarray:
    """The logarithm that the transforms see, with each picture's mean and contrast removed."""
    logs = np.array([log_brightness(crop).ravel() for crop in crops], np.float64)
    return scale(logs, axis=1).astype(np.float32)


def _lowpass(crops: np.ndarray) -> np.ndarray:
    images = _pixels(crops).reshape(crops.shape)
    return np.stack([steerable_pyramid(image).lowpass.ravel() for image in images])


def _part(descriptions: np.ndarray, index: int, parts: int) -> np.ndarray:
    return np.split(descriptions, parts, axis=1)[index]
