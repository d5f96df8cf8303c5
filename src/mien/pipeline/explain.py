"""Why two faces got their score: which regions speak for them, and where the score lies."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from mien.matching.calibration import RATES, Calibration
from mien.matching.verdict import Match
from mien.pipeline.drawing import BAD, DOUBTFUL, GOOD
from mien.pipeline.engine import MainFace
from mien.pipeline.evidence import Evidence
from mien.pipeline.model import Model


def explain(model: Model, a: MainFace, b: MainFace, match: Match) -> Image.Image:
    """Draw both faces upright, the regions that speak for and against, and the score."""
    found = Evidence.of(model, a, b, match)
    figure = Figure(figsize=(10, 6.2), layout="constrained")
    axes = figure.subplot_mosaic("aAbB;ssss", height_ratios=(1, 1))
    for name, face, tinted in zip("ab", found.faces, found.tinted, strict=True):
        panels = (name, face, name.upper()), (name.upper(), tinted, "for (blue), against (red)")
        for panel, pixels, title in panels:
            axes[panel].imshow(pixels)
            axes[panel].set_title(title, fontsize=10)
            axes[panel].set_axis_off()
    if any(match.problems):
        axes["s"].set_axis_off()
    else:
        _distributions(axes["s"], model.calibration, match, found.shift, found.lowest)
    figure.suptitle(match.verdict + (f": {match.reason}" if match.reason else ""), fontsize=14)
    drawn, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, drawn).convert("RGB")


def _distributions(
    axes: Axes, calibration: Calibration, match: Match, shift: float, lowest: float
) -> None:
    """The distributions are moved to this pair's conditions."""
    false_scores, true_scores = calibration.thresholds + shift, calibration.true_scores + shift
    low, high = min(false_scores[0], lowest), true_scores[-2]
    grid = np.linspace(min(low, match.score) - 0.02, max(high, match.score) + 0.02, 400)
    false = np.interp(grid, false_scores, 100 * RATES, left=np.nan)
    true = np.interp(grid, true_scores, np.arange(101.0))
    if calibration.measured:
        axes.plot(grid, false, BAD, label="strangers that score higher")
        axes.plot(grid, true, GOOD, label="true pairs that score lower")
    axes.axvspan(lowest, match.threshold, color=DOUBTFUL, alpha=0.15, label="unsure")
    axes.axvline(match.score, color="black", linewidth=2, label=f"this pair: {match.score:.3f}")
    axes.set(xlabel="score", ylabel="percent", xlim=grid[[0, -1]], ylim=(0, 100))
    axes.legend(loc="upper left")
