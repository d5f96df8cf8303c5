"""What the pipeline asks of the stage that turns a face into a vector."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from mien.landmarks.fitter import PlacedFace
from mien.recognition.conditions import Conditions


class Encoding(NamedTuple):
    """What a `Template` holds of one face, or of each in a row of them."""

    vector: np.ndarray
    level: np.ndarray
    capture: np.ndarray  # how the photo was taken; a template's `setting`


Encode = Callable[[np.ndarray, np.ndarray], Encoding]  # from descriptions and conditions


class Describer(Protocol):
    """The half of an `Embedder` that reads pixels. Training keeps what it gives."""

    def conditions(self, face: PlacedFace) -> Conditions: ...

    def describe(self, face: PlacedFace) -> np.ndarray: ...


class Embedder(Describer, Protocol):
    @property
    def id(self) -> str:
        """16 hex digits. Templates of one id can be compared, whatever found their faces."""

    def encode(self, descriptions: np.ndarray, conditions: np.ndarray) -> Encoding:
        """For one face's description, or for a row of them."""
