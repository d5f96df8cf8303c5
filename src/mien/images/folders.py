"""Finding the pictures among files and folders, and what else there might hold a face."""

import mimetypes
import os
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import translate
from functools import cache
from importlib.util import find_spec
from pathlib import PurePath

from mien.errors import PictureError
from mien.images.decoding import VIDEO_SUFFIXES, is_video, open_file, reader_for
from mien.images.formats.reader import box_start
from mien.names import name_key

VIEWABLE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif", ".jxl"),
    *(".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pnm"),
)
RAW_SUFFIXES = (
    *(".dng", ".nef", ".nrw", ".cr2", ".cr3", ".crw", ".arw", ".sr2", ".srf", ".raf", ".rw2"),
    *(".rwl", ".orf", ".pef", ".srw", ".mrw", ".x3f", ".3fr", ".iiq", ".erf", ".kdc", ".dcr"),
)
_OUR_FILES = ".npz", ".mien", ".db", ".db-journal", ".safetensors", ".onnx"
_INSIDE_APPLE_PHOTOS = "resources", "private", "scopes", "Thumbnails", "Previews"
# Recycle bins, snapshots and thumbnails: of Synology, QNAP, NetApp, Windows, macOS and Lightroom.
_SYSTEM = (
    *(".*", "@eaDir", "#recycle", "#snapshot", "@sharebin", "@sharesnap"),
    *("@Recycle", "@Recycle.bin", "@Recently-Snapshot", "@__thumb", "@Transcode", "~snapshot"),
    *("$RECYCLE.BIN", "RECYCLER", "System Volume Information", "Thumbs.db", "ehthumbs.db"),
    *("__MACOSX", "Network Trash Folder", "Temporary Items", "Backups.backupdb", "*.lrdata"),
    *(f"*.photoslibrary/{name}" for name in _INSIDE_APPLE_PHOTOS),
)
_SNIFFED = 1024  # bytes
_LIVE = 6  # seconds, at most, of the video that belongs to a photo


class LeftOut(StrEnum):
    """Why a file or folder gave no face."""

    NO_FACE = "no face"
    VIDEO = "video"
    NO_EXTRA = "video, without the extra 'video'"
    LIVE = "video of a Live Photo"
    PROXY = "camera's preview of a video"
    UNREAD = "unread format"
    PAGES = "further pages"
    TWIN = "RAW beside its JPEG"
    SYSTEM = "hidden or deleted"
    CROPS = "folder of mien's crops"
    EXCLUDED = "excluded"


@dataclass
class Findings:
    """What a search found, and the paths that it passed over although they may hold a face."""

    pictures: list[str] = field(default_factory=list)
    left_out: list[tuple[str, LeftOut]] = field(default_factory=list)


def find_pictures(
    paths: Iterable[str | os.PathLike[str]], exclude: Sequence[str] = (), videos: bool = False
) -> list[str]:
    return search(paths, exclude, videos).pictures


def search(
    paths: Iterable[str | os.PathLike[str]], exclude: Sequence[str] = (), videos: bool = False
) -> Findings:
    """The given files, and the pictures in the given folders, searched recursively in name order.

    A file that is named like a picture is kept even if it is none, and so is a folder that cannot
    be listed, so that the damage is reported when they are opened. `exclude` holds shell patterns,
    matched by their `name_key` against a name or the last parts of a path. `videos` takes those in
    the folders too, but for the ones that only repeat another file.
    """
    patterns, findings = tuple(exclude), Findings()
    everything: list[tuple[str, LeftOut | None]] = []
    for given in [os.fspath(path) for path in paths]:
        if os.path.isdir(given):
            everything += _walk(given, patterns, frozenset())
        else:
            everything.append((given, LeftOut.EXCLUDED if _matches(given, patterns) else None))
    for path, cause in _with_videos(everything) if videos else everything:
        if cause:
            findings.left_out.append((path, cause))
        else:
            findings.pictures.append(path)
    return findings


def _with_videos(
    found: list[tuple[str, LeftOut | None]],
) -> Iterator[tuple[str, LeftOut | None]]:
    @cache
    def stills() -> set[tuple[str, str]]:
        return {_shot(p) for p, cause in found if not cause and _named(p, VIEWABLE_SUFFIXES)}

    for path, cause in found:
        if cause == LeftOut.VIDEO or (not cause and _named(path, VIDEO_SUFFIXES)):
            if _shot(path) in stills() and _is_brief(path):
                cause = LeftOut.LIVE
            elif cause and _named(path, (".lrv",)):
                cause = LeftOut.PROXY
            elif cause:
                cause = None if find_spec("av") else LeftOut.NO_EXTRA
        yield path, cause


def _shot(path: str) -> tuple[str, str]:
    """iCloud adds "_HEVC" to the name of a Live Photo's video."""
    return os.path.dirname(path), _stem(path).removesuffix("_hevc")


