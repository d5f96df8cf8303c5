"""Further true pairs, made of the listed ones: no names and no outside faces go into them."""

import numpy as np

from mien.recognition.patches import PatchDescriptor
from mien.training.teaching.blends import CENTRE, RADIUS, waves


def blended_pairs(descriptor: PatchDescriptor, pairs: np.ndarray) -> np.ndarray:
    """For each of the true `pairs` `(n, 2, d)`, one of a made-up person, who has some regions of
    the face from it and the rest from another. Patches are swapped whole: on LFW's View 1, that
    gains half a point, where blending the pixels loses as much."""
    rng = np.random.default_rng(0)
    counts, lengths = np.transpose(descriptor.blocks)
    patch_lengths = np.repeat(lengths, counts)
    places = CENTRE + RADIUS * descriptor.places
    made = pairs[rng.permutation(len(pairs))]
    for own, other in zip(pairs, made, strict=True):
        is_own = waves(places, rng) > 0
        np.copyto(other, own, where=np.repeat(is_own, patch_lengths))
    return made
