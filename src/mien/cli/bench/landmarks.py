"""`mien bench landmarks`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.bench.rows import All, Folder, Report, show_rows
from mien.cli.options import Jobs, Json, ModelOption, Scheduler
from mien.cli.output import batch, fail

if TYPE_CHECKING:
    from mien.evaluation.table import Row

Retrain = Annotated[
    bool, typer.Option("--retrain", help="Train the cascade on DIR, also if it has 68 points.")
]
Predictions = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also score the .pts files in this folder.")
]
EyeCorners = Annotated[
    tuple[int, int] | None,
    typer.Option(metavar="A B", help="The outer eye corners of your own scheme, counted from 0."),
]


def landmarks(
    folder: Folder,
    everything: All = False,
    retrain: Retrain = False,
    model: ModelOption = "default",
    predictions: Predictions = None,
    eyes: EyeCorners = None,
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Landmark error on 300-W, IMM, MUCT, AR, CMU PIE, or pictures with .pts files."""
    from mien.datasets.landmark_splits import read_split
    from mien.evaluation.landmarks.benchmark import prepared
    from mien.evaluation.landmarks.methods import METHODS, predicted, stored, trained
    from mien.landmarks.scheme import POINTS

    training, work = everything or retrain, batch(jobs, scheduler)
    if training and model != "default":
        fail("--all and --retrain train their own models, so --model cannot go with them")
    split = read_split(folder)
    training |= split.points != POINTS and model == "default"

    with prepared(split if training else split.untrained(), eyes) as benchmark:
        split = benchmark.split
        outcomes = [predicted(predictions, split)] if predictions else []

        def rows() -> Iterator[Row]:
            for outcome in outcomes:
                yield from benchmark.rows(outcome)
            for method in METHODS if everything else ["cascade"]:
                outcome = trained(method, split, work) if training else stored(model, split, work)
                outcomes.append(outcome)
                yield from benchmark.rows(outcome)
            if report:
                from mien.evaluation.landmarks.report import write_report

                write_report(benchmark, outcomes, report)

        show_rows(rows(), as_json, report)
