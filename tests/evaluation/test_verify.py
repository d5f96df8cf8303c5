from dataclasses import replace

import numpy as np
import pytest

from mien.datasets.pair_protocols import read_protocol
from mien.evaluation.verify.matcher import matcher_margins
from mien.evaluation.verify.thesis import Recipe
from mien.recognition import PairMatcher


@pytest.mark.parametrize("unrestricted", [False, True])
def test_training_is_given_nobody_from_the_test_fold(data, unrestricted):
    protocol = read_protocol(data / "lfw", unrestricted)
    assert (len(protocol.pairs), protocol.same.sum(), len(protocol.tested)) == (6000, 3000, 10)
    names = np.array([path.rsplit("_", 1)[0] for path in protocol.paths])
    for fold in protocol.tested:
        training = protocol.training(fold)
        assert (training.people is not None) == unrestricted
        seen = np.union1d(training.photos, training.all_pairs()[0])
        assert not set(names[seen]) & set(names[protocol.pairs[protocol.folds == fold]].ravel())


@pytest.mark.parametrize("unrestricted", [False, True])
@pytest.mark.parametrize(
    "method", [lambda X, *fold: matcher_margins(X, PairMatcher(), *fold), Recipe().margins]
)
def test_a_pairs_margin_owes_nothing_to_the_rest_of_its_fold(people, unrestricted, method):
    protocol, rng = read_protocol(people, unrestricted), np.random.default_rng(0)
    owners = np.unique([path.rsplit("/", 1)[0] for path in protocol.paths], return_inverse=True)[1]
    X = (rng.normal(size=(12, 20))[owners] + rng.normal(0, 0.5, (48, 20))).astype(np.float32)
    fold = protocol.folds == 2
    test = protocol.pairs[fold]
    before = method(X, protocol.training(2), test)[0]

    others = np.setdiff1d(test, test[0])
    X[others] = rng.normal(0, 9, (len(others), 20))
    flipped = replace(protocol, same=protocol.same ^ fold)
    assert method(X, flipped.training(2), test)[0] == pytest.approx(before, abs=1e-5)
