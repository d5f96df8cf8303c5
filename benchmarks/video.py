"""Time `Tracker` beside a loop of OpenCV's YuNet and MobileFaceNet, and time video files.

pip install opencv-python-headless
python benchmarks/video.py DATA FOLDER_OF_ONNX_FILES [VIDEO...]

The clip is 720p at 30 frames a second: three of IMM's people wander and turn their heads before a
backdrop that pans. Each VIDEO is timed as well.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer
from clips import photos_of, write_video
from peers import OpenCV
from PIL import Image
from skimage import data as samples
from threadpoolctl import threadpool_limits

import mien
from mien.cli.output import say_table
from mien.images import Picture
from mien.images.boxes import box_frame
from mien.images.video import open_video

RATE = 30


def scene(people: list[list[str]], seconds: int) -> Iterator[np.ndarray]:
    backdrop = Image.fromarray(samples.coffee()).resize((1600, 1000))
    pictures = [[Picture(path) for path in paths[:4]] for paths in people]
    places = [[box_frame(mien.detect(one)[0].box) for one in some] for some in pictures]
    for frame in range(seconds * RATE):
        left = round(150 + 150 * np.sin(frame / 90))
        image = backdrop.crop((left, 100, left + 1280, 820))
        for n in range(len(people)):
            pose, age = divmod(frame + 15 * n, 45)
            turn = np.exp(0.1j * np.sin(frame / 13 + n)) / (110 + 25 * n)
            old, new = (
                Image.fromarray(
                    pictures[n][k].warped(places[n][k][0], places[n][k][1] * turn, 260, 300)
                )
                for k in ((pose - 1) % 4, pose % 4)
            )
            x, y = 80 + 420 * n + 60 * np.sin(frame / 25 + n), 210 + 90 * np.sin(frame / 35 + 2 * n)
            image.paste(Image.blend(old, new, min(age / 8, 1)), (round(x), round(y)))
        yield np.asarray(image)


def per_frame(path: Path, work: Callable[[np.ndarray, float], int]) -> list[float]:
    """Milliseconds, without the decoding, and faces."""
    spent, faces = [], []
    with open_video(path, 1) as video:
        for picture, moment in video.frames():
            pixels, start = picture.colour().pixels[..., ::-1].copy(), time.perf_counter()
            faces.append(work(pixels, moment))
            spent.append(time.perf_counter() - start)
    return [1e3 * np.mean(spent), np.mean(faces)]


def as_command(path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    command, peak = [sys.executable, "-m", "mien", "detect", path, "--json"], 0
    start, process = time.perf_counter(), psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    return time.perf_counter() - start, peak / 1e6


def file_row(path: Path) -> list[str]:
    with open_video(path) as video:
        length = video.duration
    start, tracks = time.perf_counter(), mien.detect(path)
    inside, (whole, peak) = time.perf_counter() - start, as_command(path)
    speeds = (f"{length / spent:.1f}×" for spent in (inside, whole))
    return [path.name, f"{length:.0f}", str(len(tracks)), *speeds, f"{peak:.0f}"]


def main(
    data: Path, onnx: Path, videos: Annotated[list[Path] | None, typer.Argument()] = None
) -> None:
    people, peer = list(photos_of(data / "imm", False).values())[:3], OpenCV(onnx)
    with TemporaryDirectory() as folder, mien.Gallery(":memory:") as gallery:
        clips = {seconds: Path(folder, f"three-{seconds}.mp4") for seconds in (12, 120)}
        for seconds, path in clips.items():
            write_video(path, scene(people, seconds), RATE)
        for number, paths in enumerate(people):
            gallery.enroll(f"Person {number}", paths[4])
        tracker, rows = mien.Tracker(gallery), []

        def named(pixels: np.ndarray, moment: float) -> int:
            return sum(bool(face.name) for face in tracker.update(pixels, moment, bgr=True))

        with threadpool_limits(1):
            per_frame(clips[12], named)  # loads the kernels
            ours = per_frame(clips[12], named)
            theirs = per_frame(clips[12], lambda pixels, _: len(peer.described(pixels, True)))
        for name, (spent, faces) in (("Tracker (named)", ours), ("OpenCV (found)", theirs)):
            rows.append([name, f"{spent:.1f}", f"{faces:.2f}", f"{theirs[0] / spent:.1f}×"])
        say_table(["one core", "ms a frame", "faces a frame", "speed"], rows)
        header = "seconds", "tracks", "real time: Python", "command", "its MB"
        say_table(["", *header], map(file_row, [*clips.values(), *(videos or ())]))


if __name__ == "__main__":
    typer.run(main)
