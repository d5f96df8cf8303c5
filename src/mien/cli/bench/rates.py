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
    list[Path], typer.Argument(metavar="DIR...", help="Databases, or folders of databases.")
]
Everyone = Annotated[
    bool,
    typer.Option("--everyone", help="Test all people: for a database that the model never saw."),
]
LeaveOut = Annotated[
    str, typer.Option(metavar="NAMES", help="Retrain without each of these databases, with commas.")
]


def rates(
    folders: Databases,
    everyone: Everyone = False,
    leave_out: LeaveOut = "",
    fmr: Fmr = 0.001,
    model: ModelOption = "default",
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """How often true and false pairs get each verdict: in all, by age, group and years apart."""
    from mien.datasets.people import read_databases
    from mien.evaluation.verdicts.rates import left_out_rows, rate_rows
    from mien.pipeline.stages import read_stages, reader_of
    from mien.training.matcher import FaceSource

    databases, left = read_databases(*folders), [name for name in leave_out.split(",") if name]
    names = [base.name for base in databases]
    if left and (len(names) < 2 or not set(left) <= set(names)):
        fail(f"--leave-out needs some of several databases; these are {', '.join(names)}")
    tested = databases if everyone else [base.reserved() for base in databases]
    if all(len(base.people) < 2 for base in tested):
        fail("this needs two reserved people, who are one name in five; --everyone tests them all")
    reader, work = reader_of(read_stages(model)), batch(jobs, scheduler)
    source = FaceSource(inputs.engine(model, fmr).model, reader, batch=work)
    rows = rate_rows(tested, source, fmr, "everyone" if everyone else "reserved")
    retrained = left_out_rows(databases, left, source, fmr) if left else ()
    show_rows(chain(rows, retrained), as_json, report)
