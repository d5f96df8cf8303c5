"""The pair-matching report's plots, and the exports of crops and scores."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_curve

from mien.errors import MienError, PictureError
from mien.evaluation.table import line_style, write_csv, write_plot
from mien.evaluation.verify.benchmark import CROP, PairBenchmark, PairResult
from mien.images.decoding import open_file
from mien.storage import replacing

_DET_TICKS = 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60, 80


def write_report(benchmark: PairBenchmark, results: Sequence[PairResult], folder: Path) -> None:
    """The plots `roc`, `det` and `histograms` of the main rows, and `scores.csv` of all."""
    same = benchmark.protocol.same[benchmark.tested]
    shown = [result for result in results if _is_main(result)]
    names = [result.row.method.replace("$", r"\$") for result in shown]
    rates = [roc_curve(same, result.margins)[:2] for result in shown]
    least = 100 / np.count_nonzero(~same)
    roc = _curves([(100 * false, 100 * true) for false, true in rates], names)
    roc.axes[0].set(xscale="log", xlim=(least, 100), ylim=(0, 100.5))
    roc.axes[0].set_ylabel("true pairs accepted (%)")
    det = _curves([(100 * false, 100 - 100 * true) for false, true in rates], names)
    _to_deviates(det.axes[0], min(least, 5))

    columns, rows = min(len(shown), 3), (len(shown) + 2) // 3
    histograms = Figure((4.2 * columns, 2.8 * rows), layout="constrained")
    for index, (result, name) in enumerate(zip(shown, names, strict=True)):
        axes = histograms.add_subplot(rows, columns, index + 1)
        edges = np.histogram_bin_edges(result.margins, 50).tolist()
        for label, pairs in (("different", ~same), ("same", same)):
            axes.hist(result.margins[pairs], edges, alpha=0.6, label=label)
        axes.axvline(0, color="black", linewidth=1)
        axes.set(title=name, xlabel="score less its fold's threshold")
        axes.legend()
    for name, figure in (("roc", roc), ("det", det), ("histograms", histograms)):
        write_plot(figure, folder / name)
    write_scores(benchmark, results, folder / "scores.csv")


def _curves(points: Sequence[tuple[np.ndarray, np.ndarray]], names: Sequence[str]) -> Figure:
    figure = Figure((7.5, 5.2 + 0.12 * len(names)), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(*xy, **line_style(number))[0] for number, xy in enumerate(points)]
    axes.set_xlabel("false pairs accepted (%)")
    axes.grid(alpha=0.3)
    figure.legend(lines, names, loc="outside lower center", ncols=2)
    return figure


def _to_deviates(axes: Axes, least: float) -> None:
    """A DET plot's scales, on which normally distributed scores give straight lines."""
    scale = (lambda x: ndtri(np.clip(x / 100, 1e-6, 1 - 1e-6)), lambda x: 100 * ndtr(x))
    axes.set_xscale("function", functions=scale)
    axes.set_yscale("function", functions=scale)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_DET_TICKS, [f"{tick:g}" for tick in _DET_TICKS])
    axes.set(xlim=(least, 80), ylim=(least, 80), ylabel="true pairs refused (%)")


def _is_main(result: PairResult) -> bool:
    row = result.row
    if row.section in ("", "Your own"):
        return True
    compared = row.section.startswith(("Metrics", "Rival")) and "cosine threshold" in row.method
    return compared and " l2ml " not in row.method and " pca " not in row.method


def may_hold_scores(path: Path) -> bool:
    """Whether writing scores there would cost nothing but an earlier export."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            return re.match(rb"a,b,same,fold,(mien|network|model)\b", file.read(40)) is not None
    return path.suffix.lower() == ".csv"


def write_scores(benchmark: PairBenchmark, results: Sequence[PairResult], path: Path) -> None:
    """A row for each tested pair, and a column of margins for each method."""
    protocol, names = benchmark.protocol, _relative(benchmark.protocol.paths)
    columns = {r.row.method: r.margins.round(6) for r in results if r.row.section != "Quality"}
    records = []
    for row, pair in enumerate(np.flatnonzero(benchmark.tested)):
        a, b = protocol.pairs[pair]
        record = {"a": names[a], "b": names[b], "same": int(protocol.same[pair])}
        record["fold"] = protocol.folds[pair]
        records.append(record | {method: margins[row] for method, margins in columns.items()})
    write_csv(records, path)


def write_crops(benchmark: PairBenchmark, folder: Path) -> None:
    """The aligned faces as PNG files, in folders like the database's."""
    paths = benchmark.protocol.paths
    names = [Path(name).with_suffix(".png") for name in _relative(paths)]
    if len(set(names)) < len(names):
        names = [Path(f"{name}.png") for name in _relative(paths)]
    photos = set(map(os.path.realpath, paths))
    for path in (folder / name for name in names):
        if os.path.realpath(path) in photos or (path.exists() and not _is_crop(path)):
            raise MienError(f"{path}: the crops would replace the photos; give another folder")
    mark = PngInfo()
    mark.add_text("Software", "mien")
    for name, crop in zip(names, benchmark.crops, strict=True):
        with replacing(folder / name) as file:
            Image.fromarray(crop).save(file, "PNG", pnginfo=mark)


def _is_crop(path: Path) -> bool:
    with suppress(PictureError), open_file(path) as image:
        return image.info.get("Software") == "mien" and image.size == (CROP, CROP)
    return False


def _relative(paths: Sequence[str]) -> list[str]:
    root = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths])
    return [Path(os.path.relpath(path, root)).as_posix() for path in paths]
