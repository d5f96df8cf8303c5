"""How alike a face is to people of whom there are one or more photos."""

from collections.abc import Mapping, Sequence

import numpy as np

from mien.matching.calibration import HIGHEST_RATE, Calibration
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template

# What a single photo's margin loses, in decades of the rate, beyond being one of several tries.
_SINGLE_COST = 0.25
# Of a mean vector. Many varied photos give a shorter one, and scaling that up names more strangers.
SHORTEST = 0.7


class Members:
    """People by name, each with at least one template."""

    def __init__(self, people: Mapping[str, Sequence[Template]], calibration: Calibration) -> None:
        self.names, self._calibration = list(people), calibration
        templates = [template for some in people.values() for template in some]
        self._faces = calibration.completed(TemplateArrays.of(templates))
        self._counts = np.array([len(some) for some in people.values()])
        self._starts = np.cumsum(self._counts) - self._counts
        sums = np.add.reduceat(self._faces.vectors, self._starts)
        self._lengths = np.maximum(np.linalg.norm(sums, axis=1), SHORTEST * self._counts)

    def scores(self, probes: TemplateArrays) -> np.ndarray:
        """`(probes, people)` margins: for a person with one photo, the score less its shift.

        Several photos act as their mean vector scaled to length 1, in which light and pose cancel
        out: the margins add up around a typical stranger's, over the length of the vectors' sum.
        One photo that is far more alike than the rest, say from the same age, counts by itself.
        """
        calibration = self._calibration
        scores, shifts = calibration.compare(probes, self._faces)
        margins, typical = scores - shifts, calibration.threshold(HIGHEST_RATE)
        joint = typical + np.add.reduceat(margins - typical, self._starts, axis=1) / self._lengths
        cost = calibration.decade * (np.log10(self._counts) + _SINGLE_COST)
        return np.maximum(joint, np.maximum.reduceat(margins, self._starts, axis=1) - cost)
