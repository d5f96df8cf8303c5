"""What the commands that make a model share: their options, their report, and the new file."""

import hashlib
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import inputs
from mien.cli.output import batch, count, fail, note, say

if TYPE_CHECKING:
    from mien.datasets.people import Database
    from mien.pipeline.stages import Stages
    from mien.training.matcher import FaceSource, Trained

People = Annotated[
    list[Path],
    typer.Argument(
        metavar="DIR...", help="Each with a folder for each person, or for each database."
    ),
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Base = Annotated[
    str, typer.Option("--model", metavar="NAME_OR_PATH", help="Where the other stages come from.")
]
StageOnly = Annotated[
    bool, typer.Option("--stage-only", help="Write only the new stage, as the package keeps it.")
]
Reserve = Annotated[
    bool, typer.Option("--reserve", help="Keep the reserved fifth of the people out.")
]

_LISTED = 20  # photos that gave no face


class ModelOutput:
    """The `base` model with new stages, as a file. One that cannot be written fails at once."""

    def __init__(self, base: str | Stages, output: Path, stage_only: bool = False) -> None:
        from mien.pipeline.stages import is_model_file
        from mien.storage import check_writable

        self.stages = inputs.stages(base)
        self._output, self._stage_only = output, stage_only
        if output.is_file() and output.stat().st_size and not is_model_file(output):
            fail(f"{output} exists and is not a model; give another name")
        check_writable(output)

    def source(self, cropped: bool, jobs: int | None) -> FaceSource:
        from mien.pipeline.stages import assembled, reader_of
        from mien.training.matcher import FaceSource

        model = assembled(str(self._output), self.stages)
        model.check()
        return FaceSource(model, reader_of(self.stages), cropped, batch(jobs))

    def write_trained(
        self, trained: Trained, databases: Sequence[Database], teachers: Sequence[str] = ()
    ) -> None:
        _report(trained)
        new = trained.records | {"calibration": trained.calibration.to_record()}
        self.write(new, {base.name: len(base.photos) for base in databases}, teachers)

    def write(
        self, new: Stages, data: Mapping[str, int], teachers: Sequence[str | Path] = ()
    ) -> None:
        """`data` has the number of pictures in each folder that the `new` stages were made from."""
        from mien import storage
        from mien.pipeline.stages import replaced, with_origin

        origin = {"command": _command(), "data": dict(data), "teachers": [*map(_credit, teachers)]}
        new = with_origin(new, origin)
        whole = replaced(self.stages, new)
        with storage.replacing(self._output) as file:
            file.write(storage.encode({**new, "id": whole["id"]} if self._stage_only else whole))
        advice = "" if self._stage_only else f"; use it with --model {self._output}"
        note(f"Wrote {self._output}{advice}")


def read_people(folders: Sequence[Path], reserve: bool, unnamed: bool = False) -> list[Database]:
    """With `reserve`, less the reserved people."""
    from mien.cli.left_out import Omissions
    from mien.datasets.people import read_databases
    from mien.images.folders import search

    databases = read_databases(*folders, unnamed=unnamed)
    note(*Omissions(search(folders).left_out, listed=True).lines())
    return [one.unreserved() if reserve else one for one in databases]


def _command() -> str:
    """As it was typed, but without the folders above each file, which are nobody's business."""

    def short(word: str) -> str:
        option, equals, path = word.partition("=") if word.startswith("--") else ("", "", word)
        return option + equals + (Path(path).name if os.sep in path or "/" in path else path)

    return shlex.join(["mien", *map(short, sys.argv[1:])])


def _credit(teacher: str | Path) -> dict[str, Any]:
    """Of a model by its name, or of a bare network by its path."""
    from mien.pipeline.stages import model_id, origins, read_stages

    if isinstance(teacher, Path):
        return {"name": teacher.name, "sha256": hashlib.sha256(teacher.read_bytes()).hexdigest()}
    stages = read_stages(teacher)
    made_by = sorted({origin["command"] for origin in origins(stages).values()})
    return {"name": Path(teacher).name, "id": model_id(stages), "made by": made_by}


def _report(trained: Trained) -> None:
    for path, cause in trained.skipped[:_LISTED]:
        note(f"left out: {path}: {cause}")
    if (more := len(trained.skipped) - _LISTED) > 0:
        note(f"left out: {more:,} more")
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
    if calibration.accepted(0.001) < 0.25:
        note("The default rate will leave most true pairs unsure: give --fmr, or add people.")
    if not calibration.children:
        note("There were too few children to calibrate on, so children's faces will be unsure.")
