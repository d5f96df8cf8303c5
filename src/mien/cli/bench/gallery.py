"""`mien bench gallery`."""

from mien.cli import inputs
from mien.cli.bench.rates import Databases, Everyone
from mien.cli.bench.rows import Report, show_rows
from mien.cli.options import Jobs, Json, ModelOption, Scheduler
from mien.cli.output import batch


def gallery(
    folders: Databases,
    everyone: Everyone = False,
    model: ModelOption = "default",
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """How often galleries of the reserved people name strangers, and their own members."""
    from mien.datasets.people import read_databases
    from mien.evaluation.verdicts.gallery import gallery_rows

    tested = [base if everyone else base.reserved() for base in read_databases(*folders)]
    rows = gallery_rows(tested, inputs.engine(model), batch(jobs, scheduler))
    show_rows(rows, as_json, report)
