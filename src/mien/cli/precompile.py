"""As a program, this compiles the kernels that a first photo needs last."""

import numpy as np

from mien.features.patches import KINDS
from mien.recognition.conditions import tones

if __name__ == "__main__":
    zernike = KINDS["zernike"]
    zernike.describe(blank := np.zeros((zernike.side, zernike.side), np.float32))
    tones(blank)
