"""`mien bench identify`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated

import typer

from mien.cli.bench.rows import All, Features, Folder, Methods, Report, show_rows
from mien.cli.options import Jobs, Json, Scheduler
from mien.cli.output import batch

Train = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="Train on N random pictures of each person. [default: the database's protocol]",
    ),
]
Splits = Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many random splits.")]


def identify(
    folder: Folder,
    train: Train = None,
    splits: Splits = 10,
    everything: All = False,
    own: Methods = None,
    features: Features = None,
    report: Report = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Who is it? For ORL, Yale, Yale B, Essex, FERET, or a folder for each person."""
    from mien.datasets.identification import read_identification_set
    from mien.evaluation.identify.benchmark import RankResult, evaluate
    from mien.evaluation.identify.methods import DEFAULT, Method, comparison
    from mien.evaluation.identify.own import feature_methods, own_methods
    from mien.evaluation.own_method import load_method, read_features
    from mien.evaluation.table import Row

    given, work = {name: load_method(name) for name in own or ()}, batch(jobs, scheduler)
    benchmark = read_identification_set(folder, train, splits, work)
    # An own function runs only when its turn comes, after the rows before it are kept.
    parts: list[Iterable[Method]] = [[DEFAULT]]
    parts += [own_methods(name, method, benchmark.crops) for name, method in given.items()]
    for file in features or ():
        parts.append(feature_methods(file.stem, read_features(file, list(benchmark.paths))))
    parts += [comparison()] if everything else []
    results: list[RankResult] = []

    def rows() -> Iterator[Row]:
        for result in evaluate(benchmark, chain(*parts), work):
            results.append(result)
            yield result.row
        if report:
            from mien.evaluation.identify.report import write_curves, write_pyramid

            write_curves(results, report)
            write_pyramid(benchmark.crops[0], report)

    show_rows(rows(), as_json, report)
