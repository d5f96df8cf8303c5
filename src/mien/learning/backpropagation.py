"""Training a `Perceptron` with PyTorch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mien import storage
from mien.batch import Batch
from mien.batch.pools import cores
from mien.learning.embedding import Projection
from mien.learning.perceptron import Perceptron

# Chosen on CFP's unreserved people.
_SAMPLES, _RATE, _DECAY = 512, 1e-3, 0.1
_LOCAL_WIDTH = 256
_MASKS = 4096  # patterns of dropout, made once: drawing them anew would cost as much as a step
_SAVED_EVERY = 1000  # steps


class _Network(nn.Module):
    """As `Perceptron` describes it."""

    def __init__(self, inputs: int, outputs: int, regions: int, width: int, depth: int) -> None:
        super().__init__()
        self.local = nn.ModuleList(
            nn.Linear(inputs // regions, _LOCAL_WIDTH) for _ in range(regions)
        )
        self.joint = nn.Linear(regions * _LOCAL_WIDTH, width)
        self.widen = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(depth))
        self.narrow = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(depth))
        self.last = nn.Linear(width, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        runs = zip(self.local, x.chunk(len(self.local), 1), strict=True)
        trunk = self.joint(_gelu(torch.cat([layer(run) for layer, run in runs], 1)))
        for widen, narrow in zip(self.widen, self.narrow, strict=True):
            trunk = trunk + narrow(_gelu(widen(_normalised(trunk))))
        return self.last(_normalised(trunk))

    def frozen(self, gain: float) -> Perceptron:
        """For inputs that are not multiplied by `gain` first."""

        def arrays(layer: Any) -> tuple[np.ndarray, np.ndarray]:
            return layer.weight.detach().numpy(), layer.bias.detach().numpy()

        matrices, biases = map(np.array, zip(*map(arrays, self.local), strict=True))
        residual = [layer for pair in zip(self.widen, self.narrow, strict=True) for layer in pair]
        rest = (Projection.of(*arrays(layer)) for layer in (self.joint, *residual, self.last))
        return Perceptron((Projection.of(gain * matrices, biases), *rest))


def trained_network(
    X: np.ndarray,
    targets: np.ndarray,
    settings: Mapping[str, Any],
    checkpoint: str | os.PathLike[str] | None,
    batch: Batch,
) -> Perceptron:
    """`settings` are a `TaughtMetric`'s. A run that is resumed ends as an unbroken one would."""
    seed, steps, dropout = settings["random_state"], settings["steps"], settings["dropout"]
    torch.set_num_threads(batch.jobs or cores())
    torch.manual_seed(seed)
    shape = (settings[name] for name in ("regions", "width", "depth"))
    network = _Network(X.shape[1], targets.shape[1], *shape)
    optimiser = torch.optim.AdamW(
        network.parameters(), _RATE, (0.9, 0.98), weight_decay=_DECAY, fused=True
    )
    done = _restore(checkpoint, network, optimiser) if checkpoint else 0

    # Without the processor's own bfloat16, PyTorch imitates it slowly.
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    gain = 1 / (float(X[:_MASKS].astype(np.float32).std()) or 1)
    groups = np.arange(X.shape[1]) if settings["groups"] is None else np.asarray(settings["groups"])
    kept = np.random.default_rng(seed).random((_MASKS, groups.max() + 1)) >= dropout
    masks = (torch.from_numpy(kept.take(groups, axis=1)) * gain / (1 - dropout)).to(dtype)

    for step in batch.steps(range(done, steps), "Learning"):
        rng = np.random.default_rng((seed, step))
        rows, first_mask = rng.integers(len(X), size=_SAMPLES), rng.integers(_MASKS - _SAMPLES)
        inputs = torch.from_numpy(X[rows]).to(dtype).mul_(masks[first_mask:][:_SAMPLES])
        with torch.autocast("cpu", torch.bfloat16, enabled=dtype is torch.bfloat16):
            vectors = network(inputs)
        cosines = (functional.normalize(vectors.float()) * torch.from_numpy(targets[rows])).sum(1)
        optimiser.zero_grad()
        (1 - cosines.mean()).backward()
        warming, cooling = (step + 1) / (0.04 * steps), (steps - step) / (0.8 * steps)
        optimiser.param_groups[0]["lr"] = _RATE * min(warming, cooling, 1)
        optimiser.step()
        if checkpoint and ((step + 1) % _SAVED_EVERY == 0 or step + 1 == steps):
            _save(checkpoint, network, optimiser)
    return network.frozen(gain)


def _gelu(x: torch.Tensor) -> torch.Tensor:
    return functional.gelu(x, approximate="tanh")


def _normalised(x: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x.float(), x.shape[-1:])


def _save(path: str | os.PathLike[str], network: _Network, optimiser: torch.optim.AdamW) -> None:
    """A stage for each parameter: its value, and the optimiser's step and moments."""
    stages = {}
    for name, parameter in network.named_parameters():
        tensors = optimiser.state[parameter] | {"value": parameter.detach()}
        stages[name] = storage.Record(
            {key: np.atleast_1d(one.numpy()) for key, one in tensors.items()}
        )
    with storage.replacing(path, private=True) as file:
        file.write(storage.encode(stages))


def _restore(path: str | os.PathLike[str], network: _Network, optimiser: torch.optim.AdamW) -> int:
    """The number of steps that were done."""
    if not Path(path).is_file():
        return 0
    stages = storage.read(path)
    for name, parameter in network.named_parameters():
        state = {key: torch.tensor(array) for key, array in stages[name].arrays.items()}
        parameter.data.copy_(state.pop("value"))
        optimiser.state[parameter] = state | {"step": state["step"][0]}
    return int(state["step"])
