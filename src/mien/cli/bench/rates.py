"""`mien bench rates`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from mien.cli import inputs
from mien.cli.bench.rows import Report, show_rows
from mien.cli.options import Fmr, Jobs, Json, ModelOption, Scheduler
from mien.cli.output import batch, fail

Databases = Annotated[
    Path, typer.Argument(metavar="DIR", help="A database, or a folder of databases.")
]
LeaveOut = Annotated[
    str, typer.Option(metavar="NAMES", help="Retrain without each of these databases, with commas.")
]


def rates(
    folder: Databases,
    leave_out: LeaveOut = "",
    fmr: Fmr = 0.001,
    model: ModelOption = "default",
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """How often each verdict is given to the reserved people's true and false pairs."""
    from mien.datasets.people import read_databases
    from mien.evaluation.verdicts.rates import left_out_rows, reserved_rows

    databases, left = read_databases(folder), [name for name in leave_out.split(",") if name]
    names = [base.name for base in databases]
    if left and (len(names) < 2 or not set(left) <= set(names)):
        fail(f"--leave-out needs some of several databases; {folder} has {', '.join(names)}")
    settings = inputs.engine(model, fmr).model, fmr, batch(jobs, scheduler)
    retrained = left_out_rows(databases, left, *settings) if left else ()
    show_rows(chain(reserved_rows(databases, *settings), retrained), as_json, report)
