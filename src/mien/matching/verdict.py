"""From two templates to same, different or unsure."""

from dataclasses import dataclass
from typing import Any, Literal

from mien.matching.calibration import Calibration
from mien.matching.scores import TemplateArrays, compare
from mien.matching.template import Template

Verdict = Literal["same", "different", "unsure"]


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
    """

    verdict: Verdict
    score: float
    threshold: float
    probability: float | None
    reason: str | None = None
    faces: tuple[int, int] = (1, 1)

    def __bool__(self) -> bool:
        return self.verdict == "same"

    @property
    def note(self) -> str | None:
        """Says where a face had to be chosen."""
        crowded = [
            f"the {side} picture shows {count} faces"
            for side, count in zip(("first", "second"), self.faces, strict=True)
            if count > 1
        ]
        return f"{' and '.join(crowded)}; the main face was compared" if crowded else None

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"verdict": self.verdict}
        for name in ("score", "threshold", "probability"):
            record[name] = None if (value := getattr(self, name)) is None else round(value, 6)
        texts = {"reason": self.reason, "note": self.note}
        return record | {name: text for name, text in texts.items() if text}


def judge(a: Template, b: Template, calibration: Calibration, rate: float) -> Match:
    """The verdict at the false-match `rate`."""
    score, shift = (
        x.item() for x in compare(TemplateArrays.of([a]), TemplateArrays.of([b]), calibration.shift)
    )
    threshold = calibration.threshold(rate) + shift
    problems = [
        f"the {side} face is {problem}"
        for side, template in (("first", a), ("second", b))
        if (problem := template.conditions.problem)
    ]
    if problems:
        return Match(
            "unsure",
            score,
            threshold,
            0.5 if calibration.measured else None,
            " and ".join(problems),
        )
    probability = calibration.probability(score, shift)
    if score >= threshold:
        return Match("same", score, threshold, probability)
    if score < calibration.lower_limit(shift):
        return Match("different", score, threshold, probability)
    reason = "too alike to rule out, and not alike enough to be sure"
    return Match("unsure", score, threshold, probability, reason)
