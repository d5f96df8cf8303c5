"""YuNet as a `Detector`: its search through the sizes, and a second opinion on what it finds."""

import cmath

import numpy as np

from mien.detection.detector import CENTRED_POINTS, Sighting, turn_of
from mien.detection.spots import Places, Spot, distinct
from mien.detection.spotter import Spotter
from mien.detection.yunet_network import Guess, YuNetNetwork, without_repeats
from mien.images import Picture
from mien.images.boxes import Box, box_frame

_SURE = 0.8  # the score that a face needs
_LENIENT = 0.45  # or if doubtful ones are wanted too
_HINT = 0.1  # or for a closer look in a big photo; chosen on FDDB's fold 5, set in such photos
_BEYOND_DOUBT = 0.92  # a score that no pet got, of 1,400
_COARSEST, _FINER = 288, 3  # YuNet knows faces of about 10 to 300 pixels
_LARGEST = 2600  # pixels a side that it is shown at the most
_SMALL = 32  # pixels of a face that gets better points at a finer size
_TINY = 14  # and of one beside which others may be too small to show
_CLOSER = 128  # pixels a side of the look at a small face
_POSSIBLE = -2.0  # log-odds from which the second opinion is that it may be a face
_PLAINLY_UPRIGHT = 5.0  # and from which an upright face needs no further look
_MISALIGNED = 0.35  # radians between two opinions of a tilt, from which YuNet looks again
# The five points of an upright face in a box of size 1, from its centre.
_USUAL_POINTS = (CENTRED_POINTS + 8j) / 84


class YuNet:
    """YuNet takes dogs for faces, and gives a tilted face upright points, with which strangers
    match. A `spotter` gives a second opinion on both. `lenient` reports doubtful faces too."""

    def __init__(self, weights: np.ndarray, spotter: Spotter | None, lenient: bool = False) -> None:
        self._network, self._spotter = YuNetNetwork(weights), spotter
        self._sure = _LENIENT if lenient else _SURE

    def find(self, picture: Picture, main_only: bool) -> list[Sighting]:
        guesses, hints = self._search(picture, main_only)
        guesses = self._with_margins(picture, guesses)
        if spotter := self._spotter:
            kept, plain = self._checked(picture, guesses, spotter)
            if not (main_only and 0 < len(plain) == len(guesses)):
                kept = self._missed(picture, main_only, kept, plain, hints, spotter) + kept
            guesses = without_repeats(kept)
        return [guess.sighting for guess in guesses]

    def find_in(self, picture: Picture, box: Box | None) -> Sighting:
        place = Spot(*box_frame(box or (0, 0, *picture.size)))
        seen = self._network.around(picture, place) or _usual(place)
        spot = self._spotter and _examined(picture, seen, self._spotter)
        return (self._aligned(picture, seen, spot) if spot else seen).sighting

    def _search(self, picture: Picture, main_only: bool) -> tuple[list[Guess], list[Guess]]:
        """The faces, from coarse to fine; and in a big photo, the hints at the last size.
        `main_only` stops at a size that shows a large enough face."""
        found, longer, is_big = list[Guess](), max(picture.size), picture.working_level > 0
        finest = max(longer / _LARGEST, 1)
        working = max(2.0**picture.working_level, finest)
        step = max(longer / _COARSEST, working)
        while True:
            seen = self._network.everywhere(picture, step, _HINT if is_big else self._sure)
            sure = [guess for guess in seen if guess.score >= self._sure]
            # A face that is just large enough here gets better points at the next size.
            small = 0 if step == finest else _SMALL * step
            found = without_repeats(found + [guess for guess in sure if guess.size > small])
            if step == finest or (main_only and any(one.size > longer / 6 for one in found)):
                break
            # The second opinion searches a finer size at far less cost, but misses tiny faces.
            has_tiny = any(guess.size < _TINY * step for guess in sure)
            if step == working and self._spotter and sure and not has_tiny:
                for guess in sure:
                    if guess.size <= small:
                        found.append(self._network.around(picture, guess.place, _CLOSER) or guess)
                break
            goal = working if step > working else finest
            step = goal if step <= 2 * _FINER * goal else step / _FINER
        return without_repeats(found), seen if is_big else []

    def _with_margins(self, picture: Picture, guesses: list[Guess]) -> list[Guess]:
        """A face that fills its picture gets better points, or shows at all, with a margin."""
        if not guesses:
            tight = self._network.around(picture, Spot(*box_frame((0, 0, *picture.size))))
            return [tight] if tight and tight.score >= self._sure else []
        filling = 0.6 * min(picture.size)
        return [
            (self._network.around(picture, one.place) if one.size > filling else None) or one
            for one in guesses
        ]

    def _checked(
        self, picture: Picture, guesses: list[Guess], spotter: Spotter
    ) -> tuple[list[Guess], list[Spot]]:
        """The guesses that stand, and the spots of those that are plainly upright faces."""
        kept, plain = [], []
        for guess in guesses:
            spot = _examined(picture, guess, spotter)
            if spot and spot.is_upright and spot.score >= _PLAINLY_UPRIGHT:
                plain.append(spot)
            if spot and spot.score >= 0:
                kept.append(self._aligned(picture, guess, spot))
            elif guess.score >= _BEYOND_DOUBT:
                kept.append(guess)
            elif spot:  # reported, but not judged
                kept.append(guess._replace(score=_LENIENT))
        return kept, plain

    def _missed(
        self,
        picture: Picture,
        main_only: bool,
        kept: list[Guess],
        plain: list[Spot],
        hints: list[Guess],
        spotter: Spotter,
    ) -> list[Guess]:
        """Faces that lie on their side, which YuNet misses or misplaces, and a big photo's small
        ones. The second opinion finds them, and YuNet is shown each, upright."""
        known, level = Places(), picture.working_level
        for guess in kept:
            known.add(guess.place)
        rough = picture.coarse(2**level)  # costs no further decoding
        new = [one for one in hints if one.place not in known and _examined(rough, one, spotter)]
        followed = (_examined(picture, hint, spotter) for hint in new)
        spots = [spot for spot in followed if spot and spot.score >= 0]

        # Beside upright faces, the finest sizes need a search only if a big photo has a small one.
        sizes = [spot.size for spot in spots] + [guess.size for guess in kept]
        has_small = level > 0 and any(size < _SMALL * 2**level for size in sizes)
        finest = max(level, 1) if plain and not has_small else 0
        spots += spotter.spots(picture, main_only, plain, finest)

        wanted = [s for s in distinct(spots) if not s.is_upright or (level > 0 and s not in known)]
        seen = (self._network.around(picture, spot) for spot in wanted)
        return [guess for guess in seen if guess and guess.score >= self._sure]

    def _aligned(self, picture: Picture, guess: Guess, spot: Spot) -> Guess:
        """The points for the face as `spot` has it. Without any, it is not judged."""
        agrees = abs(cmath.phase(turn_of(guess.points) / spot.turn)) < _MISALIGNED
        if agrees and spot.is_upright and spot.holds(guess.centre, guess.size):
            return guess
        return self._network.around(picture, spot) or _usual(spot)


def _examined(picture: Picture, guess: Guess, spotter: Spotter) -> Spot | None:
    start = Spot(guess.centre, guess.size * turn_of(guess.points))
    spots = spotter.examiner.settled(picture.coarse(guess.size / 40), [start], _POSSIBLE)
    return spots[0] if spots else None


def _usual(spot: Spot) -> Guess:
    return Guess(spot.centre, spot.size, spot.centre + _USUAL_POINTS * spot.axis, 0.0)
