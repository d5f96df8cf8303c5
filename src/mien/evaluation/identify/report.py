"""The identification report's pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mien.evaluation.identify.benchmark import RankResult
from mien.evaluation.table import line_style, write_csv, write_figure, write_plot
from mien.features.steerable import steerable_pyramid

_LAST_RANK = 20
_DRAWN = ("Transforms", "Baselines")


def write_curves(results: Sequence[RankResult], folder: Path) -> None:
    """`match-rank.csv` with every curve, and the plot `match-rank`, a panel for each protocol."""
    records = [
        {"protocol": r.row.protocol, "section": r.row.section, "method": r.row.method}
        | {"rank": rank, "accuracy": round(float(share), 4)}
        for r in results
        for rank, share in enumerate(r.curve[:_LAST_RANK], 1)
    ]
    write_csv(records, folder / "match-rank.csv")

    protocols = list(dict.fromkeys(r.row.protocol for r in results))
    sections = [name for name in _DRAWN if any(r.row.section == name for r in results)] or [""]
    figure = Figure((4.2 * len(protocols) + 2.2, 3.6 * len(sections)), layout="constrained")
    grid = figure.subplots(len(sections), len(protocols), squeeze=False)
    for section, panels in zip(sections, grid, strict=True):
        for protocol, axes in zip(protocols, panels, strict=True):
            shown = [
                r for r in results if r.row.protocol == protocol and r.row.section in ("", section)
            ]
            lines = []
            for number, result in enumerate(shown):
                curve = result.curve[:_LAST_RANK]
                lines += axes.plot(
                    np.arange(len(curve)) + 1, curve, marker=".", **line_style(number)
                )
            axes.set_title(f"{shown[0].row.dataset}: {protocol}", parse_math=False, fontsize=10)
            axes.set(xlabel="rank", ylabel="identified (%)")
            axes.set_ylim(min(axes.get_ylim()[0], 99), 100 + max(100 - axes.get_ylim()[0], 1) / 30)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(alpha=0.3)
        names = [result.row.method for result in shown]
        legend = axes.legend(lines, names, title=section, loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)
    write_plot(figure, folder / "match-rank")


def write_pyramid(crop: np.ndarray, folder: Path) -> None:
    """`pyramid.png`: a picture and its residuals, then each scale's real parts and magnitudes."""
    pyramid = steerable_pyramid(crop)
    count = len(pyramid.bands[0])
    figure = Figure((3 * count, 1.7 * (len(pyramid.bands) + 1)), layout="constrained")
    grid = figure.subplots(len(pyramid.bands) + 1, 2 * count)
    for axes in grid.flat:
        axes.set_axis_off()
    firsts = {"picture": crop, "high-pass": pyramid.highpass, "low-pass": pyramid.lowpass}
    for axes, (title, image) in zip(grid[0], firsts.items(), strict=False):
        axes.imshow(image, cmap="gray")
        axes.set_title(title, fontsize=9)
    for scale, (level, panels) in enumerate(zip(pyramid.bands, grid[1:], strict=True), 1):
        top = np.percentile(np.abs(level), 99.5)
        for turn, band in enumerate(level):
            name = f"scale {scale}, {180 * turn // count}°"
            panels[turn].imshow(band.real, cmap="gray", vmin=-top, vmax=top)
            panels[turn].set_title(name, fontsize=9)
            panels[count + turn].imshow(np.abs(band), cmap="magma", vmin=0, vmax=top)
            panels[count + turn].set_title(f"|{name}|", fontsize=9)
    write_figure(figure, folder / "pyramid.png")
