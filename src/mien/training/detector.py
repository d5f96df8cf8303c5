"""The recipe for the detector: boosting with hard negatives, then the check on its proposals."""

import math
from collections.abc import Sequence

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.datasets.landmarks import MarkedFace
from mien.detection.proposals import Proposal, Proposer, face_sizes
from mien.detection.windows import FEATURES, bands, window_at
from mien.errors import DataError
from mien.images import Picture
from mien.images.boxes import box_frame
from mien.landmarks.confirmation import BoostedDetector, FaceCheck, evidence, fit_proposal
from mien.landmarks.fitter import CascadeFitter, CheckedShape
from mien.landmarks.scheme import face_box, yaw
from mien.landmarks.shapes import radius
from mien.learning.boosted_trees import BoostedTrees, boost
from mien.learning.logistic import log_odds
from mien.training.clutter import Clutter
from mien.training.crops import Crop, marked_crops, open_picture

# Each round's trees, and the scenes that the round before is shown to find new negatives.
_ROUNDS = ((32, 1000), (128, 1500), (400, 4000), (1000, 8000))
_NEW_NEGATIVES = 40_000
_LOSS = 0.04  # of the windows on a face; a face has several, and one is enough
_HELD_OUT = 6  # every sixth face and picture sets the floors and thresholds, and no tree
_CHECK_SCENES, _SCENES_PER_FALSE_FACE = 4000, 400
_FULL_SET = 1000  # faces; smaller sets are shown fewer scenes

Fitted = tuple[Proposal, CheckedShape]


def train_detector(
    faces: Sequence[MarkedFace],
    backgrounds: Sequence[str],
    fitter: CascadeFitter,
    batch: Batch = ALL_CORES,
) -> BoostedDetector:
    """Learn from faces with 68 points and, if there are any, pictures without faces. The faces'
    own pictures serve as negatives too: upside down, and where a window holds part of a face."""
    crops = marked_crops(faces, batch)
    empty = list(batch.map(_reduced, backgrounds, "Reading backgrounds"))
    portraits = list(batch.map(_reduced, [face.path for face in faces], "Reading"))
    seen, unseen = (
        Clutter(
            [picture for n, picture in enumerate(empty) if (n % _HELD_OUT == 0) == held],
            [picture for n, picture in enumerate(portraits) if (n % _HELD_OUT == 0) == held],
            [crop for crop in crops if (crop.face % _HELD_OUT == 0) == held],
        )
        for held in (False, True)
    )
    positives, held_out = _windows(seen.crops), _windows(unseen.crops)
    effort = min(len(faces) / _FULL_SET, 1)

    rng, negatives = np.random.default_rng(0), np.empty((0, FEATURES), np.uint8)
    rounds: list[BoostedTrees] = []
    for trees, scenes in batch.steps(_ROUNDS, "Boosting"):
        last = rounds[-1] if rounds else None
        mined = _false_windows(last, seen, int(scenes * effort), batch.jobs)
        negatives = np.concatenate([negatives, rng.permutation(mined)[:_NEW_NEGATIVES]])
        rounds.append(boost(positives, negatives, held_out, int(trees * effort**0.5), _LOSS, rng))

    # The trees of the round before the last are fooled more often, and show more look-alikes.
    early, proposer = Proposer(rounds[-2]), Proposer(rounds[-1])
    scenes = int(_CHECK_SCENES * effort)
    true, false = _fits(early, fitter, seen, scenes, batch)
    lookalikes = log_odds([fit.features for _, fit in true + false], _labels(true, false))[0]
    true, false = _fits(proposer, fitter, unseen, 2 * scenes, batch)
    table = np.array([evidence(*fitted, lookalikes) for fitted in true + false])
    weights = log_odds(table, _labels(true, false))[0]
    ranked = np.sort(table[len(true) :] @ weights)[::-1]
    threshold = ranked[min(2 * scenes // _SCENES_PER_FALSE_FACE, len(false) - 1)]
    return BoostedDetector(proposer, FaceCheck(lookalikes, weights, float(threshold)), fitter)


def _reduced(path: str) -> Picture:
    picture = open_picture(path)
    return Picture(picture.view(picture.working_level).pixels)


def _windows(crops: Sequence[Crop]) -> np.ndarray:
    """Windows as far off as the scan's grid leaves them, on faces tilted further at random.
    Turned heads are rare among marked faces, and get more."""
    rng, windows = np.random.default_rng(len(crops)), []
    for crop in crops:
        centre, size = box_frame(face_box(crop.shape))
        for _ in range(3 + int(10 * yaw(crop.shape) ** 2)):
            shift = size * complex(*rng.uniform(-0.065, 0.065, 2))
            turn = np.exp(1j * rng.normal(0, 0.36 if rng.random() < 0.5 else 0.1))
            scale = math.exp(rng.uniform(-0.13, 0.13))
            windows.append(window_at(crop.picture, centre + shift, size * scale, turn))
    return np.array(windows)


def _false_windows(
    trees: BoostedTrees | None, clutter: Clutter, scenes: int, jobs: int | None
) -> np.ndarray:
    """Some of the windows that `trees` take for faces, or of all windows."""

    def mine(index: int) -> np.ndarray:
        rng = np.random.default_rng((scenes, index))
        (picture, sizes), found = clutter.scene(rng), []
        for band in (band for size in sizes for band in bands(picture, size)):
            starts = band.starts
            if trees:
                starts = trees.survivors(band.values, starts, band.offsets)[0]
            found.append(band.features(rng.permutation(starts)[:40]))
        return rng.permutation(np.concatenate(found))[:40]

    return np.concatenate(list(Batch(jobs).map(mine, range(scenes), "Mining")))


def _fits(
    proposer: Proposer, fitter: CascadeFitter, clutter: Clutter, scenes: int, batch: Batch
) -> tuple[list[Fitted], list[Fitted]]:
    """The proposals that lead to a good fit on a face, and the best of those in scenes."""

    def fitted(picture: Picture, sizes: Sequence[float], most: int) -> list[Fitted]:
        proposals = proposer.proposals(picture, sizes)[:most]
        return [(proposal, fit_proposal(fitter, picture, proposal)) for proposal in proposals]

    def on_face(crop: Crop) -> list[Fitted]:
        found = fitted(crop.picture, face_sizes(crop.picture)[:6], 1)
        return [f for f in found if np.abs(f[1].shape - crop.shape).mean() < radius(crop.shape) / 5]

    def elsewhere(index: int) -> list[Fitted]:
        return fitted(*clutter.scene(np.random.default_rng(index)), 4)

    crops = clutter.crops[:: len(clutter.crops) // 8000 + 1]
    true = [fit for some in batch.map(on_face, crops, "Fitting faces") for fit in some]
    false = [f for some in batch.map(elsewhere, range(scenes), "Fitting clutter") for f in some]
    if not true or not false:
        raise DataError("too few pictures to learn what is not a face: add some with --background")
    return true, false


def _labels(true: Sequence[Fitted], false: Sequence[Fitted]) -> np.ndarray:
    return np.repeat([True, False], [len(true), len(false)])
