"""The pair-matching report's plots, and the exports of crops and scores."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from sklearn.metrics import roc_curve

from mien.errors import MienError, PictureError
from mien.evaluation.table import write_csv, write_figure
from mien.evaluation.verify.benchmark import CROP, PairBenchmark, PairResult
from mien.images.decoding import open_file
from mien.storage import replacing


def write_report(benchmark: PairBenchmark, results: Sequence[PairResult], folder: Path) -> None:
    """`roc.png` and `histograms.png` of the main rows, and `scores.csv` of all."""
    same = benchmark.protocol.same[benchmark.tested]
    shown = [result for result in results if _is_main(result)]
    curves = Figure((9, 5), layout="constrained")
    axes = curves.subplots()
    lines: list[Line2D] = []
    for result in shown:
        false, true, _ = roc_curve(same, result.margins)
        lines += axes.semilogx(100 * false, 100 * true, **({} if lines else {"color": "black"}))
    axes.set(xlabel="false pairs accepted (%)", ylabel="true pairs accepted (%)", ylim=(0, 100.5))
    axes.set_xlim(100 / np.count_nonzero(~same), 100)
    axes.grid(alpha=0.3)
    names = [result.row.method.replace("$", r"\$") for result in shown]
    curves.legend(lines, names, loc="outside right upper", fontsize=8)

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
    for name, figure in (("roc", curves), ("histograms", histograms)):
        write_figure(figure, folder / f"{name}.png")
    write_scores(benchmark, results, folder / "scores.csv")


def _is_main(result: PairResult) -> bool:
    row = result.row
    compared = row.section.startswith(("Metrics", "Rival")) and "cosine threshold" in row.method
    return row.section in ("", "Your own") or (compared and "l2ml" not in row.method)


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
