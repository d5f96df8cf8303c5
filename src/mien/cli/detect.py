"""`mien detect`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from mien.cli import drawings, inputs
from mien.cli.options import (
    Cropped,
    Draw,
    Exclude,
    Jobs,
    Json,
    ListLeftOut,
    ModelOption,
    Paths,
    Scheduler,
)
from mien.cli.output import Results, batch, faces_line, when
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.pipeline.engine import Engine
    from mien.pipeline.face import LocatedFace


def detect(
    paths: Paths,
    draw: Draw = None,
    exclude: Exclude = None,
    left_out: ListLeftOut = False,
    cropped: Cropped = False,
    model: ModelOption = "default",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Find faces and their 68 landmarks; in a video that is named, their tracks."""
    engine, results = inputs.engine(model), Results(as_json)
    found = inputs.pictures(paths, exclude, results, left_out, draw)
    targets = drawings.drawing_paths(found, draw)

    work = batch(jobs, scheduler)
    located = partial(_located, engine, cropped, work.decoders, targets)
    for path, result in zip(found, work.attempt(located, found, "Detecting"), strict=True):
        if isinstance(result, MienError):
            results.error({"path": path}, str(result), path)
        else:
            faces, error = result
            record = {"path": path, "faces": [face.to_json() for face in faces]}
            results.add(record, faces_line(path, faces), *map(_line, faces), error=error)
    results.finish()


def _located(
    engine: Engine, cropped: bool, threads: int, targets: dict[str, drawings.Drawing], path: str
) -> tuple[Sequence[LocatedFace], str | None]:
    """With the error that ended a video early."""
    from mien.images import Picture
    from mien.images.decoding import is_video
    from mien.pipeline.drawing import draw_faces

    if is_video(path):
        video = inputs.watched(engine, path, cropped, threads, routes=bool(targets))
        if targets:
            numbers = [f"track {n}" for n, _ in enumerate(video.tracks, 1)]
            drawings.save_video(video, numbers, targets[path])
        return video.tracks, video.error
    picture = Picture(path, lazy=True)
    faces = engine.locate(picture, cropped=cropped)
    if targets:
        drawings.save_drawing(draw_faces(picture, faces), targets[path])
    return faces, None


def _line(face: LocatedFace) -> str:
    x, y, width, height = face.box
    problem = f"  ({face.problem})" if face.problem else ""
    place = f"{when(face)}  {width:.0f}×{height:.0f} at ({x:.0f}, {y:.0f})"
    return f"{place}  quality {face.quality:.2f}{problem}"
