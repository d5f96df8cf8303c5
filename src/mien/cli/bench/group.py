"""`mien bench group`."""

from mien.cli import inputs
from mien.cli.bench.rates import Databases, Everyone
from mien.cli.bench.rows import Report, show_rows
from mien.cli.options import Fmr, Jobs, Json, ModelOption, Scheduler
from mien.cli.output import batch


def group(
    folders: Databases,
    everyone: Everyone = False,
    fmr: Fmr = 0.001,
    model: ModelOption = "default",
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """B-cubed precision and recall of grouping the reserved people's photos."""
    from mien.datasets.people import read_databases
    from mien.evaluation.verdicts.group import group_rows

    tested = [base if everyone else base.reserved() for base in read_databases(*folders)]
    rows = group_rows(
        tested,
        inputs.engine(model, fmr),
        batch(jobs, scheduler),
        "everyone" if everyone else "reserved",
    )
    show_rows(rows, as_json, report)
