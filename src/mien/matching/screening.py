"""Which faces may be filed under a name, judged by the person's other photos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mien.matching.calibration import Calibration
from mien.matching.members import Members
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template

CONTRADICTS = "does not look like this person's other photos"

_REFERENCES = 200  # of a person's photos, the most that another is compared with
_SETTLING_RATE = 0.003  # of bystanders, the share that may pass for the person
_SURELY = 0.001  # the false-match rate at which one photo vouches for another
COPY = 0.99  # the cosine from which two vectors are of one photo, saved twice


def screen(
    stored: Sequence[Template],
    photos: Sequence[Sequence[Template]],
    calibration: Calibration,
    force: bool = False,
) -> list[int | str]:
    """For each of the `photos`, which of its faces to file, or why none.

    `force` files a photo's only face even if it contradicts the others. What is filed can vouch
    for more, so this goes on until nothing changes, and a rerun has nothing to add.
    """
    known, waiting = list(stored), list(range(len(photos)))
    outcomes: dict[int, int | str] = {}
    while waiting:
        found = _round(known, [photos[index] for index in waiting], calibration, force)
        outcomes.update(zip(waiting, found, strict=True))
        filed = [photos[i][face] for i in waiting if isinstance(face := outcomes[i], int)]
        known += filed
        waiting = [index for index in waiting if filed and isinstance(outcomes[index], str)]
    return list(outcomes.values())


def _round(
    stored: Sequence[Template],
    photos: Sequence[Sequence[Template]],
    calibration: Calibration,
    force: bool,
) -> list[int | str]:
    outcomes: list[int | str] = [_alone(faces, calibration) for faces in photos]
    singles = [index for index, outcome in enumerate(outcomes) if outcome == 0]
    if not force:
        for odd in outliers(stored, [photos[index][0] for index in singles], calibration):
            outcomes[singles[odd]] = CONTRADICTS
    crowded = [index for index, faces in enumerate(photos) if len(faces) > 1]
    if stored and crowded and 0 not in outcomes:  # else next round, with more to go by
        person = Members({"": stored[:_REFERENCES]}, calibration)
        for index in crowded:
            scores = person.scores(TemplateArrays.of(photos[index]))[:, 0]
            alike = np.flatnonzero(scores >= calibration.threshold(_SETTLING_RATE)).tolist()
            if len(alike) == 1:
                outcomes[index] = _alone([photos[index][alike[0]]], calibration) or alike[0]
    return outcomes


def _alone(faces: Sequence[Template], calibration: Calibration) -> int | str:
    if not all(_is_bystander(face, faces[0], calibration) for face in faces[1:]):
        return f"shows {len(faces)} faces; enrol a photo of this person alone, to settle which"
    return f"the face is {problem}" if (problem := calibration.problem(faces[0])) else 0


def _is_bystander(face: Template, main: Template, calibration: Calibration) -> bool:
    """Whether a face is so far behind the main one that the photo cannot be meant to show it."""
    share = 0.6 if calibration.problem(face) else 0.25
    return face.conditions.size < share * main.conditions.size


def outliers(
    trusted: Sequence[Template], doubted: Sequence[Template], calibration: Calibration
) -> list[int]:
    """Those of `doubted` that are not the person. Photos of someone else would vouch for each
    other, so only the `trusted` ones have a say, or else the largest set that is surely one person,
    and then whichever those have accepted. If another set is as large, nothing tells which is
    meant."""
    if not doubted:
        return []
    faces = calibration.completed(TemplateArrays.of([*doubted, *trusted[:_REFERENCES]]))
    rows = np.arange(len(doubted))
    if trusted:
        core = np.arange(len(doubted), len(faces.levels))
    elif len(core := _core(faces, rows, calibration)) < 2:
        return _odd_ones(faces, calibration)
    waiting, known = np.setdiff1d(rows, core), core
    while len(waiting):
        a, b = faces.take(waiting), faces.take(_sample(known))
        scores, shifts = calibration.compare(a, b)
        odds = calibration.log_odds(scores, shifts, calibration.leeways(a, b))
        fits = odds.mean(axis=1) >= _limit(calibration, odds.shape[1])
        fits |= (scores - shifts).max(axis=1) >= calibration.threshold(_SURELY / odds.shape[1])
        if not fits.any():
            break
        waiting, known = waiting[~fits], np.r_[known, waiting[fits]]
    is_tied = not trusted and len(waiting) and len(_core(faces, waiting, calibration)) >= len(known)
    return (rows if is_tied else waiting).tolist()


def _core(faces: TemplateArrays, rows: np.ndarray, calibration: Calibration) -> np.ndarray:
    """The one of `rows` that the most are surely the same as, with those."""
    some = _sample(rows)
    margins = np.subtract(*calibration.compare(faces.take(some), faces.take(some)))
    same = (margins >= calibration.threshold(_SURELY)) | np.eye(len(some), dtype=bool)
    return some[same[same.sum(axis=1).argmax()]]


def _sample(rows: np.ndarray) -> np.ndarray:
    """Mixed, in case a long list has its wrong photos together."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_REFERENCES])


def _limit(calibration: Calibration, others: Any) -> Any:
    """A mean of several odds scatters less than one pair's does, so its limit lies nearer even."""
    return min(calibration.different, 0) / np.sqrt(np.clip(others, 1, 4))


def _odd_ones(faces: TemplateArrays, calibration: Calibration) -> list[int]:
    """Where no two are surely one person: those whose mean odds against the others say "different".

    The worst goes first, so that it does not count against the rest. Of two photos that only have
    each other, either may be the wrong one, and both go.
    """
    sample = _sample(np.arange(len(faces.levels)))
    a, b = faces, faces.take(sample)
    odds = calibration.log_odds(*calibration.compare(a, b), calibration.leeways(a, b))
    counted = np.ones(odds.shape, bool)
    counted[sample, np.arange(len(sample))] = False
    found: list[int] = []
    while counted.any():
        others = counted.sum(axis=1)
        limit = _limit(calibration, others)
        slack = np.where(others, (odds * counted).sum(axis=1) / others.clip(1) - limit, np.inf)
        worst = int(slack.argmin())
        if slack[worst] >= 0:
            break
        if others[worst] == 1:
            return found + np.flatnonzero(others).tolist()
        found.append(worst)
        counted[worst] = counted[:, np.flatnonzero(sample == worst)] = False
    return found
