"""The pair-matching benchmark: faces from the raw photos, then each fold in turn as the test."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import auc, roc_curve

from mien.batch import Batch
from mien.datasets.pair_protocols import PairProtocol, Training
from mien.detection.detector import Sighting
from mien.evaluation.cache import Cache
from mien.evaluation.table import Row, standard_error
from mien.landmarks.align import AlignedFace
from mien.landmarks.fitter import PlacedFace
from mien.pipeline.model import Model
from mien.pipeline.stages import fitter_of
from mien.training.crops import open_picture
from mien.training.samples import subject

LABEL_FREE = "label-free outside data"
LABELLED = "labelled outside data"
UNKNOWN = "unknown outside data"
CROP, _SPAN = 96, 3.0  # an aligned crop's side, in pixels and in radii

# Learns from a fold's training part, and gives the test pairs' scores less its threshold.
FoldMethod = Callable[[int, Training, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class PairResult:
    """A row of the table, and each tested pair's margin: 0 or more is taken for the same."""

    row: Row
    margins: np.ndarray


class PhotoSubject(NamedTuple):
    sighting: Sighting
    found: bool
    quality: float


class PairBenchmark:
    """The faces that `model` finds in a protocol's photos."""

    def __init__(
        self,
        protocol: PairProtocol,
        model: Model,
        cropped: bool,
        cache: Path | None,
        batch: Batch,
    ) -> None:
        self.protocol, self.model, self.batch = protocol, model, batch
        self._cropped = cropped
        self.tested = np.isin(protocol.folds, protocol.tested)
        self.mean = fitter_of({}).search.mean  # the shape that faces are aligned with
        self.cache = Cache(cache, protocol.paths, (model.revision, protocol, cropped))

    @cached_property
    def subjects(self) -> list[PhotoSubject]:
        model, layout, cropped = self.model, self.protocol.layout, self._cropped

        def locate(path: str) -> PhotoSubject:
            face, found = subject(model, open_picture(path), layout, cropped)
            quality = model.calibration.limits.quality(model.embedder.conditions(face))
            return PhotoSubject(face.sighting, found, quality)

        paths = self.protocol.paths
        return self.cache.get("faces", lambda: list(self.batch.map(locate, paths, "Finding faces")))

    @property
    def note(self) -> str:
        missed = sum(not one.found for one in self.subjects)
        box = "the central box" if self.protocol.layout == "LFW" else "the whole picture"
        return (
            f"The face was missed in {missed:,} of {len(self.subjects):,} photos; there the "
            f"landmarks were fitted to {box}. No pair was dropped."
        )

    def described(self, describe: Callable[[PlacedFace], np.ndarray], dtype: type) -> np.ndarray:
        """A row for each photo's face."""
        fitter, jobs = self.model.fitter, list(zip(self.protocol.paths, self.subjects, strict=True))

        def row(job: tuple[str, PhotoSubject]) -> np.ndarray:
            return describe(PlacedFace.of(open_picture(job[0]), job[1].sighting, fitter))

        return stacked(self.batch.map(row, jobs, "Describing"), len(jobs), dtype)

    @cached_property
    def crops(self) -> np.ndarray:
        """The aligned grey faces, as uint8 `(photos, CROP, CROP)`."""
        mean = self.mean

        def crop(face: PlacedFace) -> np.ndarray:
            return np.rint(AlignedFace.of(face.picture, face.fit.shape, mean).crop(CROP, _SPAN))

        return self.described(crop, np.uint8)

    def margins(self, name: str, method: FoldMethod) -> np.ndarray:
        """A method is handed the test pairs, and never their labels."""
        protocol, margins = self.protocol, np.zeros(len(self.tested))
        for fold in self.batch.steps(protocol.tested, name):
            test = protocol.folds == fold
            margins[test] = method(fold, protocol.training(fold), protocol.pairs[test])
        return margins[self.tested]

    def result(
        self,
        name: str,
        margins: np.ndarray,
        section: str = "",
        note: str = "",
        kept: np.ndarray | None = None,
        outside: str = LABEL_FREE,
    ) -> PairResult:
        """The figures of all tested pairs, or of those that are `kept`. LFW's categories go by
        the `outside` data that a method has seen."""
        protocol, kept = self.protocol, np.ones(len(margins), bool) if kept is None else kept
        same, folds = (a[self.tested][kept] for a in (protocol.same, protocol.folds))
        right = 100.0 * ((margins[kept] >= 0) == same)
        by_fold = [right[folds == fold].mean() for fold in np.unique(folds)]
        false, true, _ = roc_curve(same, margins[kept], drop_intermediate=False)
        figures = {
            "accuracy": float(np.mean(by_fold)),
            "standard_error": standard_error(by_fold if len(by_fold) > 1 else right),
            "auc": 100 * auc(false, true),
            "equal_error_rate": 100 * np.maximum(false, 1 - true).min(),
            "true_at_1%": 100 * true[false <= 0.01].max(),
            "true_at_0.1%": 100 * true[false <= 0.001].max(),
        }
        category = _category(protocol.name, outside) if protocol.layout == "LFW" else protocol.name
        return PairResult(Row(protocol.dataset, category, name, figures, section, note), margins)


def _category(protocol: str, outside: str) -> str:
    rules, *view = protocol.split(", ")
    rules = "image-restricted" if rules == "restricted" else rules
    return ", ".join([*([] if outside == LABELLED else [rules]), outside, *view])


def stacked(rows: Iterator[np.ndarray], count: int, dtype: type) -> np.ndarray:
    """Rows in one array, without a second copy of them."""
    first = next(rows)
    array: np.ndarray = np.empty((count, *first.shape), dtype)
    for index, row in enumerate(chain([first], rows)):
        array[index] = row
    return array
