"""How well faces are followed and named in clips that are made from MUCT's and IMM's photos.

python benchmarks/clips.py DATA [--development]

Each person's first usable photo is enrolled. Up to five others make one appearance, in which the
camera drifts, rolls and zooms, and one stretch is blurred. Hard cuts lead from person to person,
whose faces are in the same place. The head turns by a short dissolve, or by a jump.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import typer
from PIL import Image, ImageFilter

import mien
from mien.cli.output import say_table
from mien.datasets.people import read_people
from mien.images import Picture
from mien.images.boxes import box_frame
from mien.images.video import open_video

RATE, HELD, DISSOLVE = 25, 15, 4  # frames: a second, of a photo, and from one to the next
WIDTH, HEIGHT = 480, 360


def write_video(path: Path, frames: Iterable[np.ndarray], rate: int = RATE) -> None:
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate, options={"crf": "23", "preset": "veryfast"})
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = number, Fraction(1, rate)
            if not number:
                stream.cctx.width, stream.cctx.height = frame.width, frame.height
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def appearance(photos: list[str], jumps: bool, rng: np.random.Generator) -> Iterator[np.ndarray]:
    pictures = [Picture(path) for path in photos]
    places = [box_frame(mien.detect(picture)[0].box) for picture in pictures]
    phases, blurred = rng.uniform(0, 6, 3), rng.integers(HELD, HELD * len(photos) - 8)
    side = rng.uniform(70, 130)

    def shot(index: int, frame: int) -> np.ndarray:
        roll, zoom, drift = np.sin(phases + frame / np.array([11, 17, 7]))
        centre, size = places[index]
        right = size / side * np.exp(0.1 * zoom + 0.12j * roll)
        offset = 0.15 * size * drift * np.sin(np.pi * frame / (HELD * len(photos)))
        return pictures[index].warped(centre + offset, right, WIDTH, HEIGHT).astype(np.float32)

    for frame in range(HELD * len(photos)):
        index, age = divmod(frame, HELD)
        pixels = shot(index, frame)
        if index and age < DISSOLVE and not jumps:
            pixels += (1 - (age + 1) / (DISSOLVE + 1)) * (shot(index - 1, frame) - pixels)
        image = Image.fromarray(pixels.astype(np.uint8))
        if blurred <= frame < blurred + 6:
            image = image.filter(ImageFilter.GaussianBlur(side / 25))
        noise = 2 * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        yield (np.asarray(image) + noise).clip(0, 255).astype(np.uint8)


def photos_of(folder: Path, development: bool) -> dict[str, list[str]]:
    """For each person, with the one to enrol first."""
    database, people = read_people(folder), defaultdict(list)
    for photo in (database.unreserved() if development else database.reserved()).photos:
        people[photo.person].append(photo.path)
    for paths in people.values():
        usable = (n for n, path in enumerate(paths) if not mien.detect(path)[0].problem)
        paths.insert(0, paths.pop(next(usable)))
    return people


def make_clip(path: Path, people: dict[str, list[str]], jumps: bool, seed: int) -> list[str]:
    """Returns who is in each frame."""
    rng, cast = np.random.default_rng(seed), []

    def frames() -> Iterator[np.ndarray]:
        for person in rng.permutation(list(people)).tolist():
            for pixels in appearance(rng.permutation(people[person][1:])[:5].tolist(), jumps, rng):
                cast.append(person)
                yield pixels

    write_video(path, frames())
    return cast


def from_file(path: Path, cast: list[str], gallery: mien.Gallery) -> Iterator[tuple]:
    """For each frame of each track: the person, the track and its name."""
    tracks = mien.detect(path)
    for track, answer in zip(tracks, gallery.identify(tracks), strict=True):
        # Not all frames are looked at, so an end may be one late.
        for person in cast[round(track.start * RATE) : round(track.end * RATE) - 3]:
            yield person, track, answer.name


def from_frames(path: Path, cast: list[str], gallery: mien.Gallery) -> Iterator[tuple]:
    tracker = mien.Tracker(gallery)
    with open_video(path) as video:
        for person, frame in zip(cast, video.frames(), strict=True):
            yield from ((person, face.id, face.name) for face in tracker.update(*frame))


def tally(seen: Iterable[tuple], cast: list[str], members: list[str]) -> Counter[str]:
    tracks, names = defaultdict(set), defaultdict(list)
    for person, track, name in seen:
        tracks[person].add(track)
        names[person].append(name)
    counts = Counter[str]()
    for person in set(cast):
        kind, given = "members" if person in members else "strangers", names[person]
        counts.update({kind: 1, "appearances": 1, "tracks": len(tracks[person])})
        counts[f"{kind} wrong"] += bool(set(given) - {None, person})
        if person in given:
            since = given[given.index(person) :]
            counts.update({"named": 1, "frames": len(since), "steady": since.count(person)})
    return counts


def main(data: Path, development: bool = False, rounds: int = 10) -> None:
    totals = defaultdict(Counter[str])
    for name, jumps, seed in product(("muct", "imm"), (False, True), range(rounds)):
        people = photos_of(data / name, development)
        half = np.random.default_rng(seed // 2).permutation(list(people)).tolist()[seed % 2 :: 2]
        with TemporaryDirectory() as folder, mien.Gallery(":memory:") as gallery:
            cast = make_clip(path := Path(folder, "clip.mp4"), people, jumps, seed)
            for person in half:
                gallery.enroll(person, people[person][0])
            for way, read in (("file", from_file), ("Tracker", from_frames)):
                row = way, "jumps" if jumps else "dissolves"
                totals[row] += tally(read(path, cast, gallery), cast, half)
    rows = [
        [
            *row,
            f"{100 * n['named'] / n['members']:.1f}% of {n['members']}",
            f"{n['members wrong']}",
            f"{n['strangers wrong']} of {n['strangers']}",
            f"{n['tracks'] / n['appearances']:.3f}",
            f"{100 * n['steady'] / n['frames']:.1f}%",
        ]
        for row, n in totals.items()
    ]
    header = "members named", "misnamed", "strangers named", "tracks each", "frames keep the name"
    say_table(["", "turns", *header], rows)


if __name__ == "__main__":
    typer.run(main)
