"""`mien embed`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli import inputs
from mien.cli.options import (
    Cropped,
    Exclude,
    Jobs,
    Json,
    ListLeftOut,
    ModelOption,
    Paths,
    Scheduler,
)
from mien.cli.output import Results, batch, count, fail, note
from mien.errors import MienError

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE.npz", help="Where to write.")]


def embed(
    paths: Paths,
    output: Output,
    exclude: Exclude = None,
    left_out: ListLeftOut = False,
    cropped: Cropped = False,
    model: ModelOption = "default",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write a template for each face to a NumPy file."""
    from mien.images import Picture
    from mien.images.decoding import is_video
    from mien.pipeline.template_file import FaceRow, TemplateFile, is_template_file
    from mien.storage import check_writable, replacing

    if output.suffix.lower() != ".npz":
        fail(f"-o {output}: the name must end in .npz")
    if output.is_file() and output.stat().st_size and not is_template_file(output):
        fail(f"{output} exists and is not from mien embed; give another name")
    engine, results = inputs.engine(model), Results(as_json)
    found, table = inputs.pictures(paths, exclude, results, left_out), TemplateFile(engine.model.id)
    check_writable(output)

    work = batch(jobs, scheduler)
    threads = work.decoders

    def embedded(path: str) -> tuple[list[FaceRow], str | None]:
        if is_video(path):
            video = inputs.watched(engine, path, cropped, threads)
            return [FaceRow(one.box, one.template, one.span) for one in video.tracks], video.error
        faces = engine.model.find(Picture(path, lazy=True), cropped=cropped)
        made = zip(faces, engine.model.templates(faces), strict=True)
        return [FaceRow(face.box, template) for face, template in made], None

    for path, result in zip(found, work.attempt(embedded, found, "Embedding"), strict=True):
        if isinstance(result, MienError):
            results.error({"path": path}, str(result), path)
            continue
        rows, error = result
        table.add(path, rows)
        faces = [{"box": box} | (span._asdict() if span else {}) for box, _, span in rows]
        results.add({"path": path, "faces": faces}, error=error)
    if not results.done:
        results.finish()  # and an earlier file stays
    with replacing(output, private=True) as file:
        table.write(file)
    source = count(results.done, "file" if any(map(is_video, paths)) else "picture")
    note(f"Wrote {count(len(table), 'face')} of {source} to {output}.")
    results.finish()
