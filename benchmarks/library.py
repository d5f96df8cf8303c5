"""Time a photo library: scanning beside `embed`, and 100,000 faces, as whole processes.

python benchmarks/library.py DATA/lfw

The large library is made up: links to a few photos, and random templates of 5,000 people under the
conditions of real faces. Only the new photos are real.
"""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

import mien
from mien.cli.output import say_table
from mien.gallery import records
from mien.gallery.analysis import FileFacts, Searched, Sight, stamp_of, stored_path
from mien.images import Picture, find_pictures
from mien.learning.embedding import unit


def seconds(*args: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "mien", *map(str, args)]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def fill(folder: Path, file: Path, photos: list[str], count: int) -> float:
    """Returns the seconds that sorting all the faces takes."""
    rng, pictures = np.random.default_rng(0), [Picture(path) for path in photos]
    sights = [Sight.of(picture, mien.detect(picture)[:1], Searched.WHOLE) for picture in pictures]
    sights = [sight for sight in sights if sight.faces and not sight.faces[0].problem]
    paths = [folder / f"{n // 500}" / f"{n}.jpg" for n in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        if number < len(photos):
            shutil.copyfile(photos[number], path)
        else:
            os.link(paths[number % len(photos)], path)
    time.sleep(3)  # until their times can be trusted
    people = rng.standard_normal((count // 20, 128))
    with mien.Gallery(file) as gallery:
        with gallery.workplace.transaction(write=True) as sql:
            for path in map(str, paths):
                sight = replace(
                    sights[rng.integers(len(sights))], digest=rng.bytes(32), thumb=rng.bytes(256)
                )
                vector = unit(
                    people[int(len(people) * rng.random() ** 2)] + 0.7 * rng.standard_normal(128)
                )
                template = replace(sight.faces[0].template, vector=vector.astype(np.float16))
                taken = f"{rng.integers(2000, 2026)}-{rng.integers(1, 13):02}-01T12:00:00"
                facts = FileFacts(stored_path(path), rng.bytes(32), stamp_of(path), taken)
                photo = gallery.workplace.filer.store_photo(sql, sight, facts, None)
                records.add_face(sql, photo, replace(sight.faces[0], template=template))
        start = time.perf_counter()
        gallery.workplace.sort()
        return time.perf_counter() - start


def main(lfw: Path, count: int = 100_000, beside: int = 4000) -> None:
    photos, rows = find_pictures([lfw]), []
    with TemporaryDirectory() as name:
        os.chdir(name)
        for folder, some in (("real", photos[:beside]), ("new", photos[-100:])):
            os.mkdir(folder)
            for path in some:
                shutil.copy(path, folder)
        seconds("scan", "new", "--gallery", "warm.db")
        turns = [
            (
                seconds("embed", "real", "-o", "a.npz"),
                seconds("scan", "real", "--gallery", f"{n}.db"),
            )
            for n in range(3)
        ]
        embed, scan = np.min(turns, axis=0)
        rows.append(
            [
                f"scan of {beside:,} photos; embed",
                f"{scan:.1f} s; {embed:.1f} s ({scan / embed:.2f}×)",
            ]
        )
        with mien.Gallery("0.db") as gallery:
            rows.append(
                [
                    "the file, for each face",
                    f"{os.path.getsize('0.db') / gallery.check().photos / 1000:.1f} KB",
                ]
            )

        rows.append(
            [
                f"sorting {count:,} faces",
                f"{fill(Path('made up'), Path('big.db'), photos[::40], count):.1f} s",
            ]
        )
        for title, *args in (
            ("rescan of them all", "scan", "made up"),
            ("100 new photos", "scan", "new"),
            ("naming the largest group", "gallery", "rename", "unnamed-001", "Ada"),
            ("find that person", "find", "ada"),
            ("find by an example", "find", "--like", photos[-1]),
            ("assign one face", "gallery", "assign", "Bob", count // 2),
            ("questions", "gallery", "questions"),
        ):
            rows.append([title, f"{seconds(*args, '--gallery', 'big.db'):.2f} s"])
        os.chdir(Path(name).parent)
    say_table(["", "measured"], rows)


if __name__ == "__main__":
    typer.run(main)
