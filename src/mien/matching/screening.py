"""Which faces may be filed under a name, judged by the person's other photos."""

from collections.abc import Sequence

import numpy as np

from mien.matching.calibration import Calibration
from mien.matching.members import Members
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template

CONTRADICTS = "does not look like this person's other photos"

_REFERENCES = 200  # of a person's photos, the most that another is compared with
_SETTLING_RATE = 0.003  # of bystanders, the share that may pass for the person
_COPY = 0.99  # the cosine from which two vectors are of one photo, saved twice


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
        return f"shows {len(faces)} faces, and nothing settles which is this person"
    return f"the face is {problem}" if (problem := calibration.problem(faces[0])) else 0


def _is_bystander(face: Template, main: Template, calibration: Calibration) -> bool:
    """Whether a face is so far behind the main one that the photo cannot be meant to show it."""
    return face.conditions.size < main.conditions.size * (
        0.6 if calibration.problem(face) else 0.25
    )


def outliers(
    trusted: Sequence[Template], doubted: Sequence[Template], calibration: Calibration
) -> list[int]:
    """Those of `doubted` whose mean odds against the person's other photos say "different".

    The worst goes first, so that it does not count against the rest. Of two photos that only have
    each other, either may be the wrong one, and both go.
    """
    if not doubted:
        return []
    # A mixed sample, in case a long list has its wrong photos together.
    sample = np.random.default_rng(0).permutation(len(doubted))[:_REFERENCES]
    references = [*(doubted[index] for index in sample), *trusted[:_REFERENCES]]
    a, b = TemplateArrays.of(doubted), TemplateArrays.of(references)
    odds = calibration.log_odds(*calibration.compare(a, b), calibration.leeways(a, b))
    counted = np.ones(odds.shape, bool)
    counted[sample, np.arange(len(sample))] = False
    found: list[int] = []
    while counted.any():
        others = counted.sum(axis=1)
        # A mean of several scatters less than one pair does, so its limit lies nearer even odds.
        limit = min(calibration.different, 0) / np.sqrt(others.clip(1, 4))
        slack = np.where(others, (odds * counted).sum(axis=1) / others.clip(1) - limit, np.inf)
        worst = int(slack.argmin())
        if slack[worst] >= 0:
            break
        if not trusted and others[worst] == 1:
            return found + np.flatnonzero(others).tolist()
        found.append(worst)
        counted[worst] = counted[:, np.flatnonzero(sample == worst)] = False
    return found


def is_copy(template: Template, vectors: np.ndarray) -> bool:
    """Whether one of the `vectors` is of the same photo."""
    return len(vectors) > 0 and bool((vectors @ template.vector).max() >= _COPY)
