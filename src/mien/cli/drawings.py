"""Writing the pictures that commands draw, never over a user's file."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mien.cli.output import fail, note
from mien.errors import MienError, PictureError

if TYPE_CHECKING:
    from PIL.Image import Image

DRAWN = ".faces.jpg"


class Drawing(NamedTuple):
    """Where a photo's drawing goes, and the JPEG comment by which a later run knows it."""

    path: Path
    mark: bytes
    photo: str


def drawing_paths(paths: Sequence[str], folder: Path | None) -> dict[str, Drawing]:
    """For each picture its own earlier drawing in `folder`, or else a name that no file has."""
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
            stem = Path(path).stem[:60]
            name = stem + DRAWN
            while name_key(name) in taken:
                numbers[stem] = numbers.get(stem, 1) + 1
                name = f"{stem}-{numbers[stem]}{DRAWN}"
            taken.add(name_key(name))
            names[mark] = name
        targets[path] = Drawing(folder / names[mark], mark, path)
    return targets


def save_drawing(image: Image, target: Drawing) -> None:
    from mien.storage import replacing

    with replacing(target.path, like=[target.photo]) as file:
        image.save(file, "JPEG", quality=90, comment=target.mark)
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
    from mien.images.decoding import open_file

    if os.path.isfile(drawing):  # a pipe would block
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
