"""What a network should answer at each place of a view, and how far from that it is."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from mien.jit import kernel
from mien.training.spotting.scenes import DOUBTFUL, FITTED

_ROUGH_WEIGHT = 0.4  # of the place and tilt of a face that no landmarks fitted


class Duty(NamedTuple):
    """A network must find a face within the shift `near`, in the face's sizes, and within a factor
    of `ratio` of the size `usual`. It may find one up to `far` and `far_ratio`."""

    usual: float
    near: float
    ratio: float
    far: float
    far_ratio: float


@kernel
def targets(faces: np.ndarray, cells: np.ndarray, duty: Duty) -> np.ndarray:
    """For each view and each of its `cells`: the six values of `spots.OUTPUTS`, with 1 or 0 for the
    log-odds; then the weight of the first, and that of the others."""
    out = np.zeros((len(faces), len(cells), 8), np.float32)
    out[:, :, 6] = 1
    for n in range(len(faces)):
        for centre, axis, trust in faces[n]:
            size = abs(axis)
            ratio = max(size, duty.usual) / max(min(size, duty.usual), 1e-6)
            for index in range(len(cells) if ratio < duty.far_ratio else 0):
                shift, row = centre - cells[index], out[n, index]
                reach = abs(shift) / max(size, 0.9 * duty.usual)
                if reach < duty.near and ratio < duty.ratio and trust != DOUBTFUL:
                    row[0], row[1], row[2] = 1, shift.real / duty.usual, shift.imag / duty.usual
                    row[3], row[4], row[5] = (
                        np.log(size / duty.usual),
                        axis.real / size,
                        axis.imag / size,
                    )
                    row[6], row[7] = 1, 1 if trust == FITTED else _ROUGH_WEIGHT
                elif reach < duty.far and not row[0]:
                    row[6] = 0
    return out


def loss(outputs: torch.Tensor, wanted: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
    """For `outputs` laid out as the `targets` are. Also gives each view's worst error in the
    probability of a face."""
    target = torch.from_numpy(wanted)
    scores, is_face, counts = outputs[..., 0], target[..., 0], target[..., 6]
    finding = functional.binary_cross_entropy_with_logits(scores, is_face, counts, reduction="sum")
    on_face = is_face > 0
    found, true = outputs[on_face], target[on_face]
    place = functional.smooth_l1_loss(found[:, 1:4], true[:, 1:4], reduction="none", beta=0.03)
    tilt = functional.smooth_l1_loss(found[:, 4:6], true[:, 4:6], reduction="none", beta=0.15)
    placing = (2 * place.sum(1) + 0.7 * tilt.sum(1)) @ true[:, 7]
    errors = ((scores.detach().sigmoid() - is_face).abs() * counts).amax(1)
    return (finding + placing) / max(len(found), 1), errors.numpy()
