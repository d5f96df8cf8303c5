"""A video file's frames as upright pictures, with their times. PyAV does the decoding."""

import datetime
import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from mien.errors import PictureError, needing
from mien.images.decoding import File, open_stream
from mien.images.formats.reader import MAX_PIXELS, Reader, check_size, decoding_errors
from mien.images.orientation import TURNS, Turn
from mien.images.picture import Picture

DAMAGED = "the video is cut off or damaged"
_PARTLY = f"{DAMAGED}; it was read up to"
# Formats that hold their own frames. A playlist names other files and addresses, and no protocol
# is left to open one with.
_CONTAINED = {
    "format_whitelist": "mov,matroska,avi,asf,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
}
_SLACK = 0.5  # seconds by which a whole file may end before its header says
_FLUID = 23  # frames a second, from which some can be spared
_DATES = "com.apple.quicktime.creationdate", "creation_time"


class TimedFrame(NamedTuple):
    """A picture that is shown from `time` on, in seconds from the video's start."""

    picture: Picture
    time: float


class Video:
    """An open file, from `open_video`. `container` and `stream` are PyAV's."""

    def __init__(self, container: Any, threads: int) -> None:
        from av.stream import Disposition
        from av.video.reformatter import VideoReformatter

        moving = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not moving:
            raise PictureError("the file has no picture, only sound or data")
        self.container, self.stream = container, moving[0]
        if not (decoder := self.stream.cctx):
            raise PictureError("the video's codec is not one that mien can decode")
        check_size(decoder.width or 1, decoder.height or 1)
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self._converters = {"L": VideoReformatter(), "RGB": VideoReformatter()}
        self.start = (container.start_time or 0) / 1e6
        self.duration = (container.duration or 0) / 1e6
        self._rate = float(self.stream.average_rate or self.stream.guessed_rate or 25)
        self.reached = 0.0  # the time until which the frames so far are shown
        self.content = hashlib.sha256()  # of the frames so far, which tagging leaves alone
        self._demuxed, self._is_damaged = 0.0, False

    @property
    def taken(self) -> str | None:
        """An iPhone's local time; else the header's, which is UTC, in this computer's zone."""
        local, universal = (self.container.metadata.get(key) for key in _DATES)
        with suppress(ValueError, TypeError, OSError, OverflowError):
            moment = datetime.datetime.fromisoformat(local or universal)
            if moment.year > 1970:  # a camera without a clock writes an epoch's start
                return (moment if local else moment.astimezone()).isoformat()
        return None

    def frames(self, spacing: float = 0) -> Iterator[TimedFrame]:
        """Those that are at least `spacing` seconds apart. A damaged file gives what it has, and
        then raises."""
        if spacing and self._rate >= _FLUID:
            self.stream.cctx.skip_frame = "NONREF"
        given = -math.inf
        for frame, time in self._timed():
            if time - given >= spacing:
                given = time
                yield TimedFrame(self._picture(frame), time)
        if given == -math.inf:
            raise PictureError(DAMAGED)
        if self._is_damaged or self._ends_early():
            raise PictureError(f"{_PARTLY} {given:.1f} s")

    def picture_at(self, time: float) -> Picture:
        """The frame that is shown then."""
        target, lead = self.start + time, 0.0
        while True:  # without an index, a seek may land after its target
            self.container.seek(int((target - lead) / self.stream.time_base), stream=self.stream)
            shown = None
            for frame, start in self._timed():
                if start > time + 1e-3 and (shown or lead > time):
                    return self._picture(shown or frame)
                if start > time + 1e-3:
                    break
                shown = frame
            if shown:
                return self._picture(shown)
            if lead > time:
                raise PictureError(DAMAGED)
            lead = 4 * lead + 1

    def _timed(self) -> Iterator[tuple[Any, float]]:
        """Frames that have no time, or one that runs backwards, follow the one before."""
        time, until = -math.inf, 0.0
        for frame in self._decoded():
            stamped = -math.inf if frame.time is None else max(frame.time - self.start, 0)
            time = stamped if stamped > time else until
            until = time + (float(frame.duration * self.stream.time_base) or 1 / self._rate)
            self.reached = max(self.reached, until)
            yield frame, time

    def _decoded(self) -> Iterator[Any]:
        """A recording may begin within a sequence, so errors count from its first frame."""
        from av import FFmpegError

        has_begun = False
        for packet in self._packets():
            try:
                for frame in self.stream.decode(packet):
                    has_begun = True
                    yield frame
            except FFmpegError:
                self._is_damaged |= has_begun

    def _packets(self) -> Iterator[Any]:
        """The picture's, and then None, which asks for the frames that the decoder holds back."""
        from av import FFmpegError

        try:
            for packet in self.container.demux():
                if packet.pts is not None:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._demuxed = max(self._demuxed, end)
                if packet.stream_index == self.stream.index and packet.size:
                    self._is_damaged |= packet.is_corrupt
                    self.content.update(packet)
                    yield packet
        except FFmpegError:
            self._is_damaged = True
        yield None

    def _ends_early(self) -> bool:
        index = self.stream.index_entries
        if len(index) and index[-1].pos + index[-1].size > self.container.size:
            return True
        if self.container.format.name == "avi":  # whose index is at the end, and whose times count
            return bool(self._demuxed < self.stream.frames * self.stream.time_base - _SLACK)
        return "matroska" in self.container.format.name and self._demuxed < self.duration - _SLACK

    def _picture(self, frame: Any) -> Picture:
        stretch = float(self.stream.sample_aspect_ratio or 1)
        return Picture(_FrameReader(frame, stretch, self._converters))


class _FrameReader(Reader):
    """Converts to colour only if that is asked for. Oblong pixels are stretched to squares."""

    def __init__(self, frame: Any, stretch: float, converters: dict[str, Any]) -> None:
        self._frame, self._converters = frame, converters
        self.size = round(frame.width * stretch), frame.height

    @property
    def orientation(self) -> int:
        """The display matrix takes (x, y) to (ax + cy, bx + dy)."""
        if (matrix := self._frame.side_data.get("DISPLAYMATRIX")) is None:
            return 1
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        turn = Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)
        return next(number for number, known in TURNS.items() if known == turn)

    def decode(self, mode: str, reduction: int) -> tuple[Image.Image, int]:
        # Grey is the luma as it is: said to be of one colour space, it makes no detour by RGB.
        luma = {"format": "gray", "src_colorspace": "ITU601", "dst_colorspace": "ITU601"}
        wanted = luma if mode == "L" else {"format": "rgb24"}
        frame = self._converters[mode].reformat(self._frame, *self.size, threads=1, **wanted)
        return Image.fromarray(frame.to_ndarray()), 1


@contextmanager
def open_video(file: File, threads: int = 0) -> Iterator[Video]:
    """Nothing but this file is read. `threads` decode it; 0 stands for one on each core."""
    with open_stream(file) as stream:
        with decoding_errors(f"{DAMAGED}, or is no video"):
            with needing("video"):
                import av
            container = av.open(stream, "r", container_options=_CONTAINED)
        with container:
            yield Video(container, threads)


def picture_at(file: File, time: float) -> Picture:
    with open_video(file) as video, decoding_errors(DAMAGED):
        return video.picture_at(time)


def is_cut_off(error: str) -> bool:
    """Whether an error is that of a video of which a part was read."""
    return error.startswith(_PARTLY)
