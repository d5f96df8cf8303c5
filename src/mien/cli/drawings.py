"""Writing the pictures that commands draw, never over a user's file."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from mien.cli.output import fail, note
from mien.errors import MienError, PictureError

if TYPE_CHECKING:
    from PIL.Image import Image

    from mien.pipeline.tracking.clips import Watched

DRAWN = ".faces.jpg", ".faces.mp4"


class Drawing(NamedTuple):
    """Where a photo's drawing goes, and the comment by which a later run knows it."""

    path: Path
    mark: bytes
    photo: str


def drawing_paths(paths: Sequence[str], folder: Path | None) -> dict[str, Drawing]:
    """For each picture its own earlier drawing in `folder`, or else a name that no file has."""
    from mien.images.decoding import is_video
    from mien.names import name_key

    if folder is None:
        return {}
    folder.mkdir(parents=True, exist_ok=True)
    present = sorted(os.listdir(folder))
    given = {name_key(os.path.basename(path)) for path in paths}
    taken = given | set(map(name_key, present))
    names = {
        _mark_in(folder / name): name
        for name in present
        if name.endswith(DRAWN) and name_key(name) not in given
    }
    targets, numbers = {}, dict[str, int]()
    for path in paths:
        mark = _mark_of(Path(path))
        if mark not in names:
            stem, ending = Path(path).stem[:60], DRAWN[is_video(path)]
            name = stem + ending
            while name_key(name) in taken:
                numbers[stem] = numbers.get(stem, 1) + 1
                name = f"{stem}-{numbers[stem]}{ending}"
            taken.add(name_key(name))
            names[mark] = name
        targets[path] = Drawing(folder / names[mark], mark, path)
    return targets


def save_drawing(image: Image, target: Drawing) -> None:
    with _writing(target) as file:
        image.save(file, "JPEG", quality=90, comment=target.mark)


def save_video(watched: Watched, captions: Sequence[str], target: Drawing) -> None:
    from mien.images.video import open_video
    from mien.images.video_copy import write_copy
    from mien.pipeline.drawing import draw_tracks

    with open_video(target.photo) as video, _writing(target) as file:
        frames = draw_tracks(video, watched, captions)
        if write_copy(target.photo, frames, file, target.mark.decode()):
            note(f"{target.path} has no sound: an MP4 file cannot hold that of {target.photo}.")


@contextmanager
def _writing(target: Drawing) -> Iterator[BinaryIO]:
    from mien.storage import replacing

    with replacing(target.path, like=[target.photo]) as file:
        yield file
        if os.path.lexists(target.path) and _mark_in(target.path) != target.mark:
            raise MienError(f"{target.path} was written by something else meanwhile; run again")


def _mark_of(photo: Path) -> bytes:
    """A hash, since drawings get shared and paths are private. The size and time tell apart the
    photos that one path holds in turn, as on a camera's card."""
    identity: list[object] = [os.path.realpath(photo.parent), photo.name]
    with suppress(OSError):  # reported when the photo is opened
        status = photo.stat()
        identity += [status.st_size, status.st_mtime_ns]
    return f"mien {hashlib.sha256(ascii(identity).encode()).hexdigest()}".encode()


def _mark_in(drawing: Path) -> bytes | None:
    from mien.images.decoding import is_video, open_file
    from mien.images.video import open_video

    if is_video(drawing):
        with suppress(PictureError), open_video(drawing) as video:
            return str(video.container.metadata.get("comment")).encode(errors="replace")
    elif os.path.isfile(drawing):  # a pipe would block
        with suppress(PictureError), open_file(drawing) as image:
            return image.info.get("comment")
    return None


def check_picture_output(path: Path) -> None:
    """A PNG may be written over only if mien drew it: a slip must not cost a photo."""
    from mien.images.decoding import open_file

    if path.suffix.lower() != ".png":
        fail(f"{path}: the name must end in .png")
    if path.is_file() and path.stat().st_size:
        with suppress(PictureError), open_file(path) as image:
            if image.info.get("Software") == "mien":
                return
        fail(f"{path} exists and was not drawn by mien; give another name")


def save_picture(image: Image, path: Path, photos: Sequence[str] = ()) -> None:
    from PIL.PngImagePlugin import PngInfo

    from mien.storage import replacing

    mark = PngInfo()
    mark.add_text("Software", "mien")
    with replacing(path, like=photos) as file:
        image.save(file, "PNG", pnginfo=mark)
    note(f"Wrote {path}")
