"""Which XMP files belong to a photo: `a.jpg.xmp`, as most programs name it, and Adobe's `a.xmp`."""

import os
from collections import Counter
from functools import lru_cache
from pathlib import Path

from mien.images.decoding import FilePath
from mien.images.folders import RAW_SUFFIXES, VIEWABLE_SUFFIXES


def existing_sidecars(path: FilePath) -> list[Path]:
    """`a.xmp` counts only if no other photo can be its owner."""
    name = os.fspath(path)
    own, shared = _beside(name), _beside(os.path.splitext(name)[0])
    if not (own or shared):
        return []
    is_ours = shared and shared != own and _owns_stem(Path(name))
    return list(filter(None, (own, shared if is_ours else None)))


def sidecar_paths(path: FilePath, adobe: bool = False) -> list[Path]:
    """Those that exist, or else the one to make. A RAW file gets Adobe's name, which is the only
    one that Lightroom reads; with `adobe`, so does any photo that can own it."""
    photo, found = Path(path), existing_sidecars(path)
    wants_adobes = (adobe or photo.suffix.lower() in RAW_SUFFIXES) and _owns_stem(photo)
    if wants_adobes and not any(one.stem == photo.stem for one in found):
        found.append(photo.with_suffix(".xmp"))
    return found or [photo.with_name(f"{photo.name}.xmp")]


def _beside(stem: str) -> Path | None:
    for name in (f"{stem}.xmp", f"{stem}.XMP"):
        if os.access(name, os.F_OK) and os.path.isfile(name):  # the first is quicker to say no
            return Path(name)
    return None


def _owns_stem(photo: Path) -> bool:
    """A RAW file and its JPEG are one photo, and a Live Photo's video is no rival either."""
    folder = photo.parent.absolute()
    counts = _stems(folder, folder.stat().st_mtime_ns)
    return max(counts[photo.stem, True], counts[photo.stem, False]) <= 1


@lru_cache(maxsize=4)
def _stems(folder: Path, changed: int) -> Counter[tuple[str, bool]]:
    """The pictures by stem, RAW ones apart. Kept until the folder has `changed`."""
    parts = ((stem, end.lower()) for stem, end in map(os.path.splitext, os.listdir(folder)))
    return Counter(
        (stem, end in RAW_SUFFIXES)
        for stem, end in parts
        if end in RAW_SUFFIXES + VIEWABLE_SUFFIXES
    )
