"""`mien bench identify`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from mien.cli.bench.rows import All, Folder, Report, show_rows
from mien.cli.options import Jobs, Json, Scheduler
from mien.cli.output import batch
from mien.errors import MienError

Train = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="Train on N random pictures of each person. [default: the database's protocol]",
    ),
]
Splits = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many random splits.")]
Own = Annotated[
    list[str] | None,
    typer.Option(
        "--method", metavar="MODULE:OBJECT", help="Add your scikit-learn classifier; repeatable."
    ),
]


def identify(
    folder: Folder,
    train: Train = None,
    splits: Splits = 10,
    everything: All = False,
    own: Own = None,
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Who is it? For ORL, Yale, Yale B, Essex, FERET, or a folder for each person."""
    from mien.datasets.identification import read_identification_set
    from mien.evaluation.identify.benchmark import RankResult, evaluate
    from mien.evaluation.identify.methods import DEFAULT, Method, comparison
    from mien.evaluation.own_method import load_method
    from mien.evaluation.table import Row

    methods = [DEFAULT, *(Method(name, load_method(name)) for name in own or ())]
    for method in methods:
        if not (hasattr(method.classifier, "fit") and hasattr(method.classifier, "predict")):
            raise MienError(f"--method {method.name}: expected an estimator with fit and predict")
    methods += comparison() if everything else ()
    work = batch(jobs, scheduler)
    benchmark = read_identification_set(folder, train, splits, work)
    results: list[RankResult] = []

    def rows() -> Iterator[Row]:
        for result in evaluate(benchmark, methods, work):
            results.append(result)
            yield result.row
        if report:
            from mien.evaluation.identify.report import write_curves, write_pyramid

            write_curves(results, report)
            write_pyramid(benchmark.crops[0], report)

    show_rows(rows(), as_json, report)
