"""`mien bench find`."""

from mien.cli import inputs
from mien.cli.bench.rates import Databases, Everyone
from mien.cli.bench.rows import Report, show_rows
from mien.cli.options import Fmr, Jobs, Json, ModelOption
from mien.cli.output import batch


def find(
    folders: Databases,
    everyone: Everyone = False,
    fmr: Fmr = 0.001,
    model: ModelOption = "default",
    report: Report = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How many of a person's photos `find` gives, after one of their faces has been assigned."""
    from mien.datasets.people import read_databases
    from mien.evaluation.verdicts.find import find_rows

    bases = [base if everyone else base.reserved() for base in read_databases(*folders)]
    protocol = "everyone" if everyone else "reserved"
    show_rows(find_rows(bases, inputs.engine(model, fmr), batch(jobs), protocol), as_json, report)
