"""Pictures whose faces are all labelled: boxes by a teacher, and tilts by our own landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.batch import Batch
from mien.datasets.fddb import TRAINING, Ellipse, is_fddb, read_fddb
from mien.datasets.people import is_cfp, read_cfp, read_databases
from mien.detection.detector import Detector
from mien.detection.spots import Spot, distinct
from mien.images import Picture
from mien.images.boxes import box_frame
from mien.landmarks.fitter import WELL_FITTED, CascadeFitter
from mien.landmarks.scheme import yaw
from mien.training.crops import open_picture

# How far a label is trusted. A doubtful place counts neither as a face nor as none.
DOUBTFUL, ROUGH, FITTED = 0, 1, 2
_SURE = 9.0  # the teacher's confidence from which a find is a face
_LONGEST = 900  # pixels a side that are kept, at most
# Our square in an ellipse of mean radius 1: the median over well-fitted faces of FDDB's folds 1, 2.
IN_ELLIPSE = Spot(0.14j, 1.75)


class Labelled(NamedTuple):
    """What is known of a picture: its `marks`, if any, and whether it is `empty` of faces."""

    path: str
    marks: Sequence[Ellipse] = ()
    empty: bool = False


@dataclass(frozen=True)
class Scene:
    """`faces` has a row for each: its centre, its axis as in a `Spot`, and the trust in both."""

    picture: Picture
    faces: np.ndarray

    @property
    def trust(self) -> np.ndarray:
        return self.faces[:, 2].real


def photos_in(folder: Path, reserve: bool) -> list[Labelled]:
    """FDDB's training folds, or all of a folder's photos; with `reserve`, less those people's."""
    if is_fddb(folder):
        return [Labelled(scene.path, scene.faces) for scene in read_fddb(folder, TRAINING)]
    bases = read_databases(folder, unnamed=True)
    bases += [read_cfp(folder, "profile")] if is_cfp(folder) else []
    kept = (base.unreserved() if reserve else base for base in bases)
    return [Labelled(photo.path) for base in kept for photo in base.photos]


def labelled_scenes(
    photos: Sequence[Labelled], teacher: Detector, fitter: CascadeFitter, batch: Batch
) -> list[Scene]:
    """Without the photos in which no face was found: one that was missed would teach the wrong."""
    scenes = batch.map(partial(_scene, teacher=teacher, fitter=fitter), photos, "Labelling")
    return [
        scene
        for photo, scene in zip(photos, scenes, strict=True)
        if photo.empty or (scene.trust != DOUBTFUL).any()
    ]


def _scene(known: Labelled, teacher: Detector, fitter: CascadeFitter) -> Scene:
    picture = open_picture(known.path)
    guesses = [_of_ellipse(mark) for mark in known.marks]
    for seen in () if known.empty else teacher.find(picture, False):
        guesses.append(Spot(*box_frame(seen.box), seen.confidence))
    labels = [_label(picture, guess, fitter) for guess in distinct(guesses)]
    faces = np.array(labels, complex).reshape(-1, 3)

    view = picture.view((max(picture.size) // _LONGEST).bit_length())
    faces[:, 0] -= view.origin
    faces[:, :2] /= view.scale
    return Scene(Picture(view.pixels), faces)


def _of_ellipse(mark: Ellipse) -> Spot:
    axis = (mark.long * mark.short) ** 0.5 * mark.turn
    return Spot(mark.centre + axis * IN_ELLIPSE.centre, axis * IN_ELLIPSE.axis, _SURE)


def _label(picture: Picture, guess: Spot, fitter: CascadeFitter) -> tuple[complex, complex, int]:
    """Where 68 points fit, they give the square that the cascade likes best to start from."""
    if guess.score < _SURE:
        return guess.centre, guess.axis, DOUBTFUL
    fit = fitter.locate(picture, guess.box)
    seen = fitter.sighting(fit)
    centre, size = box_frame(seen.box)
    if guess.holds(centre, size) and fit.confidence >= WELL_FITTED and abs(yaw(fit.shape)) < 1:
        return centre, size * seen.turn, FITTED
    return guess.centre, guess.axis, ROUGH
