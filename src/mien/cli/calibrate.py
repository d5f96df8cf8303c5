"""`mien calibrate` and `mien import`: thresholds for a model, and for a network."""

import math
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.model_output import Base, ModelOutput, Output, People, Reserve, StageOnly, read_people
from mien.cli.options import Cropped, Jobs
from mien.cli.output import fail

Rate = Annotated[
    float | None, typer.Option(metavar="RATE", help="Fail unless DIR supports this rate.")
]
Stricter = Annotated[
    bool, typer.Option("--stricter", help="Only tighten the model's limits, where DIR needs it.")
]
Mean = Annotated[
    str, typer.Option(metavar="M[,M,M]", help="Taken from each pixel (0 to 255), or each channel.")
]
Deviation = Annotated[str, typer.Option(metavar="S[,S,S]", help="It is then divided by this.")]


def calibrate(
    folders: People,
    output: Output,
    fmr: Rate = None,
    stricter: Stricter = False,
    reserve: Reserve = False,
    cropped: Cropped = False,
    base: Base = "default",
    stage_only: StageOnly = False,
    jobs: Jobs = None,
) -> None:
    """Refit the thresholds to your own camera and people."""
    from mien.training.matcher import recalibrate

    model = ModelOutput(base, output, stage_only)
    databases = read_people(folders, reserve)
    model.write_trained(
        recalibrate(databases, model.source(cropped, jobs), fmr, stricter), databases
    )


def import_(
    detector: Annotated[Path, typer.Argument(metavar="DETECTOR.onnx", help="A YuNet.")],
    embedder: Annotated[
        Path, typer.Argument(metavar="EMBEDDER.onnx", help="From 112×112 faces to vectors.")
    ],
    folders: People,
    output: Output,
    mean: Mean = "127.5",
    std: Deviation = "128",
    bgr: Annotated[bool, typer.Option("--bgr", help="The embedder takes BGR.")] = False,
    reserve: Reserve = False,
    cropped: Cropped = False,
    jobs: Jobs = None,
) -> None:
    """Make a model of two ONNX networks, calibrated on DIR's people."""
    from mien.pipeline.networks import network_stages
    from mien.training.matcher import calibrate_network

    means, deviations = _channels("--mean", mean), _channels("--std", std)
    if min(deviations) <= 0:
        fail(f"--std {std}: must be above 0")
    if len(deviations) == 3 and max(*means, *deviations) < 1:
        fail("--mean and --std are for pixels from 0 to 255: multiply each value by 255")
    stages = network_stages(detector.read_bytes(), embedder.read_bytes(), means, deviations, bgr)
    model = ModelOutput(stages, output)
    databases = read_people(folders, reserve)
    trained = calibrate_network(databases, model.source(cropped, jobs), stages["network"])
    model.write_trained(trained, databases)


def _channels(option: str, text: str) -> list[float]:
    try:
        values = [float(word) for word in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        values = []
    if len(values) not in (1, 3) or not all(map(math.isfinite, values)):
        fail(
            f"{option} {text}: expected one number, or three with commas, such as 123.7,116.3,103.5"
        )
    return values
