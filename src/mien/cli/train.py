"""`mien train`, `calibrate` and `import`: each replaces stages of a model and writes the result."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import inputs
from mien.cli.options import Cropped, Jobs
from mien.cli.output import batch, count, fail, note, say

if TYPE_CHECKING:
    from mien.pipeline.stages import Stages
    from mien.training.matcher import Trained

app = typer.Typer(help="Retrain a stage on your own data.", no_args_is_help=True)

Marked = Annotated[Path, typer.Argument(metavar="DIR", help="Pictures with 68-point .pts files.")]
People = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder for each person, or for each database.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Base = Annotated[
    str, typer.Option("--model", metavar="NAME_OR_PATH", help="Where the other stages come from.")
]
StageOnly = Annotated[
    bool, typer.Option("--stage-only", help="Write only the new stage, as the package keeps it.")
]
Background = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", exists=True, help="Pictures without faces; repeatable."),
]
Features = Annotated[
    str, typer.Option(metavar="KINDS", help="Some of gradients, zernike, steerable, with commas.")
]
Reserve = Annotated[
    bool, typer.Option("--reserve", help="Keep the reserved fifth of the people out.")
]
Rate = Annotated[
    float | None, typer.Option(metavar="RATE", help="Fail unless DIR supports this rate.")
]


@app.command()
def landmarks(
    folder: Marked,
    output: Output,
    base: Base = "default",
    stage_only: StageOnly = False,
    jobs: Jobs = None,
) -> None:
    """The 68-point cascade and the checks on its fits."""
    from mien.datasets.landmarks import read_marked
    from mien.landmarks.scheme import POINTS
    from mien.training.landmarks import train_landmarks

    def train(_: "Stages") -> "Stages":
        fitter = train_landmarks(read_marked(folder, POINTS), batch(jobs).local)
        return {"landmarks": fitter.to_record()}

    _write(train, inputs.stages(base), output, stage_only)


@app.command()
def detector(
    folder: Marked,
    output: Output,
    background: Background = None,
    base: Base = "default",
    stage_only: StageOnly = False,
    jobs: Jobs = None,
) -> None:
    """The boosted face detector and the check on its candidates."""
    from mien.datasets.landmarks import read_marked
    from mien.images import find_pictures
    from mien.landmarks.scheme import POINTS
    from mien.pipeline.stages import fitter_of
    from mien.training.detector import train_detector

    def train(stages: "Stages") -> "Stages":
        faces, empty = read_marked(folder, POINTS), find_pictures(background or ())
        trained = train_detector(faces, empty, fitter_of(stages), batch(jobs).local)
        return {"detector": trained.to_record()}

    _write(train, inputs.stages(base), output, stage_only)


@app.command()
def matcher(
    folder: People,
    output: Output,
    features: Features = "gradients,zernike",
    reserve: Reserve = False,
    cropped: Cropped = False,
    base: Base = "default",
    stage_only: StageOnly = False,
    jobs: Jobs = None,
) -> None:
    """The metric, its cohort and its thresholds."""
    from mien.datasets.people import read_databases
    from mien.pipeline.stages import assembled, fitter_of
    from mien.recognition.patches import PatchDescriptor
    from mien.training.matcher import train_matcher

    def train(stages: "Stages") -> "Stages":
        databases = [b.unreserved() if reserve else b for b in read_databases(folder)]
        kinds = features.casefold().replace(",", " ").split()
        model, descriptor = (
            assembled(base, stages),
            PatchDescriptor.of(fitter_of(stages).search.mean, kinds),
        )
        return _reported(train_matcher(databases, model, descriptor, cropped, batch(jobs)))

    _write(train, inputs.stages(base), output, stage_only)


def calibrate(
    folder: People,
    output: Output,
    fmr: Rate = None,
    cropped: Cropped = False,
    base: Base = "default",
    jobs: Jobs = None,
) -> None:
    """Refit the thresholds to your own camera and people."""
    from mien.datasets.people import read_databases
    from mien.pipeline.stages import assembled
    from mien.training.matcher import recalibrate

    def train(stages: "Stages") -> "Stages":
        databases, model = read_databases(folder), assembled(base, stages)
        return _reported(
            recalibrate(databases, model, model.calibration, fmr, cropped, batch(jobs))
        )

    _write(train, inputs.stages(base), output)


def import_(
    detector: Annotated[Path, typer.Argument(metavar="DETECTOR.onnx", help="A YuNet.")],
    embedder: Annotated[
        Path, typer.Argument(metavar="EMBEDDER.onnx", help="From 112×112 faces to vectors.")
    ],
    folder: People,
    output: Output,
    mean: Annotated[float, typer.Option(help="Taken from each pixel, 0 to 255.")] = 127.5,
    std: Annotated[float, typer.Option(min=1e-6, help="Each pixel is then divided by it.")] = 128.0,
    bgr: Annotated[bool, typer.Option("--bgr", help="The embedder takes BGR.")] = False,
    reserve: Reserve = False,
    cropped: Cropped = False,
    jobs: Jobs = None,
) -> None:
    """Make a model of two ONNX networks, calibrated on DIR's people."""
    from mien.datasets.people import read_databases
    from mien.pipeline.networks import network_stages
    from mien.pipeline.stages import assembled
    from mien.training.matcher import recalibrate

    def train(stages: "Stages") -> "Stages":
        databases = [b.unreserved() if reserve else b for b in read_databases(folder)]
        model = assembled(str(output), stages)
        model.check()
        return _reported(recalibrate(databases, model, None, None, cropped, batch(jobs)))

    _write(
        train, network_stages(detector.read_bytes(), embedder.read_bytes(), mean, std, bgr), output
    )


def _reported(trained: "Trained") -> "Stages":
    for path, cause in trained.skipped:
        note(f"left out: {path}: {cause}")
    calibration = trained.calibration
    lowest = calibration.lowest_rate
    say(
        f"{count(trained.people, 'person', 'people')} support false-match rates down to {lowest:g}."
    )
    for rate in (0.1, 0.01, 0.001, 0.0001, 0.00001):
        if rate >= lowest:
            accepted = calibration.accepted(rate)
            say(f"  --fmr {rate:<7g} about {accepted:.0%} of true pairs are called the same")
        else:
            estimate = "; as the default, it gets a cautious estimate" if rate == 0.001 else ""
            say(f"  --fmr {rate:<7g} cannot be promised{estimate}")
    if (accepted := calibration.accepted(0.1)) < 0.5:
        fail(
            f"the model would call only {accepted:.0%} of true pairs the same even at --fmr 0.1. "
            "Is each folder one person, and are a network's --mean, --std and --bgr right?"
        )
    if calibration.accepted(0.001) < 0.25:
        note("The default rate will leave most true pairs unsure: give --fmr, or add people.")
    return trained.records


def _write(
    train: Callable[["Stages"], "Stages"],
    base: "Stages",
    output: Path,
    stage_only: bool = False,
) -> None:
    from mien import storage
    from mien.pipeline.stages import is_model_file, replaced

    if output.is_file() and output.stat().st_size and not is_model_file(output):
        fail(f"{output} exists and is not a model; give another name")
    storage.check_writable(output)
    new = train(base)
    with storage.replacing(output) as file:
        file.write(storage.encode(new if stage_only else replaced(base, new)))
    note(f"Wrote {output}" + ("" if stage_only else f"; use it with --model {output}"))
