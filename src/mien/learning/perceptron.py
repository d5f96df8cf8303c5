"""The learned part of a `TaughtMetric`, in eight bits. Applying it needs only NumPy and Numba."""

from dataclasses import dataclass

import numpy as np

from mien.learning.embedding import Projection, unit


@dataclass(frozen=True)
class Perceptron:
    """A single layer is a linear map. Otherwise they are, in order:

    - a stack, which maps each of some equal runs of the input by itself, then GELU;
    - a map from all of those to the trunk;
    - any number of pairs, each of which adds to the trunk: normalise, map, GELU, map;
    - after normalising, a map to the output.
    """

    layers: tuple[Projection, ...]

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The unit vector of one input, or of each in a row of them."""
        if len(self.layers) == 1:
            return unit(self.layers[0].apply(values))
        local, joint, *residual, last = self.layers
        rows, (runs, _, length) = values.shape[:-1], local.weights.values.shape
        hidden = _gelu(local.apply(values.reshape(*rows, runs, length)))
        trunk = joint.apply(hidden.reshape(*rows, -1))
        for widen, narrow in zip(residual[::2], residual[1::2], strict=True):
            trunk = trunk + narrow.apply(_gelu(widen.apply(_normalised(trunk))))
        return unit(last.apply(_normalised(trunk)))


def _gelu(x: np.ndarray) -> np.ndarray:
    """Hendrycks and Gimpel's form with tanh."""
    return x * (1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x))) / 2


def _normalised(x: np.ndarray) -> np.ndarray:
    """With a mean square of 1."""
    return unit(x) * x.shape[-1] ** 0.5
