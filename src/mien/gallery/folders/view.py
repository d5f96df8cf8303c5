"""An output folder of `mien group`: a view of a gallery, with a folder of crops for each person."""

import os
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from mien.batch import ALL_CORES, Batch
from mien.errors import DataError, MienError
from mien.gallery import scanning
from mien.gallery.finding import read_box
from mien.gallery.folders import format_1
from mien.gallery.folders.corrections import take_corrections
from mien.gallery.folders.layout import LaidOut, lay_out
from mien.gallery.folders.ledger import read_ledger, write_ledger
from mien.gallery.gallery import Gallery
from mien.gallery.results import KnownPhoto
from mien.images.decoding import FilePath
from mien.pipeline.engine import Engine
from mien.pipeline.grouping import GroupedFace, Grouping
from mien.storage import check_writable

OWN_GALLERY = "gallery.db"
_LOCK = ".lock"


@dataclass(frozen=True)
class FolderView:
    """`name` tells it from the gallery's other views."""

    out: Path
    gallery: Gallery
    name: str
    file: Path

    def take_corrections(self) -> dict[str, list[Path]]:
        with self.gallery.workplace.deciding(needs_model=False) as sql:
            return take_corrections(sql, self.name, self.out)


def group_into(
    out: FilePath,
    paths: Sequence[FilePath],
    engine: Engine | None = None,
    *,
    gallery: FilePath | None = None,
    cropped: bool = False,
    min_photos: int = 3,
    again: bool = False,
    batch: Batch = ALL_CORES,
) -> Grouping:
    """Scan the files `paths`, and lay out all of a gallery's faces in the folder `out`.

    That is the file `gallery`, or the one given before, or else one in `out`.
    """
    with open_view(Path(out), engine or Engine(), gallery, batch) as view:
        return refresh(view, [os.fspath(path) for path in paths], cropped, min_photos, again, batch)


def refresh(
    view: FolderView, paths: list[str], cropped: bool, min_photos: int, again: bool, batch: Batch
) -> Grouping:
    gallery = view.gallery
    if view.file == view.out / OWN_GALLERY:
        gallery.upgrade(batch=batch.local)
        _follow_rate(gallery)
    view.take_corrections()  # one that cannot be read is refused before the long part
    scanned = scanning.scan(gallery.workplace, paths, cropped, again, batch)
    files, store = view.take_corrections(), gallery.workplace.store
    scanned = scanning.refreshed(gallery.workplace, scanned)
    return as_grouping(scanned, lay_out(store, view.name, view.out, files, min_photos, batch))


def as_grouping(scanned: Sequence[KnownPhoto], crops: dict[int, LaidOut]) -> Grouping:
    """With the `crops` of photos that were not given."""
    given = {face.id for photo in scanned for face in photo.faces}
    faces = [
        GroupedFace(
            number,
            photo.path,
            face.box,
            face.group,
            face.problem,
            crops[face.id].crop if face.id in crops else None,
        )
        for number, photo in enumerate(scanned)
        for face in photo.faces
    ]
    faces += [
        GroupedFace(None, one.photo, read_box(one.box), one.group, one.problem, one.crop)
        for face, one in crops.items()
        if face not in given
    ]
    sizes = Counter(face.group for face in faces if face.group)
    errors = [photo.error and MienError(photo.error) for photo in scanned]
    return Grouping.of([photo.path for photo in scanned], errors, faces, dict(sizes.most_common()))


@contextmanager
def open_view(
    out: Path, engine: Engine, named: FilePath | None, batch: Batch
) -> Iterator[FolderView]:
    """A second run on the folder waits until the first has ended."""
    read_ledger(out)  # a damaged one is refused before the lock's file is made
    check_writable(out / _LOCK)
    with FileLock(out / _LOCK):
        ledger, out = read_ledger(out), Path(os.path.abspath(out))
        earlier = os.path.normpath(out / ledger.get("gallery", OWN_GALLERY))
        file = Path(os.path.abspath(named or earlier))
        is_own = file == out / OWN_GALLERY
        name = ledger.get("view") or ("own" if is_own else _name_for(ledger))
        if "view" in ledger and not file.exists():
            raise DataError(
                f"{out} shows the gallery {earlier}; give --gallery with where that is now"
            )
        with Gallery(file, engine) as gallery:
            work = gallery.workplace
            if "faces" in ledger:
                format_1.migrate(work, name, out, ledger["faces"], batch)
            with work.store.transaction(write=True) as sql:
                if not sql.execute("SELECT 1 FROM shown WHERE view = ?", [name]).fetchone():
                    if "view" in ledger and os.path.isfile(earlier) and not file.samefile(earlier):
                        raise DataError(
                            f"{out} shows the gallery {earlier}, and not {named}. `mien enroll "
                            f"{out} --gallery {named}` copies its names; then give another --out"
                        )
                    format_1.reserve_labels(sql, out)
            stored = OWN_GALLERY if is_own else os.fspath(file)
            if ledger != {"view": name, "gallery": stored}:
                write_ledger(out, name, stored)
            yield FolderView(out, gallery, name, file)


def _name_for(ledger: dict) -> str:
    """A folder of format 1 gets the same name again if its migration was interrupted."""
    return min(ledger["faces"]) if ledger.get("faces") else secrets.token_hex(8)


def _follow_rate(gallery: Gallery) -> None:
    """Another false-match rate sorts afresh all that the user has not decided."""
    with gallery.workplace.transaction(write=True) as sql:
        [(old,)] = sql.execute("SELECT fmr FROM gallery")
        if old != gallery.engine.fmr:
            sql.execute("UPDATE gallery SET fmr = ?", [gallery.engine.fmr])
            if old:
                sql.execute("UPDATE faces SET look = NULL, unsorted = 1")
