"""Writing a video anew, with other pictures and its own sound."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from heapq import merge
from operator import itemgetter
from typing import Any, BinaryIO

import av
from PIL import Image

from mien.images.decoding import File
from mien.images.video import Video, open_video

_TICK = Fraction(1, 90_000)
# The codecs whose sound an MP4 file can hold as it is.
_SOUNDS = "aac", "mp2", "mp3", "flac", "ac3", "eac3", "opus", "alac"


def write_copy(
    source: File, frames: Iterable[tuple[Image.Image, float]], target: BinaryIO, comment: str
) -> bool:
    """As H.264 in MP4, at the first frame's size. Of the metadata, only `comment` is written.
    Returns whether a sound had to be left out."""
    with open_video(source) as old, av.open(target, "w", "mp4") as new:
        new.metadata["comment"] = comment
        options = {"crf": "21", "preset": "veryfast"}
        video = new.add_stream("libx264", old.stream.guessed_rate, options, time_base=_TICK)
        sound = next((s for s in old.container.streams.audio if _fits(s)), None)
        copied = sound and new.add_stream_from_template(sound)
        sounds = _packets(old, sound, copied) if sound else iter(())
        for _, packet in merge(_encoded(frames, video), sounds, key=itemgetter(0)):
            new.mux(packet)
        return bool(old.container.streams.audio) and not sound


def _fits(sound: Any) -> bool:
    return bool(sound.cctx and sound.cctx.codec.canonical_name in _SOUNDS)


def _encoded(frames: Iterable[tuple[Image.Image, float]], stream: Any) -> Iterator[tuple]:
    time = 0.0
    for number, (image, time) in enumerate(frames):
        if not number:
            stream.cctx.width, stream.cctx.height = (side + side % 2 for side in image.size)
        frame = av.VideoFrame.from_image(image)
        frame.pts, frame.time_base = round(time / _TICK), _TICK
        yield from ((time, packet) for packet in stream.encode(frame))
    yield from ((time, packet) for packet in stream.encode())


def _packets(old: Video, sound: Any, copied: Any) -> Iterator[tuple]:
    """Up to any damage."""
    start, last = round(old.start / sound.time_base), -math.inf
    with suppress(av.FFmpegError):
        for packet in old.container.demux(sound):
            if packet.dts is not None and packet.dts > last:
                last = packet.dts
                packet.stream, packet.dts, packet.pts = copied, last - start, last - start
                yield float(packet.dts * sound.time_base), packet
