"""Open-set identification: when the most alike person is alike enough to be named.

The constants were chosen on people whom neither the matcher nor the reported test has seen.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mien.images.boxes import Box, Span
from mien.json_fields import JsonFields
from mien.matching.calibration import RATES, Calibration

STRANGER_RATE = 0.01
CANDIDATES = 5
UNLIKE = "nobody in the gallery is alike enough"

UNSEEN = 20  # people added to the gallery's size: a few members say little about the setting
_WITNESSES = 5  # runners-up that show how alike strangers are here
_PRIOR = 2  # witnesses that the calibration counts as
_EASING = 0.6  # of what the witnesses say, the share that may lower the threshold
_LEAD, _BEYOND_DOUBT = 0.5, 3  # decades: over the runner-up; over the threshold


@dataclass(frozen=True)
class Candidate(JsonFields):
    name: str
    score: float


@dataclass(frozen=True)
class Identification(JsonFields):
    """Who one face is.

    Attributes
    ----------
    box : None if a template was given
    name : None for a stranger, and in any doubt
    score : the best candidate's; -1 in an empty gallery
    threshold : what the score must reach, for this face in this gallery
    candidates : the most alike people, best first, however unlike they are
    reason : why there is no name
    """

    box: Box | None
    name: str | None
    score: float
    threshold: float
    candidates: tuple[Candidate, ...]
    reason: str | None


@dataclass(frozen=True)
class TrackIdentification(Identification):
    """Who a video's track is. It lasts from `start` to `end`, and has its box at `time`."""

    start: float
    end: float
    time: float


def threshold(ranked: np.ndarray, people: int, calibration: Calibration, rate: float) -> float:
    """For a face whose best scores among so many `people` are `ranked`, best first.

    Every member is another chance for a stranger, so they share the `rate`. The runners-up are
    strangers to this face, from the gallery's own setting: the threshold moves by how far they
    lie from where the calibration expects their ranks.
    """
    witnesses = ranked[1 : 1 + min(_WITNESSES, max(people // 2, 2))]
    expected = [calibration.threshold((rank + 2) / (people + 1)) for rank in range(len(witnesses))]
    excess = float((witnesses - expected).sum()) / (len(witnesses) + _PRIOR)
    share = rate / (people + UNSEEN)
    beyond = max(np.log10(RATES[-1] / share), 0) * calibration.decade  # past the table's end
    return float(calibration.threshold(share) + beyond + max(excess, _EASING * excess))


def name_face(
    scores: np.ndarray,
    names: Sequence[str],
    people: int,
    calibration: Calibration,
    rate: float,
    problem: str | None,
) -> Identification:
    """`scores` and `names` are of all of the gallery's `people`, or of the most alike."""
    wanted = max(CANDIDATES, 1 + _WITNESSES)
    least = np.partition(scores, -wanted)[-wanted] if len(scores) > wanted else -np.inf
    near = np.flatnonzero(~(scores < least))
    order = near[np.argsort(-scores[near], kind="stable")[:wanted]]
    ranked = scores[order]
    limit = threshold(ranked, people, calibration, rate)
    best = tuple(Candidate(names[i], round(float(scores[i]), 6)) for i in order[:CANDIDATES])
    reason = None
    if problem:
        reason = f"the face is {problem}"
    elif not best:
        reason = "the gallery is empty"
    elif not ranked[0] >= limit:
        reason = UNLIKE
    elif len(best) > 1 and ranked[0] - ranked[1] < _LEAD * calibration.decade:
        reason = f"{best[0].name} and {best[1].name} are about as alike"
    name, score = None if reason else best[0].name, best[0].score if best else -1.0
    return Identification(None, name, score, round(limit, 6), best, reason)


def once_each(faces: Sequence[Identification], calibration: Calibration) -> list[Identification]:
    """The faces of one photo, of which only the most alike keeps a name that several got, unless
    another is beyond doubt too, as in a mirror. In a video that holds for tracks seen together."""
    kept, answers = defaultdict[str, list[Identification]](list), list(faces)
    reason = "another face in the photo is more like this person"
    for index, face in sorted(enumerate(faces), key=lambda pair: -pair[1].score):
        is_sure = face.score >= face.threshold + _BEYOND_DOUBT * calibration.decade
        if not face.name:
            continue
        if not is_sure and any(_are_together(face, rival) for rival in kept[face.name]):
            answers[index] = replace(face, name=None, reason=reason)
        else:
            kept[face.name].append(face)
    return answers


def _are_together(a: Identification, b: Identification) -> bool:
    if isinstance(a, TrackIdentification) and isinstance(b, TrackIdentification):
        return Span(a.start, a.end, a.time).is_with(Span(b.start, b.end, b.time))
    return True


def placed(answer: Identification, box: Box | None, span: Span | None) -> Identification:
    """With where its face is, and when, if it is a track."""
    answer = replace(answer, box=box)
    return TrackIdentification(**vars(answer), **span._asdict()) if span else answer
