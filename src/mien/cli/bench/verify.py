"""`mien bench verify`."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs
from mien.cli.bench.rows import All, Features, Methods, Report, show_rows
from mien.cli.options import Cropped, Jobs, Json, ModelOption, Scheduler
from mien.cli.output import batch, fail

if TYPE_CHECKING:
    from mien.evaluation.table import Row


class Rules(StrEnum):
    restricted = "restricted"
    unrestricted = "unrestricted"


PairSource = Annotated[
    Path, typer.Argument(metavar="DIR", help="LFW, CFP, people's folders, or a CSV: a, b, same.")
]
RulesOption = Annotated[
    Rules, typer.Option(case_sensitive=False, help="Whether training may see people's names.")
]
View = Annotated[int, typer.Option(min=1, max=2, help="LFW's View 1 is for choosing settings.")]
Profiles = Annotated[bool, typer.Option("--profiles", help="CFP's frontal-profile pairs.")]
AsIs = Annotated[
    bool, typer.Option("--as-is", help="Test the model's own metric, and fit only the threshold.")
]
Crops = Annotated[Path | None, typer.Option(metavar="DIR", help="Export the aligned faces.")]
Scores = Annotated[Path | None, typer.Option(metavar="CSV", help="Export each pair's scores.")]
Cached = Annotated[bool, typer.Option("--cache/--no-cache", help="Keep features for the next run.")]


def verify(
    source: PairSource,
    everything: All = False,
    protocol: RulesOption = Rules.restricted,
    view: View = 2,
    profiles: Profiles = False,
    as_is: AsIs = False,
    method: Methods = None,
    features: Features = None,
    report: Report = None,
    crops: Crops = None,
    scores: Scores = None,
    cache: Cached = True,
    cropped: Cropped = False,
    model: ModelOption = "default",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Pair matching from the raw photos. Metric and threshold are refitted for every fold."""
    from platformdirs import user_cache_path

    from mien.datasets.pair_protocols import read_protocol
    from mien.evaluation.own_method import load_method, read_features
    from mien.evaluation.verify import own as verify_own
    from mien.evaluation.verify import report as verify_report
    from mien.evaluation.verify.ablation import ablation_results
    from mien.evaluation.verify.benchmark import PairBenchmark
    from mien.evaluation.verify.matcher import our_results
    from mien.evaluation.verify.thesis import thesis_results
    from mien.pipeline.stages import read_stages

    if scores and not verify_report.may_hold_scores(scores):
        fail(f"--scores {scores}: give a name that ends in .csv, and is no other file's")
    pairs = read_protocol(source, protocol is Rules.unrestricted, view, profiles)
    folder = user_cache_path("mien", appauthor=False) / "bench" if cache else None
    benchmark = PairBenchmark(
        pairs, inputs.engine(model).model, cropped, folder, batch(jobs, scheduler)
    )
    if "network" in read_stages(model):
        ours = "network"
    elif as_is or pairs.layout == "CFP":
        ours = "model"
    else:
        ours = "mien"
    parts = [our_results(benchmark, ours, everything)]
    parts += [thesis_results(benchmark), ablation_results(benchmark)] if everything else []
    for name in method or ():
        parts.append(verify_own.method_results(benchmark, name, load_method(name)))
    for file in features or ():
        own = read_features(file, pairs.paths)
        parts.append(verify_own.feature_results(benchmark, file.stem, own))

    def rows() -> Iterator[Row]:
        if crops:
            verify_report.write_crops(benchmark, crops)
        results = []
        for result in chain(*parts):
            results.append(result)
            yield result.row
        if scores:
            verify_report.write_scores(benchmark, results, scores)
        if report:
            verify_report.write_report(benchmark, results, report)

    show_rows(rows(), as_json, report)
