"""Finding faces with two small networks: one scans each octave, the other examines its finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.detection.examiner import Examiner
from mien.detection.scanner import SMALLEST, Scanner
from mien.detection.spots import SAME_FACE, Places, Spot, distinct
from mien.images import Picture
from mien.images.boxes import prominence
from mien.learning.convolution import ConvNet
from mien.storage import Record

# Log-odds, chosen on FDDB's fold 5: for a spot to be examined, to be looked at again, to be
# reported, and to need no further look.
_PROPOSED, _PROMISING, _SURE, _PLAIN = -1.5, -2.0, 0.5, 7.0
_FEW_PLACES = 200  # squares of a face's size in its picture, up to which its score counts in full
_TINY, _TINY_DOUBT = 28, 3.0  # pixels, and the log-odds that a smaller face loses
_ALWAYS_SCANNED = 6_500_000  # pixels


def usual_level(picture: Picture) -> int:
    """The finest level of a picture that is searched for every face, whatever else it shows."""
    return max(math.ceil(math.log(picture.width * picture.height / _ALWAYS_SCANNED, 4)), 0)


@dataclass(frozen=True)
class Spotter:
    scanner: Scanner
    examiner: Examiner
    lenient: bool = False  # whether it reports doubtful faces too

    def spots(
        self, picture: Picture, main_only: bool, known: Sequence[Spot] = (), finest: int = 0
    ) -> list[Spot]:
        """Search from large sizes to small, at most down to the level `finest`. `main_only` stops
        once no smaller face could be the main one; it finds the same main face. Faces that are
        `known` are not examined again."""
        # First, so that the coarser sizes need no decoding of their own. Also with `main_only`,
        # whose face must be the same to the last bit.
        if finest <= usual_level(picture) < picture.working_level:
            picture.view(usual_level(picture))
        found, plain = list(known), Places()
        for spot in known:
            plain.add(spot)
        least = _PROMISING if self.lenient else _SURE
        coarsest = math.floor(math.log2(1.4 * min(picture.size) / SMALLEST))
        for level in range(max(coarsest, 0), finest - 1, -1):
            if not _is_worth_a_scan(picture, level, found, main_only):
                break
            proposed = self.scanner.spots(picture, 2**level, _PROPOSED)
            new = [spot for spot in proposed if spot not in plain]
            # The scanner often mistakes a profile's tilt, and most faces are upright.
            new += [Spot(spot.centre, spot.size) for spot in new if not spot.is_upright]
            rough = picture.coarse(2**level)
            settled = distinct(self.examiner.settled(rough, new, _PROMISING))
            clear = [spot for spot in settled if spot.score >= _PLAIN]
            others = self.examiner.doubted(rough, [s for s in settled if least <= s.score < _PLAIN])
            weighed = (_weighed(spot, picture) for spot in clear + others)
            found += [spot for spot in weighed if spot.score >= least]
            for spot in clear:
                plain.add(spot)
        return _without_wrappers(distinct(found))

    def to_record(self) -> Record:
        networks = {"scanner": self.scanner.network, "examiner": self.examiner.network}
        arrays = {
            key: one for name, net in networks.items() for key, one in net.to_arrays(name).items()
        }
        return Record(arrays)

    @classmethod
    def from_record(cls, record: Record, lenient: bool = False) -> Self:
        first, second = (
            ConvNet.from_arrays(record.arrays, name) for name in ("scanner", "examiner")
        )
        return cls(Scanner(first), Examiner(second), lenient)


def _without_wrappers(ranked: list[Spot]) -> list[Spot]:
    """A doubtful spot around a better one is that face again, with its hair or its neck."""
    centres = np.array([spot.centre for spot in ranked])
    return [
        spot
        for rank, spot in enumerate(ranked)
        if spot.score >= _PLAIN
        or not (abs(centres[:rank] - spot.centre) < SAME_FACE * spot.size).any()
    ]


def _weighed(spot: Spot, picture: Picture) -> Spot:
    """The more places of its size a picture has, the likelier one of them fools the networks. And
    a few pixels of gravel can be anything."""
    places = picture.width * picture.height / spot.size**2
    doubt = math.log(max(places / _FEW_PLACES, 1)) / 2 + (_TINY_DOUBT if spot.size < _TINY else 0)
    return spot._replace(score=spot.score - doubt)


def _is_worth_a_scan(picture: Picture, level: int, found: list[Spot], main_only: bool) -> bool:
    largest = 2 * SMALLEST * 2**level
    if main_only and any(prominence(spot.box, picture.size) > 1.2 * largest for spot in found):
        return False
    if level >= usual_level(picture):
        return True
    # Going deeper into a big photo pays only if it seems empty, or has faces nearly as small.
    return min(spot.size for spot in found) < 1.5 * largest if found else level > 0
