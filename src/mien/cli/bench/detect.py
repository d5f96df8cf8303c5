"""`mien bench detect`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs
from mien.cli.bench.rows import Folder, Report, show_rows
from mien.cli.options import Jobs, Json, ModelOption, Scheduler
from mien.cli.output import batch

if TYPE_CHECKING:
    from mien.evaluation.table import Row


class Folds(StrEnum):
    test = "6-10"
    development = "5"
    every = "1-10"


FoldsOption = Annotated[
    Folds, typer.Option(help="The shipped detector learned from 1 to 4, and was tuned on 5.")
]


def detect(
    folder: Folder,
    folds: FoldsOption = Folds.test,
    model: ModelOption = "default",
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Faces found and false boxes on FDDB, and its curve."""
    from mien.datasets.fddb import read_fddb
    from mien.evaluation.detect.benchmark import curve, curve_rows, default_row, detections
    from mien.pipeline.stages import detector_of

    ends = [int(end) for end in folds.split("-")]
    scenes, stages = read_fddb(folder, range(ends[0], ends[-1] + 1)), inputs.stages(model)
    names, work = (f"folds {folds}", Path(model).name), batch(jobs, scheduler)

    def rows() -> Iterator[Row]:
        yield default_row(scenes, detections(scenes, detector_of(stages), work), *names)
        made = curve(scenes, detections(scenes, detector_of(stages, lenient=True), work))
        yield from curve_rows(made, *names)
        if report:
            from mien.evaluation.detect.report import write_report

            write_report(made, f"FDDB, {', '.join(names)}", report)

    show_rows(rows(), as_json, report)
