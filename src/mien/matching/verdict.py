"""From two templates to same, different or unsure."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from mien.errors import pages_note
from mien.matching.calibration import CHILD, Calibration
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template

Verdict = Literal["same", "different", "unsure"]

_ADVICE = {
    "too small": "try a photo in which the face is larger, or the original of this one",
    "too dark": "try a photo with more light on the face",
    "too pale": "try a photo in which the face is less washed out",
    "too blurred": "try a sharper photo",
    CHILD: "calibrate the model on photos of children",
}
_USUAL_ADVICE = "try a photo that shows the whole face from the front"


@dataclass(frozen=True)
class Match:
    """The answer for two pictures. It is true only if the verdict is "same".

    Attributes
    ----------
    score : higher for more alike
    threshold : what the score must reach for "same"; higher for two photos that were taken alike
    probability : that it is one person, at even prior odds; 0.5 if a face cannot be judged, and
        None if the model is not calibrated
    reason : why the verdict is "unsure"
    faces : how many faces each picture shows; the main ones were compared
    unread_pages : of each file, after its first
    stranger_rate : the share of strangers that score as high in such photos, kept between a half
        and the smallest share that was measured; None where `probability` says nothing
    problems : why each face cannot be judged
    advice : what to try next, if the verdict is "unsure"
    """

    verdict: Verdict
    score: float
    threshold: float
    probability: float | None
    reason: str | None = None
    faces: tuple[int, int] = (1, 1)
    unread_pages: tuple[int, int] = (0, 0)
    stranger_rate: float | None = None
    problems: tuple[str | None, str | None] = (None, None)
    advice: str | None = None

    def __bool__(self) -> bool:
        return self.verdict == "same"

    @property
    def note(self) -> str | None:
        """Says where a face or a page had to be chosen."""
        crowded = [
            f"the {side} picture shows {count} faces"
            for side, count in zip(("first", "second"), self.faces, strict=True)
            if count > 1
        ]
        notes = [f"{' and '.join(crowded)}; the main face was compared"] if crowded else []
        notes += [pages_note(unread) for unread in self.unread_pages if unread]
        return "; ".join(notes) or None

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"verdict": self.verdict}
        for name in ("score", "threshold", "probability"):
            record[name] = None if (value := getattr(self, name)) is None else round(value, 6)
        record["stranger_rate"] = self.stranger_rate and float(f"{self.stranger_rate:.3g}")
        record |= {"problems": list(self.problems)} if any(self.problems) else {}
        texts = {"reason": self.reason, "advice": self.advice, "note": self.note}
        return record | {name: text for name, text in texts.items() if text}


class Decisions(NamedTuple):
    """For each pair of two sets of faces that can be judged."""

    scores: np.ndarray
    shifts: np.ndarray
    leeways: np.ndarray
    same: np.ndarray
    different: np.ndarray

    @classmethod
    def of(
        cls, a: TemplateArrays, b: TemplateArrays, calibration: Calibration, rate: float
    ) -> Self:
        """At the false-match `rate`. Where the two limits cross, "same" wins."""
        a, b = calibration.completed(a), calibration.completed(b)
        (scores, shifts), leeways = calibration.compare(a, b), calibration.leeways(a, b)
        same = scores >= calibration.threshold(rate) + shifts.astype(np.float64)
        different = ~same & (scores < calibration.lower_limit(shifts, leeways))
        return cls(scores, shifts, leeways, same, different)


def judge(a: Template, b: Template, calibration: Calibration, rate: float) -> Match:
    """The verdict at the false-match `rate`."""
    decided = Decisions.of(TemplateArrays.of([a]), TemplateArrays.of([b]), calibration, rate)
    score, shift, leeway, same, different = (values.item() for values in decided)
    threshold = calibration.threshold(rate) + shift
    problems = calibration.problem(a), calibration.problem(b)
    if any(problems):
        sides = zip(("first", "second"), problems, strict=True)
        reason = " and ".join(f"the {side} face is {problem}" for side, problem in sides if problem)
        advice = _ADVICE.get(problems[0] or problems[1] or "", _USUAL_ADVICE)
        even = 0.5 if calibration.measured else None
        return Match("unsure", score, threshold, even, reason, problems=problems, advice=advice)
    probability = calibration.probability(score, shift, leeway)
    match = Match(
        "unsure", score, threshold, probability, stranger_rate=calibration.rate_of(score - shift)
    )
    if same or different:
        return replace(match, verdict="same" if same else "different")
    if score < calibration.lower_limit(shift, 0):
        reason = "not alike, but a young face changes too much with the years to rule it out"
        return replace(match, reason=reason, advice="try two photos from about the same age")
    reason = "too alike to rule out, and not alike enough to be sure"
    advice = "try other photos of either, from the front and from about the same age"
    return replace(match, reason=reason, advice=advice)
