"""Training a `ConvNet` with PyTorch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from mien.learning.convolution import ConvNet, Convolution

_RATE, _DECAY = 0.012, 0.03


class ConvLearner:
    """Learns in `steps` steps. `layers` has each hidden layer's outputs, side and stride.

    Hidden layers are batch-normalised, which `frozen` folds into their weights, and moved by Muon
    (Jordan et al., 2024), which gets further than Adam in so few steps.
    """

    def __init__(self, layers: Sequence[tuple[int, int, int]], outputs: int, steps: int) -> None:
        torch.manual_seed(0)
        self._layers, self._steps, self._done = layers, steps, 0
        inputs = [1, *(width for width, _, _ in layers)]
        self._filters = [
            nn.Linear(before * side**2, width, bias=False).weight
            for before, (width, side, _) in zip(inputs, layers, strict=False)
        ]
        self._norms = [nn.BatchNorm2d(width, momentum=0.02) for width in inputs[1:]]
        self._last = nn.Conv2d(inputs[-1], outputs, 1)
        others = [one for module in (*self._norms, self._last) for one in module.parameters()]
        self._optimisers = (
            torch.optim.Muon(self._filters, _RATE, _DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, _RATE, weight_decay=0, fused=True),
        )

    def outputs(self, pictures: np.ndarray) -> torch.Tensor:
        """From float32 `(n, height, width)` to `(n, outputs, rows, columns)`."""
        maps = torch.from_numpy(pictures)[..., None].permute(0, 3, 1, 2)  # channels last is faster
        # Without the processor's own bfloat16, PyTorch imitates it slowly.
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            for weights, stride, norm in self._hidden():
                maps = norm(torch.conv2d(maps, weights, stride=stride)).relu_()
        return self._last(maps.float())

    def learn(self, loss: torch.Tensor) -> None:
        """One step down `loss`, which was computed from `outputs`."""
        loss.backward()
        warming = (self._done + 1) / (0.02 * self._steps)
        cooling = (self._steps - self._done) / (0.8 * self._steps)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min(warming, cooling, 1)
            optimiser.step()
            optimiser.zero_grad()
        self._done += 1

    @torch.no_grad()
    def frozen(self) -> ConvNet:
        layers = []
        for weights, stride, norm in self._hidden():
            moments: tuple[Any, Any] = norm.running_mean, norm.running_var
            fused, biases = fuse_conv_bn_weights(
                weights, None, *moments, norm.eps, norm.weight, norm.bias
            )
            layers.append(_convolution(fused, biases, stride))
        return ConvNet((*layers, _convolution(self._last.weight, self._last.bias, 1)))

    def _hidden(self) -> Iterator[tuple[torch.Tensor, int, nn.BatchNorm2d]]:
        """Each layer's weights, stride and norm. The filters are kept as matrices for Muon."""
        layers = zip(self._layers, self._filters, self._norms, strict=True)
        for (width, side, stride), matrix, norm in layers:
            yield matrix.view(width, side, side, -1).permute(0, 3, 1, 2), stride, norm


def _convolution(weights: Any, biases: Any, stride: int) -> Convolution:
    return Convolution(np.array(weights.tolist(), "f"), np.array(biases.tolist(), "f"), stride)
