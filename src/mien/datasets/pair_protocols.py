"""Labelled pairs in folds: LFW's or CFP's, a user's CSV, or pairs drawn from named folders."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mien.datasets.pairs import LabelledPair, read_cfp_pairs, read_labelled_pairs, read_lfw_pairs
from mien.datasets.people import Database, is_cfp, read_people
from mien.errors import DataError

FOLDS = 10
_PER_FOLD = 300  # true pairs, and as many false ones


class Training(NamedTuple):
    """All that a method may learn from for one test fold. `pairs` are rows of photo numbers.
    `people` is given only by the unrestricted protocol, with -1 for photos that are off limits."""

    pairs: np.ndarray
    same: np.ndarray
    people: np.ndarray | None
    spare: np.ndarray  # the pairs of one training fold, to set a threshold on

    @property
    def photos(self) -> np.ndarray:
        return np.unique(self.pairs) if self.people is None else np.flatnonzero(self.people >= 0)

    def without_spare(self) -> Training:
        people = self.people
        if people is not None:
            people = np.where(np.isin(people, people[self.pairs[self.spare]]), -1, people)
        kept = ~self.spare
        return Training(self.pairs[kept], self.same[kept], people, self.spare[kept])

    def all_spare(self) -> Training:
        """For features that learn nothing: every pair may then set the threshold."""
        return self._replace(spare=np.ones_like(self.spare))

    def all_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The listed pairs and their labels; with names, up to four times as many."""
        if self.people is None:
            return self.pairs, self.same
        rng, photos = np.random.default_rng(0), self.photos
        drawn, same = draw_pairs(self.people[photos], 3 * int(self.same.sum()), rng)
        return np.concatenate([self.pairs, photos[drawn]]), np.concatenate([self.same, same])


@dataclass(frozen=True)
class PairProtocol:
    """`pairs` number the photos in `paths`. Each of the `tested` folds is the test in turn."""

    dataset: str
    name: str
    layout: str
    paths: list[str]
    pairs: np.ndarray
    same: np.ndarray
    folds: np.ndarray
    tested: Sequence[int]
    people: np.ndarray | None = None

    def training(self, fold: int) -> Training:
        kept, people = self.folds != fold, self.people
        if people is not None:
            allowed = np.setdiff1d(people[self.pairs[kept]], people[self.pairs[~kept]])
            people = np.where(np.isin(people, allowed), people, -1)
        others = np.unique(self.folds[kept])
        spare = self.folds[kept] == others[fold % len(others)]
        return Training(self.pairs[kept], self.same[kept], people, spare)


def read_protocol(
    source: Path, unrestricted: bool = False, view: int = 2, profiles: bool = False
) -> PairProtocol:
    name = "unrestricted" if unrestricted else "restricted"
    base, layout, tested = None, "CSV", None
    if unrestricted and (source.is_file() or is_cfp(source)):
        raise DataError("the unrestricted protocol needs names, and a list of pairs has none")
    if profiles and not is_cfp(source):
        raise DataError(f"{source}: only CFP has a protocol for profiles")
    if is_cfp(source):
        official, layout = read_cfp_pairs(source, profiles), "CFP"
        listed = [pair for pair in official if os.path.isfile(pair.a) and os.path.isfile(pair.b)]
        name = "frontal-profile" if profiles else "frontal-frontal"
        if len(listed) < len(official):
            name += f", {len(listed):,} of {len(official):,} pairs"
    elif source.is_file():
        listed = _with_folds(read_labelled_pairs(source))
    elif (source / "pairs.txt").is_file() or (source.parent / "pairs.txt").is_file():
        listed, layout = read_lfw_pairs(source), "LFW"
        if view == 1:
            listed, name, tested = _view_one(source), f"{name}, View 1", [0]
        if unrestricted:
            base = read_people(Path(listed[0].a).parent.parent)
    else:
        base = read_people(source)
        listed, layout = _drawn(base), base.layout
    if view == 1 and layout != "LFW":
        raise DataError(f"{source}: only LFW has a View 1")

    paths = dict.fromkeys(path for pair in listed for path in (pair.a, pair.b))
    numbers = {path: n for n, path in enumerate(paths)}
    people = None
    if unrestricted and base:
        for photo in base.photos:
            numbers.setdefault(photo.path, len(numbers))
        person = {photo.path: photo.person for photo in base.photos}
        people = np.unique([person.get(path, path) for path in numbers], return_inverse=True)[1]
    pairs = np.array([(numbers[pair.a], numbers[pair.b]) for pair in listed])
    same, folds = np.array([p.same for p in listed]), np.array([p.fold for p in listed])
    found = np.unique(folds).tolist()
    if len(found) < 3 or any(len(set(same[folds == fold])) < 2 for fold in found):
        raise DataError(f"{source}: at least 3 folds are needed, each with true and false pairs")
    if missing := next((path for path in numbers if not os.path.isfile(path)), None):
        raise DataError(f"{missing}: no such file")
    dataset = source.resolve().stem if source.is_file() else source.resolve().name
    return PairProtocol(
        dataset, name, layout, list(numbers), pairs, same, folds, tested or found, people
    )


