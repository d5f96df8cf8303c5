"""Time one search among a million templates beside FAISS's flat float index, on one core.

pip install -e . -r benchmarks/requirements-search.txt
OMP_NUM_THREADS=1 python benchmarks/search.py [PEOPLE]

The vectors are random, with one real face's other fields. Half of the probes are members, seen
again at a cosine of about 0.7; half are strangers, whose best match is a matter of hundredths.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import skimage.data
from PIL import Image

import mien
from mien.cli.output import say, say_table
from mien.gallery import records
from mien.gallery.people import named_or_new
from mien.gallery.store import Store
from mien.learning.embedding import unit

MODEL = "classic"  # its templates are the longer
PROBES = 100
CHUNK = 20_000


def fill(path: Path, people: int, like: mien.Template, index: faiss.IndexFlatIP) -> None:
    """Written directly, as `enroll` would wait for the disk after each person."""
    rng, database = np.random.default_rng(0), Store(path, (like.model, MODEL))
    for start in range(0, people, CHUNK):
        shape = min(CHUNK, people - start), len(like.vector)
        vectors = unit(rng.standard_normal(shape, np.float32)).astype(np.float16)
        index.add(vectors.astype(np.float32))
        with database.transaction(write=True) as sql:
            for number, vector in enumerate(vectors, start):
                face = records.KeptFace(replace(like, vector=vector))
                photo = sql.execute("INSERT INTO photos DEFAULT VALUES").lastrowid
                records.add_face(sql, photo, face, named_or_new(sql, str(number)).person)
            index.store_blocks(sql)
    database.close()


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def main(people: int, folder: Path) -> None:
    faiss.omp_set_num_threads(1)
    photo, path = folder / "photo.jpg", folder / "people.db"
    Image.fromarray(skimage.data.astronaut()).save(photo)
    like, rng = mien.Engine(MODEL).embed(photo), np.random.default_rng(1)
    index = faiss.IndexFlatIP(len(like.vector))
    fill(path, people, like, index)

    probes = unit(rng.standard_normal((PROBES, index.d), np.float32))
    probes[::2] = unit(probes[::2] + index.reconstruct_batch(rng.choice(people, PROBES // 2)))
    times, agreed = [], 0
    with mien.Gallery(path) as gallery:
        _, opening = timed(gallery.identify, like)
        for probe in probes.astype(np.float16):  # taking turns keeps other load out of the ratio
            [ours], our_time = timed(gallery.identify, replace(like, vector=probe))
            (_, theirs), their_time = timed(index.search, probe[None].astype(np.float32), 5)
            agreed += ours.candidates[0].name == str(theirs[0, 0])
            times.append((our_time, their_time))
    rows = zip(("mien", "FAISS IndexFlatIP"), np.median(times, 0), np.min(times, 0), strict=True)
    header = [f"{people:,} × {index.d}", "median ms", "best ms"]
    say_table(header, [[name, f"{1000 * a:.1f}", f"{1000 * b:.1f}"] for name, a, b in rows])
    say(f"The same best match for {agreed} of {PROBES} probes.")
    say(f"The first search, which opens {path.stat().st_size / 1e9:.2f} GB: {opening:.2f} s")
    command = [sys.executable, "-m", "mien", "identify", photo, "--no-cache", "--gallery", path]
    _, whole = timed(subprocess.check_output, command)
    say(f"`mien identify` for one photo, from start to end: {whole:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, Path(temporary))
