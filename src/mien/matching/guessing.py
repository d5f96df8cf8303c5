"""From the user's decisions on a few faces to the names of the others.

Looks are made from faces alone. A face gets the name of whoever was confirmed in its look, if it
also resembles that person's confirmed faces themselves. So a guess is never the ground for another,
and a chain of ever less alike faces cannot lead a name away.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.matching.clustering import Bar, Ties, agglomerate
from mien.matching.looks import Looks
from mien.matching.scores import TemplateArrays

# Chosen on people who are not reserved.
_ANCHOR = 0.02  # the share of strangers that reach the likeness which a guess needs
_BENEFIT = 2.5  # decades by which a face must be nearer to a rejected one, to leave with it
_REFERENCES = 100  # of a person's confirmed faces, the most that another is compared with


@dataclass
class Collection:
    """A row for each face that can be judged. People and looks are numbers, with 0 for none.

    Attributes
    ----------
    people : whom the user has confirmed it to be
    rejections : for some rows, whom the user has said it is not
    """

    faces: TemplateArrays
    photos: np.ndarray
    looks: np.ndarray
    people: np.ndarray
    rejections: Mapping[int, set[int]]

    def pooled(self, bar: Bar) -> tuple[np.ndarray, Looks, Ties]:
        """The distinct looks, their sums, and what keeps them apart."""
        keys, labels = np.unique(self.looks, return_inverse=True)
        owners, refused = np.zeros(len(keys), np.int64), defaultdict[int, set[int]](set)
        owners[labels[self.people > 0]] = self.people[self.people > 0]
        for row, people in self.rejections.items():
            refused[int(labels[row])] |= people
        ties = Ties(labels, self.photos.tolist(), owners, refused)
        return keys, Looks(self.faces, labels, bar.calibration), ties

    def margins(self, rows: np.ndarray, references: np.ndarray, bar: Bar) -> np.ndarray:
        some = references[:: len(references) // _REFERENCES + 1]
        return np.subtract(*bar.calibration.compare(self.faces.take(rows), self.faces.take(some)))


def regroup(
    all_faces: Collection, unsorted: np.ndarray, bar: Bar, batch: Batch = ALL_CORES
) -> None:
    """Give the `unsorted` rows a look, and part the looks that decisions on them contradict.
    `looks` is changed: of those that join, the largest lends its number; new ones are negative."""
    looks = all_faces.looks
    new = np.flatnonzero(looks == 0)
    looks[new] = -1 - new
    decided = (all_faces.people > 0) | np.isin(np.arange(len(looks)), list(all_faces.rejections))
    in_question = looks[unsorted & decided & (looks > 0)]
    for rows in _rows_by(looks, np.isin(looks, in_question)).values():
        _part(all_faces, rows, bar)

    keys, pooled, ties = all_faces.pooled(bar)
    ranking = np.lexsort((-keys, pooled.sizes, keys > 0))
    hosts = agglomerate(pooled, ties, bar, np.unique(ties.labels[unsorted | (looks < 0)]), batch)
    numbers = np.empty_like(keys)
    numbers[hosts[ranking]] = keys[ranking]  # the last, which is the best, stays
    looks[:] = numbers[hosts[ties.labels]]


def guesses(all_faces: Collection, person: int, theirs: np.ndarray, bar: Bar) -> np.ndarray:
    """Those of the rows `theirs`, of a person's looks, that get the name. It is given once a
    photo."""
    confirmed, open_ = (theirs[all_faces.people[theirs] == wanted] for wanted in (person, 0))
    open_ = open_[~np.isin(all_faces.photos[open_], all_faces.photos[confirmed])]
    margins = all_faces.margins(open_, confirmed, bar)
    tries = np.log10(margins.shape[1]) * bar.calibration.decade
    likeness = np.maximum(margins.mean(axis=1), margins.max(axis=1) - tries)
    order = np.argsort(-likeness)
    ranked = open_[order][likeness[order] >= bar.at(_ANCHOR)]
    return ranked[np.unique(all_faces.photos[ranked], return_index=True)[1]]


def owned_rows(all_faces: Collection, people: np.ndarray) -> dict[int, np.ndarray]:
    """For each of `people` who has a look, the rows of their looks."""
    keys, labels = np.unique(all_faces.looks, return_inverse=True)
    owners, wanted = np.zeros(len(keys), np.int64), np.isin(all_faces.people, people[people > 0])
    owners[labels[wanted]] = all_faces.people[wanted]
    return _rows_by(owners[labels], owners[labels] > 0)


def _part(all_faces: Collection, rows: np.ndarray, bar: Bar) -> None:
    """Each person who is confirmed in a look gets a part of it, and so do the faces that were
    rejected for them. Every other face goes with the part that it is most like."""
    people = all_faces.people[rows]
    refusals = [all_faces.rejections.get(row, set()) for row in rows.tolist()]
    present = np.unique(people[people > 0]).tolist()
    is_rejected = (people == 0) & [not refused.isdisjoint(present) for refused in refusals]
    sides = [people == person for person in present] + ([is_rejected] if is_rejected.any() else [])
    if len(sides) < 2:
        return
    likeness = np.array([all_faces.margins(rows, rows[side], bar).mean(axis=1) for side in sides])
    likeness[len(present) :] -= _BENEFIT * bar.calibration.decade
    likeness[np.array(sides)] = np.inf
    chosen = likeness.argmax(axis=0)
    for side in set(range(len(sides))) - {np.bincount(chosen).argmax()}:
        all_faces.looks[rows[chosen == side]] = -1 - rows[chosen == side][0]


def _rows_by(keys: np.ndarray, wanted: np.ndarray) -> dict[int, np.ndarray]:
    rows = np.flatnonzero(wanted)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    found, starts = np.unique(keys[rows], return_index=True)
    return dict(zip(found.tolist(), np.split(rows, starts[1:]), strict=False))
