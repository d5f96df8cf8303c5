"""The landmark benchmark's pictures: error curves, example fits and the models' modes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from mien.evaluation.landmarks.benchmark import LandmarkBenchmark
from mien.evaluation.landmarks.errors import FAILURE
from mien.evaluation.landmarks.methods import Outcome
from mien.evaluation.table import write_csv, write_figure, write_plot
from mien.landmarks.shapes import to_complex
from mien.storage import replacing
from mien.training.crops import open_picture

_PRIVATE = "This database's terms forbid showing its faces in public."


def write_report(benchmark: LandmarkBenchmark, outcomes: Sequence[Outcome], folder: Path) -> None:
    """Write the plot `curves`, `errors.csv`, and each method's `fits-*.png` and `modes-*.png`."""
    errors = {outcome.method: benchmark.errors(outcome)["error"] for outcome in outcomes}
    write_plot(_curves(benchmark, errors), folder / "curves")
    records = [
        {"protocol": protocol, "picture": Path(benchmark.split.test[index].path).name}
        | {method: round(values[index], 4) for method, values in errors.items()}
        for protocol, some in benchmark.split.protocols.items()
        for index in some
    ]
    write_csv(records, folder / "errors.csv")
    for outcome in outcomes:
        figure = _fits(benchmark, outcome, errors[outcome.method])
        write_figure(figure, folder / f"fits-{outcome.method}.png", dpi=100)
        if outcome.modes is not None:
            with replacing(folder / f"modes-{outcome.method}.png") as file:
                Image.fromarray(outcome.modes).save(file, "PNG")


def _curves(benchmark: LandmarkBenchmark, errors: dict[str, np.ndarray]) -> Figure:
    protocols = benchmark.split.protocols
    rows, columns = -(-len(protocols) // 3), min(len(protocols), 3)
    figure = Figure((4.5 * columns, 3.6 * rows), layout="constrained")
    unit = "outer-eye distance" if benchmark.eyes else "diagonal"
    for place, (protocol, some) in enumerate(protocols.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        shares = np.linspace(0, 100, len(some) + 1)
        for method, values in errors.items():
            ordered = [0, *np.sort(values[some]), max(values.max(), 2 * FAILURE)]
            axes.step(ordered, [*shares, 100], where="post", label=method)
        axes.axvline(FAILURE, color="grey", linestyle=":")
        axes.set(xlim=(0, 2 * FAILURE), ylim=(0, 101), ylabel="% of faces with at most this error")
        axes.set_xlabel(f"error, % of the {unit}")
        axes.set_title(f"{protocol} ({len(some):,} faces)", parse_math=False)
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _fits(benchmark: LandmarkBenchmark, outcome: Outcome, errors: np.ndarray) -> Figure:
    split = benchmark.split
    figure = Figure((9, 3 * len(split.protocols) + 0.7), layout="constrained")
    title = f"{outcome.method}: fitted points in orange, with lines to the true ones"
    figure.suptitle(f"{title}\n{_PRIVATE}" if split.private else title)
    grid = figure.subplots(len(split.protocols), 3, squeeze=False)
    for row, (protocol, some) in zip(grid, split.protocols.items(), strict=True):
        ordered = sorted(some, key=errors.__getitem__)
        picks = {"best": ordered[0], "median": ordered[len(some) // 2], "worst": ordered[-1]}
        for axes, (rank, index) in zip(row, picks.items(), strict=True):
            face = split.test[index]
            _draw_fit(axes, face.path, to_complex(face.points), to_complex(outcome.shapes[index]))
            axes.set_title(f"{protocol}, {rank}: {errors[index]:.1f}%", size=10, parse_math=False)
    return figure


def _draw_fit(axes: Axes, path: str, truth: np.ndarray, shape: np.ndarray) -> None:
    view = open_picture(path).colour()
    truth, shape = ((points - view.origin) / view.scale for points in (truth, shape))
    axes.imshow(view.pixels)
    axes.plot([shape.real, truth.real], [shape.imag, truth.imag], color="cyan", linewidth=0.8)
    axes.plot(shape.real, shape.imag, ".", color="darkorange", markersize=4)
    centre, reach = np.nanmean(truth), 2.2 * np.nanstd(truth)
    axes.set_xlim(centre.real - reach, centre.real + reach)
    axes.set_ylim(centre.imag + reach, centre.imag - reach)
    axes.set_axis_off()