def draw_pairs(
    people: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `most` distinct true pairs of the photos of `people`, and as many false ones."""
    first, second = rng.integers(len(people), size=(2, 20 * most))
    order = np.argsort(people, kind="stable")
    start, end = (np.searchsorted(people[order], people[first], side) for side in ("left", "right"))
    kinds = []
    for partner, true in ((order[rng.integers(start, end)], True), (second, False)):
        valid = (first != partner) & ((people[first] == people[partner]) == true)
        drawn = np.sort(np.column_stack([first, partner])[valid])
        kinds.append(rng.permutation(np.unique(drawn, axis=0)))
    count = min(most, *map(len, kinds))
    return np.concatenate([kind[:count] for kind in kinds]), np.repeat([True, False], count)


def _view_one(folder: Path) -> list[LabelledPair]:
    """The development test is fold 0. The training pairs are dealt into five more."""
    test, train = (read_lfw_pairs(folder, f"pairsDev{part}.txt") for part in ("Test", "Train"))
    half = len(train) // 2
    return test + [pair._replace(fold=1 + 5 * (n % half) // half) for n, pair in enumerate(train)]


def _drawn(base: Database) -> list[LabelledPair]:
    """Folds that share no person."""
    names, people, sizes = np.unique(
        [photo.person for photo in base.photos], return_inverse=True, return_counts=True
    )
    count = min(FOLDS, int(np.count_nonzero(sizes > 1)) // 2)
    if count < 3:
        raise DataError(f"{base.name}: at least 6 people with two photos each are needed")
    rng, folds = np.random.default_rng(0), np.empty(len(names), int)
    folds[np.lexsort((rng.random(len(names)), sizes == 1))] = np.arange(len(names)) % count
    listed = []
    for fold in range(count):
        photos = np.flatnonzero(folds[people] == fold)
        for (a, b), same in zip(*draw_pairs(people[photos], _PER_FOLD, rng), strict=True):
            listed.append(
                LabelledPair(base.photos[photos[a]].path, base.photos[photos[b]].path, same, fold)
            )
    return listed


def _with_folds(pairs: list[LabelledPair]) -> list[LabelledPair]:
    """Unless the list has folds, true pairs that share a photo get the same one."""
    if pairs and pairs[0].fold >= 0:
        return pairs
    same = np.array([pair.same for pair in pairs], bool)
    paths, ends = np.unique([(pair.a, pair.b) for pair in pairs], return_inverse=True)
    ends = ends.reshape(-1, 2)
    links = coo_array((np.ones(same.sum()), tuple(ends[same].T)), (len(paths), len(paths)))
    groups = connected_components(links, directed=False)[1][ends[same, 0]] if len(paths) else []
    ranks = np.unique(groups, return_inverse=True)[1]
    count = max(min(FOLDS, len(set(ranks)), int((~same).sum())), 1)
    folds = np.empty(len(pairs), int)
    folds[same], folds[~same] = ranks % count, np.arange((~same).sum()) % count
    return [pair._replace(fold=fold) for pair, fold in zip(pairs, folds.tolist(), strict=True)]
