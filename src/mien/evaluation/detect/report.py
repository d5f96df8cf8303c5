"""The detection benchmark's curve, as a picture and as numbers."""

from pathlib import Path

from matplotlib.figure import Figure

from mien.evaluation.detect.benchmark import Curve
from mien.evaluation.table import write_csv, write_plot


def write_report(curve: Curve, title: str, folder: Path) -> None:
    """Write the plot `roc` and `roc.csv`."""
    figure = Figure((6, 4.2), layout="constrained")
    axes = figure.add_subplot()
    for name in ("discrete", "continuous"):
        axes.plot(curve.false, getattr(curve, name), label=name)
    axes.set(xlim=(0, max(curve.false[-1], 1)), ylim=(0, 100))
    axes.set(xlabel="false boxes", ylabel="% of faces found")
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    write_plot(figure, folder / "roc")
    points = zip(*(values.round(3).tolist() for values in curve), strict=True)
    write_csv(
        [dict(zip(curve._fields, point, strict=True)) for point in points], folder / "roc.csv"
    )
