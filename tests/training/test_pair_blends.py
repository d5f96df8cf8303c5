import numpy as np

import mien
from mien.training.pair_blends import blended_pairs


def test_both_faces_of_a_blended_pair_take_the_same_whole_patches_from_two_pairs():
    descriptor = mien.Engine().model.embedder.descriptor
    lengths = [length for count, length in descriptor.blocks for _ in range(count)]
    pairs = np.arange(40.0).reshape(20, 2, 1).repeat(sum(lengths), axis=2)
    made = blended_pairs(descriptor, pairs)
    assert (made[:, 1] == made[:, 0] + 1).all()
    assert {len(set(one)) for one in made[:, 0]} <= {1, 2} and made[:, 0].std(axis=1).any()
    assert set(np.flatnonzero(np.diff(made[:, 0]).any(axis=0)) + 1) <= set(np.cumsum(lengths))
