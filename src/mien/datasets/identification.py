"""Which pictures of a database are taught and which are tested, for closed-set identification."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.datasets.crops import read_crops
from mien.datasets.feret import read_feret
from mien.datasets.people import Photo, read_people
from mien.errors import DataError

_YALE_CONDITIONS = {
    "expression": ("happy", "sad", "sleepy", "surprised", "wink"),
    "light": ("centerlight", "leftlight", "rightlight"),
    "glasses": ("glasses", "noglasses"),
}
# Degrees between the light and the camera's axis at which Yale B's subsets 1 to 4 end.
# Subset 3 is said to end at 50°, but with its 12 lights it takes in the pair at 51°.
_YALE_B_LIMITS = (12, 25, 52, 77)
_ESSEX_FILE = re.compile(r"[^.]+\.\d+\.jpg")


@dataclass(frozen=True)
class Split:
    """Indices of pictures."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class IdentificationProtocol:
    name: str
    splits: tuple[Split, ...]


@dataclass(frozen=True)
class IdentificationSet:
    """`crops` are `(n, 96, 96)` and `people` numbers from 0. The main protocol comes first."""

    name: str
    crops: np.ndarray
    people: np.ndarray
    protocols: tuple[IdentificationProtocol, ...]
    paths: Sequence[str] = ()


def read_identification_set(
    folder: Path, train: int | None = None, repeats: int = 10, batch: Batch = ALL_CORES
) -> IdentificationSet:
    """The database in `folder` with its usual protocols.

    `train` asks for `repeats` random splits with that many pictures of each person, also in place
    of Yale B's subsets and FERET's lists.
    """
    if lists := read_feret(folder):
        layout, photos = "FERET", list(dict.fromkeys(p for some in lists.values() for p in some))
    else:
        database = read_people(folder)
        layout, photos = database.layout, list(database.photos)
    names, people = np.unique([photo.person for photo in photos], return_inverse=True)
    if len(names) < 2:
        raise DataError(f"{folder}: expected a folder for each of at least two people, found one")
    crops = read_crops(photos, batch)
    # Twins are identical pictures of one person. Each is known by the index of its first copy.
    first: dict[tuple[int, bytes], int] = {}
    twins = np.array(
        [first.setdefault((people[i], crop.tobytes()), i) for i, crop in enumerate(crops)]
    )

    if layout == "FERET" and not train:
        protocols = _feret(photos, lists)
    elif layout == "Yale B" and not train:
        protocols = _yale_b(photos)
    else:
        distinct = np.unique(twins)
        counts = np.bincount(people[distinct])
        train = train or _usual_count(layout, photos, int(counts.min()))
        if counts.min() <= train:
            raise DataError(
                f"{folder}: expected at least {train + 1} different pictures of each person, "
                f"{train} to train on and one to test, but {names[counts.argmin()]} has "
                f"{counts.min()}"
            )
        protocols = [random_splits(distinct, people[distinct], train, repeats)]
        protocols += _yale(photos, twins) if layout == "Yale" else []

    protocols = [protocol for protocol in protocols if len(protocol.splits[0].test)]
    if not protocols:
        raise DataError(f"{folder}: expected pictures to test on, outside Yale B's subset 1")
    for protocol in protocols:
        split = protocol.splits[0]
        if len(untaught := np.setdiff1d(people[split.test], people[split.train])):
            raise DataError(
                f"{folder}: {protocol.name}: expected a training picture of {names[untaught[0]]}"
            )
    return IdentificationSet(
        folder.resolve().name, crops, people, tuple(protocols), [photo.path for photo in photos]
    )


def random_splits(
    pictures: np.ndarray, people: np.ndarray, train: int, repeats: int
) -> IdentificationProtocol:
    """`train` of each person's `pictures` against the rest. Split i is seeded with i."""
    splits = []
    for seed in range(repeats):
        random = np.random.default_rng(seed)
        taught = np.concatenate(
            [random.permutation(pictures[people == person])[:train] for person in np.unique(people)]
        )
        splits.append(Split(np.sort(taught), np.setdiff1d(pictures, taught)))
    return IdentificationProtocol(
        f"{train} a person, {repeats} split{'s' * (repeats > 1)}", tuple(splits)
    )


def yale_b_subset(name: str) -> int:
    """The lighting subset, 1 to 5, of a file named like yaleB01_P00A+035E-20.pgm."""
    angles = np.radians([int(angle) for angle in re.findall(r"[AE]([+-]\d+)", name)])
    # Rounding keeps the lights at exactly 25° in the subset that ends there.
    off_axis = np.degrees(np.arccos(np.cos(angles).prod())).round(6)
    return 1 + int(np.searchsorted(_YALE_B_LIMITS, off_axis))


def _usual_count(layout: str, photos: Sequence[Photo], fewest: int) -> int:
    if layout == "Yale":
        return 5
    if layout == "Essex" or all(_ESSEX_FILE.fullmatch(Path(p.path).name) for p in photos):
        return 2
    return int(np.clip(fewest // 2, 1, 5))


def _yale(photos: Sequence[Photo], twins: np.ndarray) -> list[IdentificationProtocol]:
    conditions = np.array([Path(photo.path).name.split(".")[1] for photo in photos], object)
    conditions[conditions == "gif"] = "centerlight"  # subject01.gif
    train = np.unique(twins[conditions == "normal"])
    tests = {
        name: np.setdiff1d(twins[np.isin(conditions, some)], train)
        for name, some in _YALE_CONDITIONS.items()
    }
    return [
        IdentificationProtocol(f"normal → {name}", (Split(train, test),))
        for name, test in tests.items()
    ]


def _yale_b(photos: Sequence[Photo]) -> list[IdentificationProtocol]:
    subsets = np.array([yale_b_subset(Path(photo.path).name) for photo in photos])
    tests = {"subsets 2–5": subsets > 1} | {f"subset {i}": subsets == i for i in range(2, 6)}
    train = np.flatnonzero(subsets == 1)
    return [
        IdentificationProtocol(f"subset 1 → {name}", (Split(train, np.flatnonzero(test)),))
        for name, test in tests.items()
    ]


def _feret(photos: Sequence[Photo], lists: dict[str, list[Photo]]) -> list[IdentificationProtocol]:
    index = {photo: i for i, photo in enumerate(photos)}
    sets = {name: np.array([index[photo] for photo in some]) for name, some in lists.items()}
    gallery = sets.pop("gallery")
    return [
        IdentificationProtocol(f"gallery → {name}", (Split(gallery, test),))
        for name, test in sets.items()
    ]
