"""A video file's tracks: one for each appearance of a face."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from mien.errors import PictureError
from mien.images.boxes import Box
from mien.images.crops import crop_face
from mien.images.decoding import File
from mien.images.fingerprint import thumb_of
from mien.images.video import TimedFrame, open_video
from mien.matching.calibration import Calibration
from mien.matching.pooling import TemplatePool
from mien.matching.verdict import judge
from mien.pipeline.face import Track
from mien.pipeline.model import Model
from mien.pipeline.tracking.follower import Follower
from mien.pipeline.tracking.trail import Trail

MOVING = "a video's faces move, so it takes neither boxes nor cropped"

_SPACING = 0.06  # seconds between the frames that are followed: every other one of 30 a second
_SURELY = 1e-4  # the share of strangers whose tracks may pass for one person's
_AHEAD = 6  # frames
_SEAM = 1.0  # seconds between two tracks that may be one, if nobody else has begun there
_GLIMPSE = 0.4  # seconds that a face must last if it can never be judged; less is mostly no face


class Watched(NamedTuple):
    """A video's tracks by their start, and the `error` that ended it early, if any.

    Attributes
    ----------
    digest : of the pictures as they are shown
    crops : for each track, as `crop_face` gives it, if they were asked for
    routes : for each track rows of a time and a box, likewise
    """

    tracks: list[Track]
    size: tuple[int, int]
    digest: bytes
    taken: str | None
    error: str | None
    crops: list[tuple[bytes, Box]]
    routes: list[list[tuple[float, ...]]]


class _Ended(NamedTuple):
    """What is kept of a trail that has ended."""

    track: Track
    crop: Any  # as `crop_face` gives it; None if no crops were asked for
    route: list[tuple[float, ...]]


def watch(
    model: Model, file: File, threads: int = 0, crops: bool = False, routes: bool = False
) -> Watched:
    """Raises a `PictureError` only if no frame can be read."""
    log, error = _Log(model, crops, routes), None
    with open_video(file, threads) as video, ThreadPoolExecutor(1) as reader:
        frames = video.frames(_SPACING)
        try:
            for frame in frames if threads == 1 else _read_ahead(frames, reader):
                log.add(frame)
        except PictureError as failure:
            if not log.size:
                raise
            error = str(failure)
        log.close(video.reached)
        ended = _joined(log.ended, model.calibration)
        tracks = [one.track for one in ended]
        cut_out, steps = [one.crop for one in ended], [one.route for one in ended]
        digest = hashlib.sha256(video.content.digest() + log.opening).digest()
        return Watched(tracks, log.size or (0, 0), digest, video.taken, error, cut_out, steps)


def _read_ahead(frames: Iterator[TimedFrame], reader: ThreadPoolExecutor) -> Iterator[TimedFrame]:
    """The next frames are decoded while one is searched."""
    coming = deque(reader.submit(next, frames, None) for _ in range(_AHEAD))
    while frame := coming.popleft().result():
        coming.append(reader.submit(next, frames, None))
        yield frame


def _joined(ended: list[_Ended], calibration: Calibration) -> list[_Ended]:
    """In the order of time. One frame may fail to prove a face after a break, where all of its two
    tracks do."""
    done, recent = list[_Ended](), list[int]()
    for entry in sorted(ended, key=lambda one: (one.track.start, -one.track.box[2])):
        new = entry.track
        recent = [n for n in recent if done[n].track.end >= new.start - _SEAM]
        for n in recent:
            old = done[n].track
            others = (done[other].track for other in recent if other != n)
            is_next = old.end <= new.start + _SPACING and not any(
                old.end - _SPACING < other.start < new.start and not other.problem
                for other in others
            )
            if is_next and judge(old.template, new.template, calibration, _SURELY):
                pool = TemplatePool(old.template, 0, calibration)
                pool.add(new.template, 0)
                best, crop, _ = max(done[n], entry, key=lambda one: one.track.quality)
                whole = replace(best, template=pool.template, start=old.start, end=new.end)
                done[n] = _Ended(whole, crop, done[n].route + entry.route)
                break
        else:
            recent.append(len(done))
            done.append(entry)
    return done


class _Log:
    """What is kept while the frames go by: an entry for each trail that has ended."""

    def __init__(self, model: Model, crops: bool, routes: bool) -> None:
        self._model, self._crops, self._routes = model, crops, routes
        self._follower = Follower(model, count(1))
        self.size: tuple[int, int] | None = None
        self.opening = b""  # the first frame in small, which tells how the video is turned
        self.ended: list[_Ended] = []
        self._time = 0.0
        self._ends: dict[Trail, tuple[float, float]] = {}  # its last frame's time, and the next's
        self._steps = defaultdict[Trail, list[tuple[float, ...]]](list)

    def add(self, frame: TimedFrame) -> None:
        picture, time = frame
        if self.size not in (None, picture.size):
            self.close(time)
            self._follower = Follower(self._model, count(1))
        self.opening = self.opening or thumb_of(picture)
        self._extend(time)
        self.size, self._time = picture.size, time
        self._enter(self._follower.update(picture, time))
        for trail in self._follower.shown if self._routes else ():
            self._steps[trail].append((time, *trail.box(picture)))

    def close(self, time: float) -> None:
        self._extend(max(time, self._time))
        self._enter(self._follower.trails)

    def _extend(self, time: float) -> None:
        """A face is there until the next frame is shown."""
        self._ends = {
            trail: (trail.end, time) if trail.end == self._time else self._ends[trail]
            for trail in self._follower.trails
        }

    def _enter(self, trails: list[Trail]) -> None:
        for trail in trails:
            steps, is_brief = self._steps.pop(trail, []), trail.end - trail.start < _GLIMPSE
            if trail.best and (trail.pool or not is_brief or trail.sights > 2 or not self._time):
                face, picture, moment = trail.best
                last, until = self._ends[trail]
                end = until if trail.end == last else trail.end + _SPACING
                span = (round(at, 3) for at in (trail.start, end, min(moment, trail.end)))
                pooled = replace(face, template=trail.pool.template) if trail.pool else face
                crop = crop_face(picture, face.box, face.turn) if self._crops else None
                self.ended.append(_Ended(Track(*vars(pooled).values(), *span), crop, steps))


def by_person(tracks: Sequence[Track], calibration: Calibration) -> list[list[int]]:
    """The tracks' places in lists of one person each, by `presence` within and between them."""
    groups: list[list[int]] = []
    for index, track in sorted(enumerate(tracks), key=lambda pair: pair[1].presence, reverse=True):
        for group in groups:
            is_free = not any(track.span.is_with(tracks[other].span) for other in group)
            if is_free and judge(track.template, tracks[group[0]].template, calibration, _SURELY):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups
