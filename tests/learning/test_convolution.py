import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from mien.learning.convolution import ConvNet, Convolution
from mien.learning.convolution_training import ConvLearner

LAYERS = st.tuples(st.sampled_from([1, 5, 16, 24]), st.integers(1, 4), st.integers(1, 4))


@given(st.lists(LAYERS, max_size=2), st.integers(1, 3), st.integers(42, 70), st.integers(42, 70))
def test_the_network_agrees_with_pytorch(shapes, count, height, width):
    rng, inputs, layers = np.random.default_rng(0), 1, []
    for outputs, side, stride in [(4, 4, 2), *shapes]:
        weights = rng.standard_normal((outputs, inputs, side, side), np.float32) / side
        layers.append(Convolution(weights, rng.standard_normal(outputs, np.float32), stride))
        inputs = outputs
    pictures = rng.standard_normal((count, height, width), np.float32)
    maps = torch.tensor(pictures)[:, None]
    for index, layer in enumerate(layers):
        parameters = map(torch.tensor, (layer.weights, layer.biases))
        maps = torch.conv2d(maps.relu() if index else maps, *parameters, layer.stride)
    found = ConvNet(tuple(layers)).apply(pictures)
    np.testing.assert_allclose(found.swapaxes(0, 1), maps.numpy(), atol=1e-3)


def test_a_frozen_and_stored_network_knows_what_was_learned():
    rng, learner = np.random.default_rng(0), ConvLearner([(8, 2, 2), (16, 4, 1)], 4, 300)

    def examples():
        pictures = rng.standard_normal((64, 8, 8), np.float32) + 3
        return pictures, np.abs(pictures[:, 0, 1] - pictures[:, 6, 2])

    for _ in range(300):
        pictures, wanted = examples()
        learner.learn(
            (learner.outputs(pictures)[:, 0, 0, 0] - torch.tensor(wanted)).square().mean()
        )
    network, (pictures, wanted) = (
        ConvNet.from_arrays(learner.frozen().to_arrays("a"), "a"),
        examples(),
    )
    assert np.abs(network.apply(pictures)[0, :, 0, 0] - wanted).mean() < 0.25 * wanted.std()
