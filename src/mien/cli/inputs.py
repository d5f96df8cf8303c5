"""What the commands that read photos share: the engine and the list of pictures."""

import atexit
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mien.cli.drawings import DRAWN
from mien.cli.output import Results, fail, note
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.gallery import Gallery
    from mien.pipeline.engine import Engine
    from mien.pipeline.stages import Stages
    from mien.pipeline.tracking.clips import Watched


def engine(model: str, fmr: float | None = None) -> Engine:
    """With a rate, it says when the model's thresholds are estimates."""
    from mien.pipeline.engine import Engine

    _announce_compiling()
    if fmr is None:
        return Engine(model)
    made = Engine(model, fmr)
    if not made.model.calibration.measured:
        note(f"The thresholds of {model} were not measured; `mien calibrate` measures them.")
    elif fmr < (lowest := made.model.calibration.lowest_rate):
        note(
            f"The people that {model} was calibrated on support false-match rates down to "
            f"{lowest:g}; the threshold for {fmr:g} is an estimate."
        )
    return made


def gallery_to_fill(path: Path, engine: Engine) -> Gallery:
    from mien.gallery import Gallery
    from mien.gallery.store import IN_MEMORY

    if str(path) == IN_MEMORY:
        fail(f"--gallery {IN_MEMORY} would forget everyone when the command ends; give a file")
    return Gallery(path, engine)


def one_blas_thread() -> AbstractContextManager[object]:
    """Between small products, its other threads spin on the cores that the batch needs."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def stages(model: str | Stages) -> Stages:
    from mien.pipeline.stages import read_stages

    _announce_compiling()
    return read_stages(model) if isinstance(model, str) else model


def _announce_compiling() -> None:
    from mien.jit import on_first_compile

    on_first_compile(_begin_compiling)


def _begin_compiling() -> None:
    from mien.batch.pools import cores

    note("Compiling for this computer; this happens only once.")
    if cores() > 1:
        _compile_ahead()


@cache
def _compile_ahead() -> None:
    """A second core compiles the end of the pipeline into the cache meanwhile. If it is late or
    fails, this process does so itself."""
    import subprocess

    command, quiet = [sys.executable, "-Pm", "mien.cli.precompile"], subprocess.DEVNULL
    with suppress(OSError):
        helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
        atexit.register(helper.wait)
        atexit.register(helper.kill)  # which runs first


def pictures(
    paths: Sequence[str],
    exclude: Sequence[str] | None,
    results: Results,
    list_left_out: bool,
    draw: Path | None = None,
    videos: bool = False,
) -> list[str]:
    """The pictures to work on. Drawings that an earlier run left among them are not. The `results`
    will end with what was left out."""
    from mien.images.folders import search

    findings = search(paths, exclude or (), videos)
    results.omit(findings.left_out, list_left_out)
    found = [
        path for path in findings.pictures if not draw or path in paths or not path.endswith(DRAWN)
    ]
    if not found:
        note(*results.omissions.lines() if results.omissions else ())
        fail(f"no pictures in {', '.join(paths)}")
    return found


def watched(
    engine: Engine, path: str, cropped: bool, threads: int, routes: bool = False
) -> Watched:
    from mien.pipeline.tracking.clips import MOVING, watch

    if cropped:
        raise MienError(MOVING)
    return watch(engine.model, path, threads, routes=routes)