def _is_brief(path: str) -> bool:
    """A camera's counter comes round, so a name alone does not tie a video to a photo. The length
    is read from the header: a decoder would take a hundred times as long, at every scan."""
    with suppress(OSError, struct.error), open(path, "rb") as file:
        header = box_start(file, (b"moov",), 40)[1]
        ticks, length = struct.unpack_from(">28xIQ" if header[8:9] == b"\1" else ">20xII", header)
        return header[4:8] == b"mvhd" and bool(0 < length <= _LIVE * ticks)
    return False


def is_hidden(path: str) -> bool:
    """Whether a file or folder belongs to the system rather than to the user."""
    return _matches(path, _SYSTEM)


def is_group_output(folder: str | os.PathLike[str]) -> bool:
    """Whether `mien group --out` wrote to a folder."""
    with suppress(OSError):
        if os.path.isfile(ledger := os.path.join(folder, "groups.json")):
            with open(ledger, "rb") as file:
                return b'"mien_groups"' in file.read(64)
    return False


def _walk(
    folder: str, patterns: tuple[str, ...], parents: frozenset[str]
) -> Iterator[tuple[str, LeftOut | None]]:
    """Each picture with None, and what else may hold a face with its cause."""
    real = os.path.realpath(folder)
    if real in parents:  # a link back up the tree
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder, None
        return
    unwanted = {entry.path: _unwanted(entry.path, patterns) for entry in entries}
    viewable = {
        _stem(path)
        for path, cause in unwanted.items()
        if not cause and _named(path, VIEWABLE_SUFFIXES)
    }
    for entry, (path, cause) in zip(entries, unwanted.items(), strict=True):
        is_folder = os.path.isdir(entry)
        if cause:
            is_media = _named(path, VIEWABLE_SUFFIXES + RAW_SUFFIXES + VIDEO_SUFFIXES)
            # macOS keeps a file's attributes in "._" and its name.
            if is_folder or (is_media and not entry.name.startswith("._")):
                yield path, cause
        elif is_folder and is_group_output(path):
            yield path, LeftOut.CROPS
        elif is_folder:
            yield from _walk(path, patterns, parents | {real})
        elif not os.path.isfile(entry):  # a pipe would block; a broken link is worth an error
            if _named(path, VIEWABLE_SUFFIXES + RAW_SUFFIXES) and not os.path.exists(path):
                yield path, None
        elif _named(path, RAW_SUFFIXES):
            yield path, LeftOut.TWIN if _stem(path) in viewable else None
        elif _named(path, VIEWABLE_SUFFIXES):
            yield path, None
        else:
            yield from _by_content(path)


def _unwanted(path: str, patterns: tuple[str, ...]) -> LeftOut | None:
    if is_hidden(path):
        return LeftOut.SYSTEM
    return LeftOut.EXCLUDED if _matches(path, patterns) else None


def _by_content(path: str) -> Iterator[tuple[str, LeftOut | None]]:
    """Nothing for text, sound and mien's own files."""
    start, kind = b"\0", mimetypes.guess_type(path)[0] or ""
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(_SNIFFED)
    is_text = b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff"))
    if _named(path, VIDEO_SUFFIXES):
        yield path, LeftOut.VIDEO
    elif reader_for(start[:16]) and _opens(path):
        yield path, None
    elif kind.startswith("audio/") or _named(path, _OUR_FILES):
        return
    elif start[4:8] == b"ftyp" or (not is_text and (kind.startswith("video/") or is_video(start))):
        yield path, LeftOut.VIDEO
    elif not is_text or kind.startswith(("image/", "application/pdf", "application/postscript")):
        yield path, LeftOut.UNREAD


def _opens(path: str) -> bool:
    """Some formats' marks are so short that a text may begin with one."""
    with suppress(PictureError), open_file(path):
        return True
    return False


def _named(path: str, suffixes: tuple[str, ...]) -> bool:
    return path.lower().endswith(suffixes)


def _stem(path: str) -> str:
    """What a camera's files of one shot share. A Pixel phone adds ".RAW-01.COVER" and the like."""
    return re.sub(r"\.raw-\d\d\..*", "", os.path.splitext(os.path.basename(path))[0].casefold())


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    parts = path.replace(os.sep, "/").split("/") if patterns else []
    return any(
        wanted.match(name_key("/".join(parts[-depth:]))) for depth, wanted in _compiled(patterns)
    )


@cache
def _compiled(patterns: tuple[str, ...]) -> list[tuple[int, re.Pattern[str]]]:
    """One expression for all the patterns that have as many parts."""
    by_depth = defaultdict(list)
    for pattern in patterns:
        key = name_key(PurePath(pattern).as_posix())
        by_depth[key.count("/") + 1].append(translate(key))
    return [(depth, re.compile("|".join(some))) for depth, some in by_depth.items()]
