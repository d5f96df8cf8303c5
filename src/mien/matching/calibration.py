"""What scores mean: the thresholds for false-match rates, and the odds of a true pair."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from mien.errors import MienError
from mien.matching.scores import TemplateArrays, leeway_terms, scores, shift_terms
from mien.matching.template import Template
from mien.recognition.conditions import Limits
from mien.storage import Record

DEFAULT_RATE = 0.001
HIGHEST_RATE = 0.5
UNMEASURED = 2.0  # the lowest rate of thresholds that were set without any data
RATES = np.geomspace(HIGHEST_RATE, 5e-10, 73)
_RARITIES = -np.log(RATES)
CHILD = "too young-looking for a model that was not calibrated on children"

_SLOPE = 40.0  # of the log-odds against a network's cosine, where that was not measured
_CHILDHOOD = 13  # years
_ADULT = math.log1p(30), 0.0  # the readings of a face of which nothing is known
# In decades, for a calibration that could not measure them: the weights of crowding and youth,
# and the leeway's. They were chosen for two MobileFaceNets that were calibrated on LFW.
_USUAL_CROWDING, _USUAL_YOUTH, _USUAL_LEEWAY = 22.0, 2.0, (2.0, 4.0, 0.0)


@dataclass(frozen=True)
class Calibration:
    """Fitted to the scores of pairs that the metric has not seen.

    Each pair has a *shift*, by which its conditions raise the scores of strangers, and a *leeway*,
    by which they lower those of one person. Its *margin* is its score less its shift.

    Attributes
    ----------
    shift, leeway : the weights of the `shift_terms` and of the `leeway_terms`
    thresholds : for each of `RATES`, the margin that this share of false pairs reaches
    true_scores : the percentiles, 0 to 100, of the true pairs' margins
    odds : the weights of score and shift, and the bias, that give the log-odds of a true pair
    different : the log-odds that all but 2 in 100 true pairs reach
    lowest_rate : the smallest rate that the data could show; thresholds below it are extrapolated
    children : whether the data held children; if not, their faces are not judged
    limits : of the faces that can be judged
    reading : `(d + 1, 2)`, from a vector and 1 to the readings, for templates that have none
    """

    shift: np.ndarray
    thresholds: np.ndarray
    true_scores: np.ndarray
    odds: np.ndarray
    different: float
    lowest_rate: float
    leeway: np.ndarray = field(default_factory=lambda: np.zeros(3))
    children: bool = False
    limits: Limits = field(default_factory=Limits)
    reading: np.ndarray | None = None

    @property
    def measured(self) -> bool:
        return self.lowest_rate != UNMEASURED

    def threshold(self, rate: float) -> float:
        return float(np.interp(-math.log(rate), _RARITIES, self.thresholds))

    def rate_of(self, margin: float) -> float | None:
        """The inverse of `threshold`, down to the lowest rate that was measured."""
        rate = math.exp(np.interp(margin, self.thresholds, np.log(RATES)))
        return max(rate, self.lowest_rate) if self.measured else None

    def accepted(self, rate: float) -> float:
        """The share of true pairs that reach the threshold for `rate`."""
        return float(np.interp(self.threshold(rate), self.true_scores, np.linspace(1, 0, 101)))

    def check_rate(self, rate: float, default: float = DEFAULT_RATE) -> float:
        """`rate`, if it can be asked for. The `default` always can, so that every model works."""
        if not isinstance(rate, Real) or not 0 < float(rate) <= HIGHEST_RATE:
            raise MienError(
                "the false-match rate, the share of strangers that may pass, must be above 0 and "
                f"at most {HIGHEST_RATE}, not {rate!r}"
            )
        if rate == default or rate >= self.lowest_rate:
            return rate
        if not self.measured:
            raise MienError(
                "this model's rates were not measured; run `mien calibrate` to choose one"
            )
        raise MienError(
            f"a false-match rate of {rate:g} cannot be promised: the people that this model "
            f"was calibrated on support rates down to {self.lowest_rate:g}"
        )

    @property
    def decade(self) -> float:
        """The rise in margin that makes a stranger ten times rarer: a unit for any model."""
        return (self.threshold(1e-5) - self.threshold(1e-2)) / 3

    def completed(self, faces: TemplateArrays) -> TemplateArrays:
        """With the readings that its templates lack. Whoever compares many times does this once."""
        if not (missing := np.isnan(faces.readings)).any():
            return faces
        read = _ADULT if self.reading is None else faces.read(self.reading)
        return faces._replace(readings=np.where(missing, read, faces.readings).astype(np.float32))

    def compare(self, a: TemplateArrays, b: TemplateArrays) -> tuple[np.ndarray, np.ndarray]:
        """The `(len(a), len(b))` scores and shifts."""
        return scores(a, b), _weighed(self.shift, shift_terms(self.completed(a), self.completed(b)))

    def leeways(self, a: TemplateArrays, b: TemplateArrays) -> np.ndarray:
        return _weighed(self.leeway, leeway_terms(self.completed(a), self.completed(b)))

    def problem(self, face: Template) -> str | None:
        """Why a face cannot be judged."""
        if (problem := self.limits.problem(face.conditions)) or self.children:
            return problem
        log_age = self.completed(TemplateArrays.of([face])).readings[0, 0]
        return CHILD if log_age < math.log1p(_CHILDHOOD) else None

    def log_odds(self, score: Any, shift: Any, leeway: Any = 0.0) -> Any:
        """Leeway weakens what speaks against a pair, and never speaks for it."""
        plain = self.odds[0] * score + self.odds[1] * shift + self.odds[2]
        return np.maximum(plain, np.minimum(plain + self.odds[0] * leeway, 0))

    def probability(self, score: float, shift: float, leeway: float) -> float | None:
        """Of a true pair, at even prior odds; None unless it was measured."""
        log_odds = self.log_odds(score, shift, leeway)
        return (1 + math.tanh(log_odds / 2)) / 2 if self.measured else None

    def lower_limit(self, shift: Any, leeway: Any) -> Any:
        """The score below which a pair is taken for different."""
        return (self.different - self.odds[1] * shift - self.odds[2]) / self.odds[0] - leeway

    def with_usual_weights(self) -> Self:
        """For data that shows neither children nor the passing of years."""
        shift = np.r_[self.shift[:2], _USUAL_CROWDING * self.decade, _USUAL_YOUTH * self.decade]
        return replace(self, shift=shift, leeway=np.multiply(_USUAL_LEEWAY, self.decade))

    @classmethod
    def unmeasured(cls, same: float, different: float, step: float) -> Self:
        """Limits that rest on no data. Each tenth of the rate raises the threshold by `step`."""
        return cls(
            shift=np.zeros(4),
            thresholds=same + step * np.log10(DEFAULT_RATE / RATES),
            true_scores=np.linspace(different, 1, 101),
            odds=np.array([_SLOPE, 0, -_SLOPE * (same + different) / 2]),
            different=_SLOPE * (different - same) / 2,
            lowest_rate=UNMEASURED,
        ).with_usual_weights()

    def to_record(self) -> Record:
        values = vars(self)
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return Record(arrays, {name: values[name] for name in values.keys() - arrays.keys()})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        values: dict[str, Any] = record.settings | record.arrays
        values["shift"] = np.pad(values["shift"], (0, 4 - len(values["shift"])))  # format 1 has two
        values["limits"] = Limits(*values.get("limits", ()))
        return cls(**values)


def _weighed(weights: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    total = np.zeros_like(terms[0])
    for weight, term in zip(weights.tolist(), terms, strict=True):
        total += weight * term
    return total
