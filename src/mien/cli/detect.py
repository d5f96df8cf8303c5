"""`mien detect`."""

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
from mien.cli.output import Results, batch, count
from mien.errors import MienError

if TYPE_CHECKING:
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
    """Find faces and their 68 landmarks."""
    from mien.images import Picture
    from mien.pipeline.drawing import draw_faces

    engine, results = inputs.engine(model), Results(as_json)
    found = inputs.pictures(paths, exclude, results, left_out, draw)
    targets = drawings.drawing_paths(found, draw)

    def work(path: str) -> list[LocatedFace]:
        picture = Picture(path)
        faces = engine.locate(picture, cropped=cropped)
        if draw:
            drawings.save_drawing(draw_faces(picture, faces), targets[path])
        return faces

    for path, faces in zip(
        found, batch(jobs, scheduler).attempt(work, found, "Detecting"), strict=True
    ):
        if isinstance(faces, MienError):
            results.error({"path": path}, str(faces), path)
        else:
            record = {"path": path, "faces": [face.to_json() for face in faces]}
            results.add(record, f"{path}: {count(len(faces), 'face')}", *map(_line, faces))
    results.finish()


def _line(face: LocatedFace) -> str:
    x, y, width, height = face.box
    problem = f"  ({face.problem})" if face.problem else ""
    return f"  {width:.0f}×{height:.0f} at ({x:.0f}, {y:.0f})  quality {face.quality:.2f}{problem}"
