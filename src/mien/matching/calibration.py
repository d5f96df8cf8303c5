"""What scores mean: the thresholds for false-match rates, and the odds of a true pair."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from mien.errors import MienError
from mien.storage import Record

DEFAULT_RATE = 0.001
HIGHEST_RATE = 0.5
UNMEASURED = 2.0  # the lowest rate of thresholds that were set without any data
_SLOPE = 40.0  # of the log-odds against a network's cosine, where that was not measured
RATES = np.geomspace(HIGHEST_RATE, 5e-10, 73)


@dataclass(frozen=True)
class Calibration:
    """Fitted to the scores of pairs that the metric has not seen.

    Each pair has a *shift*, by which its conditions raise the scores of strangers. Its *margin* is
    its score less its shift.

    Attributes
    ----------
    shift : the weights of the terms that add up to a pair's shift
    thresholds : for each of `RATES`, the margin that this share of false pairs reaches
    true_scores : the percentiles, 0 to 100, of the true pairs' margins
    odds : the weights of score and shift, and the bias, that give the log-odds of a true pair
    different : the log-odds that all but 2 in 100 true pairs reach
    lowest_rate : the smallest rate that the data could show; thresholds below it are extrapolated
    """

    shift: np.ndarray
    thresholds: np.ndarray
    true_scores: np.ndarray
    odds: np.ndarray
    different: float
    lowest_rate: float

    @property
    def measured(self) -> bool:
        return self.lowest_rate != UNMEASURED

    def threshold(self, rate: float) -> float:
        return float(np.interp(-math.log(rate), -np.log(RATES), self.thresholds))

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

    @classmethod
    def unmeasured(cls, same: float, different: float, step: float) -> Self:
        """Limits that rest on no data. Each tenth of the rate raises the threshold by `step`."""
        return cls(
            shift=np.zeros(2),
            thresholds=same + step * np.log10(DEFAULT_RATE / RATES),
            true_scores=np.linspace(different, 1, 101),
            odds=np.array([_SLOPE, 0, -_SLOPE * (same + different) / 2]),
            different=_SLOPE * (different - same) / 2,
            lowest_rate=UNMEASURED,
        )

    def log_odds(self, score: Any, shift: Any) -> Any:
        return self.odds[0] * score + self.odds[1] * shift + self.odds[2]

    def probability(self, score: float, shift: float) -> float | None:
        """Of a true pair, at even prior odds; None unless it was measured."""
        return (1 + math.tanh(self.log_odds(score, shift) / 2)) / 2 if self.measured else None

    def lower_limit(self, shift: Any) -> Any:
        """The score below which a pair is taken for different."""
        return (self.different - self.log_odds(0, shift)) / self.odds[0]

    def to_record(self) -> Record:
        values = vars(self)
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return Record(arrays, {name: values[name] for name in values.keys() - arrays.keys()})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        values: dict[str, Any] = record.settings | record.arrays
        return cls(**values)
