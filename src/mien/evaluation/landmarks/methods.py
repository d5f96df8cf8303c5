"""The methods that the landmark benchmark compares, each run on a split's test faces."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from mien.batch import Batch
from mien.datasets.landmark_splits import LandmarkSplit
from mien.datasets.landmarks import find_files, read_pts
from mien.errors import DataError
from mien.images import Picture
from mien.landmarks import AppearanceModel, Fit
from mien.landmarks.scheme import POINTS
from mien.names import name_key
from mien.pipeline.stages import fitter_of, read_stages
from mien.training.crops import MIN_FACES, open_picture
from mien.training.landmarks import train_cascade

METHODS = ("aam-grey-pca", "aam-grey-lpp", "aam-pca", "aam-lpp", "cascade-pca", "cascade")


@dataclass(frozen=True)
class Outcome:
    """A method's `(faces, points, 2)` shapes, the time of each search, and its modes' picture."""

    method: str
    shapes: np.ndarray
    note: str = ""
    seconds: np.ndarray | None = None
    modes: np.ndarray | None = None


def trained(method: str, split: LandmarkSplit, batch: Batch) -> Outcome:
    """Train one of `METHODS` on the split's training faces, and test it."""
    faces = [face for face in split.train if np.isfinite(face.points).all()]
    if len(faces) < MIN_FACES:
        raise DataError(
            f"{split.name}: {method} needs at least {MIN_FACES} training faces, "
            f"and the split leaves {len(faces)}"
        )
    projection = "pca" if method.endswith("pca") else "lpp"
    note = f"Trained on {len(faces):,} faces."
    if hidden := len(split.train) - len(faces):
        note += f" Another {hidden:,} have hidden points, and were left out."
    if method.startswith("cascade"):
        note += " A cascade sees up to 16 altered or mirrored crops of each."
        return _tested(method, note, train_cascade(faces, batch, projection).search, split, batch)
    pictures = list(batch.local.map(open_picture, [face.path for face in faces], "Reading"))
    shapes, boxes = [face.points for face in faces], [face.box for face in faces]
    note += " An appearance model sees each once, as it is."
    texture = "grey" if "grey" in method else "gradients"
    model = AppearanceModel(projection, texture).fit(pictures, shapes, boxes, batch)
    return replace(_tested(method, note, model.search, split, batch), modes=model.draw_modes())


def stored(model: str, split: LandmarkSplit, batch: Batch) -> Outcome:
    """Test the cascade of a shipped or saved model."""
    if split.points != POINTS:
        raise DataError(f"--model fits {POINTS} points, but these faces have {split.points}")
    which = "the shipped model" if model == "default" else f"the model {model}"
    note = f"The cascade is {which}; leave out any faces that it was trained on."
    return _tested("cascade", note, fitter_of(read_stages(model)).search.fit, split, batch)


def predicted(folder: Path, split: LandmarkSplit) -> Outcome:
    """Someone else's `.pts` files, named like the test pictures.

    Of files with the same name, the one whose folders are named most like the picture's counts.
    """
    files = defaultdict(list)
    for path in find_files(folder, ".pts"):
        files[name_key(path.stem)].append(path)
    chosen: list[Path] = []
    for face in split.test:
        picture = Path(face.path)
        named = files[name_key(picture.stem)]
        if not named:
            raise DataError(f"{folder}: no {picture.stem}.pts for the test picture {picture}")
        shared = [_shared_folders(path, picture) for path in named]
        best = named[np.argmax(shared)]
        if shared.count(max(shared)) > 1 or best in chosen:
            raise DataError(
                f"{folder}: cannot tell which {best.name} is for {picture}; "
                "put the files in sub-folders named like the database's"
            )
        chosen.append(best)
    shapes = np.array([read_pts(path, split.points) for path in chosen])
    return Outcome("predictions", shapes, f"The predictions are the files in {folder}.")


def _shared_folders(one: Path, other: Path) -> int:
    upwards = zip(*(path.absolute().parent.parts[::-1] for path in (one, other)), strict=False)
    return len(list(takewhile(lambda names: names[0] == names[1], upwards)))


def _tested(
    method: str,
    note: str,
    search: Callable[[Picture, Any], Fit],
    split: LandmarkSplit,
    batch: Batch,
) -> Outcome:
    """One face at a time, so that the searches do not slow one another."""
    shapes, seconds = [], []
    for face in batch.steps(split.test, f"Testing {method}"):
        picture, began = open_picture(face.path), time.perf_counter()
        shapes.append(search(picture, face.box).shape)
        seconds.append(time.perf_counter() - began)
    return Outcome(method, np.array(shapes), note, np.array(seconds))
