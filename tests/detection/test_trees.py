import numpy as np

from mien.detection.channels import channels
from mien.detection.windows import bands, window_at
from mien.images import Picture
from mien.learning.boosted_trees import boost


def test_the_scan_agrees_with_the_trees_applied_to_each_window(collins):
    (band,), rng = bands(Picture(collins), 101), np.random.default_rng(0)
    windows = band.features(band.starts)
    trees = boost(windows[:200], windows[200:], windows[:200], 32, 0.2, rng)
    scores, alive = np.zeros(len(windows), np.float32), np.ones(len(windows), bool)
    for features, cuts, leaves, floor in zip(*vars(trees).values(), strict=True):
        node = np.zeros(len(windows), int)
        while node.max() < len(cuts):
            node = 2 * node + 1 + (windows[np.arange(len(node)), features[node]] > cuts[node])
        scores += leaves[node - len(cuts)]
        alive &= scores >= floor
    starts, found = trees.survivors(band.values, band.starts, band.offsets)
    assert alive.any()
    assert (starts == band.starts[alive]).all()
    np.testing.assert_allclose(found, scores[alive], atol=1e-3)


def test_a_training_window_equals_the_scanned_one(collins):
    picture = Picture(collins)
    (band,) = bands(picture, 80)
    start = band.starts[[len(band.starts) // 2 + 7]]
    cut = window_at(picture, band.centres(start)[0], 80, 1)
    assert np.abs(cut.astype(int) - band.features(start)[0]).mean() < 0.5


def test_channels_hardly_change_with_the_light(hopper):
    pixels = np.asarray(hopper.convert("L"))[100:350, 150:400].copy()
    assert np.abs(channels(pixels).astype(int) - channels(pixels // 2 + 60)).mean() < 1.5
