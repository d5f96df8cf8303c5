"""Why two faces got their score: which regions speak for them, and where the score lies."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageFilter

from mien.detection.detector import ARCFACE_POINTS
from mien.errors import MienError
from mien.images import Picture
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.shapes import frame
from mien.matching.calibration import RATES, Calibration
from mien.matching.scores import TemplateArrays
from mien.matching.verdict import Match
from mien.pipeline.drawing import BAD, DOUBTFUL, GOOD
from mien.pipeline.engine import MainFace
from mien.pipeline.model import Model

_SIDE = 176  # of an upright face's picture
_ZOOM = 1.2  # of the face in it, against `ARCFACE_POINTS`
_SPOTS = (np.arange(6) * 20 + 38) + 1j * (np.arange(7)[:, None] * 20 + 20)  # are hidden in turn
_SPOT_RADIUS = 17
_FULL_COLOUR = 0.03  # the change of cosine that is drawn strongest


def explain(model: Model, a: MainFace, b: MainFace, match: Match) -> Image.Image:
    """Draw both faces upright, the regions that speak for and against, and the score."""
    if not (a.placed and b.placed):
        raise MienError("a template has no pixels to explain")
    calibration = model.calibration
    one, other = (TemplateArrays.of([face.template]) for face in (a, b))
    shift, leeway = (
        calibration.compare(one, other)[1].item(),
        calibration.leeways(one, other).item(),
    )
    panels = [
        evidence_map(model, a.placed, other.vectors[0]),
        evidence_map(model, b.placed, one.vectors[0]),
    ]

    figure = Figure(figsize=(10, 6.2), layout="constrained")
    axes = figure.subplot_mosaic("aAbB;ssss", height_ratios=(1, 1))
    for name, (crop, heat) in zip("ab", panels, strict=True):
        for panel, title in ((name, name.upper()), (name.upper(), "for (blue), against (red)")):
            axes[panel].imshow(crop)
            axes[panel].set_title(title, fontsize=10)
            axes[panel].set_axis_off()
        axes[name.upper()].imshow(heat, "RdBu", vmin=-1, vmax=1, alpha=np.minimum(abs(heat), 0.55))
    _distributions(axes["s"], calibration, match, shift, leeway)
    figure.suptitle(match.verdict + (f": {match.reason}" if match.reason else ""), fontsize=14)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, pixels).convert("RGB")


def evidence_map(
    model: Model, face: PlacedFace, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The upright face, and for each of its pixels how much the cosine with the vector `other`
    falls when that region is blurred away. This needs nothing of the embedder but its vectors."""
    points = face.sighting.keypoints
    step = frame(ARCFACE_POINTS - ARCFACE_POINTS.mean(), points) / _ZOOM
    centre = points.mean() - 12j * step
    crop = face.picture.warped(centre, step, _SIDE, _SIDE)

    def into_crop(places: np.ndarray) -> np.ndarray:
        return (places - centre) / step + (_SIDE - 1) * (0.5 + 0.5j)

    sighting = replace(face.sighting, keypoints=into_crop(points))
    fit = replace(face.fit, shape=into_crop(face.fit.shape))

    def cosine(pixels: np.ndarray) -> float:
        return model.template(PlacedFace(Picture(pixels), sighting, lambda: fit)).vector @ other

    blurred = np.asarray(Image.fromarray(crop).filter(ImageFilter.GaussianBlur(10)), np.float32)
    grid = np.arange(_SIDE) + 1j * np.arange(_SIDE)[:, None]
    masks = np.exp(-((np.abs(grid - _SPOTS.reshape(-1, 1, 1)) / _SPOT_RADIUS) ** 4))
    hidden = (np.uint8(crop + mask[..., None] * (blurred - crop)) for mask in masks)
    losses = cosine(crop) - np.array([cosine(np.asarray(pixels)) for pixels in hidden])
    return crop, np.einsum("n,nij", losses, masks) / (masks.sum(axis=0) + 0.3) / _FULL_COLOUR


def _distributions(
    axes: Axes, calibration: Calibration, match: Match, shift: float, leeway: float
) -> None:
    """The distributions are moved to this pair's conditions."""
    false_scores, true_scores = calibration.thresholds + shift, calibration.true_scores + shift
    lowest = min(calibration.lower_limit(shift, leeway), match.threshold)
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
