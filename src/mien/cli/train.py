"""`mien train`: each command replaces a stage of a model, and writes the result."""

import shutil
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.model_output import Base, ModelOutput, Output, People, Reserve, StageOnly, read_people
from mien.cli.options import Cropped, Jobs
from mien.cli.output import batch, fail, note
from mien.errors import needing

app = typer.Typer(help="Retrain a stage on your own data.", no_args_is_help=True)


class Form(StrEnum):
    linear = "linear"
    network = "network"


Marked = Annotated[Path, typer.Argument(metavar="DIR", help="Pictures with 68-point .pts files.")]
Scenes = Annotated[
    list[Path],
    typer.Argument(
        metavar="DIR...", help="Pictures with 68-point .pts files; with --teacher, any photos."
    ),
]
BoxTeacher = Annotated[
    Path | None,
    typer.Option(metavar="YUNET.onnx", exists=True, dir_okay=False, help="Learn this one's boxes."),
]
DetectorSteps = Annotated[
    int | None, typer.Option(min=10, metavar="N", help="With --teacher. [default: 40000]")
]
Background = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", exists=True, help="Pictures without faces; repeatable."),
]
Kinds = Annotated[
    str, typer.Option(metavar="KINDS", help="Some of gradients, zernike, steerable, with commas.")
]
Teachers = Annotated[
    list[str] | None,
    typer.Option(metavar="MODEL", help="Learn this model's vectors; needs no names. Repeatable."),
]
Checks = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="With --teacher: people only to set thresholds. Repeatable."),
]
FormOption = Annotated[
    Form | None, typer.Option(help="With --teacher. [default: network from 5,000 photos]")
]
MadeUp = Annotated[
    int | None,
    typer.Option(min=0, max=5_000_000, metavar="N", help="With --teacher: faces to make up."),
]
Steps = Annotated[int | None, typer.Option(min=1, metavar="N", help="Of the network's training.")]
Work = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Keep the work here. [default: MODEL.work, until it is done]"),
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

    model, faces = ModelOutput(base, output, stage_only), read_marked(folder, POINTS)
    fitter = train_landmarks(faces, batch(jobs).local)
    model.write({"landmarks": fitter.to_record()}, {folder.resolve().name: len(faces)})


@app.command()
def detector(
    folders: Scenes,
    output: Output,
    background: Background = None,
    teacher: BoxTeacher = None,
    steps: DetectorSteps = None,
    reserve: Reserve = False,
    base: Base = "default",
    stage_only: StageOnly = False,
    jobs: Jobs = None,
) -> None:
    """The face detector: two networks with --teacher, or else boosted trees from marked faces."""
    from mien.datasets.landmarks import read_marked
    from mien.images import find_pictures
    from mien.landmarks.scheme import POINTS
    from mien.pipeline.stages import fitter_of
    from mien.training.detector import train_detector

    if not teacher and (steps or reserve):
        fail("--steps and --reserve need --teacher")
    model, work = ModelOutput(base, output, stage_only), batch(jobs).local
    empty, fitter = find_pictures(background or ()), fitter_of(model.stages)
    if teacher:
        with needing("train"):
            from mien.training.spotting.recipe import STEPS, train_spotter
        from mien.training.spotting.scenes import photos_in

        photos = [photos_in(folder, reserve) for folder in folders]
        spotter = train_spotter(photos, empty, teacher.read_bytes(), fitter, steps or STEPS, work)
        stages, counts = {"spotter": spotter.to_record()}, list(map(len, photos))
    else:
        marked = [read_marked(folder, POINTS) for folder in folders]
        trees = train_detector([face for some in marked for face in some], empty, fitter, work)
        stages, counts = {"detector": trees.to_record()}, list(map(len, marked))
    data = {folder.resolve().name: count for folder, count in zip(folders, counts, strict=True)}
    model.write(stages, data | {"backgrounds": len(empty)}, [teacher] if teacher else [])


@app.command()
def matcher(
    folders: People,
    output: Output,
    teacher: Teachers = None,
    calibrate_on: Checks = None,
    form: FormOption = None,
    made_up: MadeUp = None,
    steps: Steps = None,
    work: Work = None,
    features: Kinds = "gradients,zernike",
    reserve: Reserve = False,
    cropped: Cropped = False,
    base: Base = "default",
    stage_only: StageOnly = False,
    jobs: Jobs = None,
) -> None:
    """The metric, its cohort and its thresholds: from people's names, or from a teacher."""
    from mien.datasets.people import read_databases
    from mien.pipeline.stages import fitter_of, load_model
    from mien.recognition.patches import PatchDescriptor
    from mien.training.matcher import train_matcher
    from mien.training.teaching.recipe import Teaching, teach_matcher

    for_teaching = calibrate_on, form, made_up, steps, work
    if not teacher and any(value is not None for value in for_teaching):
        fail("--calibrate-on, --form, --made-up, --steps and --work need a --teacher")
    model = ModelOutput(base, output, stage_only)
    teachers, search = [load_model(name) for name in teacher or ()], fitter_of(model.stages).search
    descriptor = PatchDescriptor.of(search.mean, features.casefold().replace(",", " ").split())
    # Read together, so that a person whom they share has one name.
    checked = len(read_databases(*calibrate_on or ()))
    every = read_people([*(calibrate_on or ()), *folders], reserve, unnamed=bool(teacher))
    checks, databases, source = every[:checked], every[checked:], model.source(cropped, jobs)
    if not teacher:
        model.write_trained(train_matcher(databases, source, descriptor), every)
        return

    folder = work or output.with_name(f"{output.name}.work")
    if any(folder.glob("teaching-*")):
        note(f"Going on from what {folder} holds for these photos and teachers.")
    how = Teaching(teachers, descriptor, search, folder, form, made_up, steps)
    try:
        model.write_trained(teach_matcher(databases, checks, source, how), every, teacher)
    except BaseException:
        if folder.is_dir():
            note(f"The work so far, which is face data, is in {folder}. The same command goes on.")
        raise
    if not work:
        for part in folder.glob("teaching-*"):
            shutil.rmtree(part)
        with suppress(OSError):  # the user has put something there
            folder.rmdir()
