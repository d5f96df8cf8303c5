"""What is read from a photo's file. This is the slow part of a scan, and needs no gallery."""

import datetime
import hashlib
import os
import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

from mien.errors import MienError, PictureError
from mien.gallery.records import KeptFace
from mien.images import Picture
from mien.images.boxes import Span, same_face
from mien.images.crops import crop_face
from mien.images.decoding import is_video, open_file
from mien.images.fingerprint import thumb_of
from mien.images.orientation import sidecar_orientation
from mien.images.sidecars import existing_sidecars
from mien.images.video import open_video
from mien.pipeline.engine import Engine
from mien.pipeline.face import Face
from mien.pipeline.tracking.clips import Watched, watch
from mien.storage.regions import Region
from mien.storage.xmp import Tags, read_tags

# A file changed this recently can change again with the same time stamp: FAT's tick is 2 s.
_SETTLED_NS = 3 * 10**9


class Searched(IntEnum):
    """Which of a photo's faces a gallery holds."""

    NO = 0  # those that were enrolled
    WHOLE = 1
    CROPPED = 2  # the one that the picture was said to be

    @classmethod
    def by_scan(cls, cropped: bool) -> Searched:
        return cls.CROPPED if cropped else cls.WHOLE


@dataclass(frozen=True)
class Sight:
    """A picture as it was seen once. `digest` is of its grey pixels, which tagging leaves alone."""

    digest: bytes | None
    faces: tuple[KeptFace, ...]
    size: tuple[int, int] | tuple[None, None] = None, None
    thumb: bytes | None = None
    searched: Searched = Searched.NO
    is_video: bool = False
    error: str | None = None  # why only the start of a video was seen

    @classmethod
    def of_video(cls, video: Watched, searched: Searched) -> Sight:
        spans = [track.span for track in video.tracks]
        kept = tuple(
            KeptFace(track.template, track.problem, track.box, *crop, track.span, scene)
            for track, crop, scene in zip(video.tracks, video.crops, _scenes(spans), strict=True)
        )
        return cls(video.digest, kept, video.size, None, searched, True, video.error)

    @classmethod
    def of(cls, picture: Picture, faces: Sequence[Face], searched: Searched) -> Sight:
        crops = [crop_face(picture, face.box, face.turn) for face in faces]
        kept = tuple(
            KeptFace(face.template, face.problem, face.box, *crop)
            for face, crop in zip(faces, crops, strict=True)
        )
        return cls(pixel_digest(picture), kept, picture.size, thumb_of(picture), searched)


@dataclass(frozen=True)
class FileFacts:
    """What a file tells apart from its pixels. `path` is absolute."""

    path: bytes
    digest: bytes | None = None
    stamp: str | None = None
    taken: str | None = None
    regions: tuple[Region, ...] = ()

    @property
    def tags(self) -> int:
        """Changes with the regions that other programs wrote."""
        theirs = {(one.name, one.box) for one in self.regions if not one.is_ours}
        return zlib.crc32(ascii(sorted(theirs)).encode())


def stored_path(path: str) -> bytes:
    return os.fsencode(os.path.abspath(path))


def pixel_digest(picture: Picture) -> bytes:
    return hashlib.sha256(picture.plain().pixels.data).digest()


def stamp_of(path: str) -> str | None:
    """Its size, and what changes when it or a sidecar does. None if the times cannot tell yet."""
    with suppress(OSError, ValueError):
        found = [os.stat(path), *map(os.stat, existing_sidecars(path))]
        times = [moment for one in found for moment in (one.st_mtime_ns, one.st_ctime_ns)]
        now = time.time_ns()
        is_settled = all(abs(now - moment) > _SETTLED_NS for moment in times)
        return f"{found[0].st_size} {hash(tuple(times)):x}" if is_settled else f"{found[0].st_size}"
    return None


def is_unchanged(stored: str | None, now: str | None) -> bool:
    """Of two stamps. A size alone, without the hash of the times, proves nothing."""
    return stored == now and " " in (now or "")


def file_digest(path: str) -> bytes:
    """A sidecar that turns the photo makes another picture of it."""
    try:
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise PictureError(f"cannot be read: {error.strerror}") from None
    turn = sidecar_orientation(path)
    return digest if turn == 1 else digest + bytes([turn])


def facts_of(path: str, stamp: str | None, picture: Picture | None = None) -> FileFacts:
    """`stamp` is from before the `picture` was read, so a change meanwhile shows next time."""
    if picture:
        taken, has_xmp = picture.taken, picture.has_xmp
    elif is_video(path):
        with open_video(path, 1) as video:
            return FileFacts(stored_path(path), file_digest(path), stamp, _date(video.taken))
    else:
        with open_file(path) as reader:
            taken, has_xmp = reader.taken, bool(reader.packets())
    has_sidecar = bool(existing_sidecars(path))
    tags = read_tags(path) if has_xmp or has_sidecar else Tags()
    # A sidecar is where a date gets corrected.
    dates = filter(None, map(_date, (tags.taken, taken) if has_sidecar else (taken, tags.taken)))
    return FileFacts(stored_path(path), file_digest(path), stamp, next(dates, None), tags.regions)


def analysed(path: str, engine: Engine, cropped: bool, threads: int) -> tuple[Sight, FileFacts]:
    """Every face that is found, and those that the XMP names where none was."""
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise PictureError("a pipe or a device cannot be found again; give a file")
    stamp = stamp_of(path)
    if is_video(path):
        sight = Sight.of_video(watch(engine.model, path, threads, crops=True), Searched.WHOLE)
        # A file without a stamp is read again, and so its damage is reported again.
        return sight, facts_of(path, None if sight.error else stamp)
    picture = Picture(path, lazy=True)
    facts, faces = facts_of(path, stamp, picture), engine.detect(picture, cropped=cropped)
    for region in facts.regions:
        if not region.is_guess and not any(same_face(region.box, face.box) for face in faces):
            with suppress(MienError):  # too small to hold a face
                (face,) = engine.detect(picture, boxes=[region.box])
                is_there = same_face(region.box, face.box)
                faces.append(face if is_there else replace(face, box=region.box))
    return Sight.of(picture, faces, Searched.by_scan(cropped)), facts


def _scenes(spans: Sequence[Span]) -> Iterator[int]:
    """For tracks in the order of time, a number that those share which are all seen together."""
    number, together = 0, list[Span]()
    for span in spans:
        if not all(map(span.is_with, together)):
            number, together = number + 1, []
        together.append(span)
        yield number


def _date(text: object) -> str | None:
    """From EXIF's form or XMP's, which may stop after the year. The time zone is left out."""
    with suppress(ValueError):
        local = re.match(r"\s*(\d{4}(?:[-:T /]\d\d){0,5})", text if isinstance(text, str) else "")
        parts = [int(part) for part in re.findall(r"\d+", local[1] if local else "0")]
        return datetime.datetime(*[*parts, 1, 1][: max(len(parts), 3)]).isoformat()  # type: ignore[arg-type]
    return None
