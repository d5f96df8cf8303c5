"""Time every feature through Python, the command line and HTTP.

pip install -e ".[web]" -r benchmarks/requirements-peers.txt
python benchmarks/interfaces.py DATA FOLDER_OF_ONNX_FILES

The folder holds yunet_n_dynamic.onnx and MobileFaceNet.onnx. It needs Linux.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import typer
from photos import make_photos
from timing import sample

import mien
from mien.cli.output import say_table

MIEN = [sys.executable, "-m", "mien"]
NAMES = (f"person {number}" for number in itertools.count())  # so that no photo is known already


def milliseconds(call: Callable[[], Any]) -> float:
    """The best of as many runs as fit in a second, up to 30; a quick call is warmed up first."""
    first = timeit.timeit(call, number=1)
    return 1000 * min([first, *timeit.repeat(call, number=1, repeat=min(int(1 / first), 30))])


def process(*command: Any, runs: int = 1, **environment: str) -> tuple[float, float]:
    """The best seconds of a whole process, and its peak megabytes."""
    results = []
    for _ in range(runs):
        began = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # A small parent in between: a child's peak starts from its parent's.
        with tempfile.NamedTemporaryFile("r") as file:
            wrapped = [sys.executable, "-Sc", _MEASURE, file.name, *map(str, command)]
            subprocess.run(wrapped, env=os.environ | environment, **quiet)
            status, seconds, peak = map(float, file.read().split())
        if status not in (0, 1, 3):
            raise RuntimeError(f"{command[:6]} failed after {time.perf_counter() - began:.0f} s")
        results.append((seconds, peak / 1e3))
    return min(results)


_MEASURE = """import os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
figures = os.waitstatus_to_exitcode(status), time.perf_counter() - began, used.ru_maxrss
print(*figures, file=open(sys.argv[1], "w"))"""


@contextmanager
def server(gallery: Path) -> Iterator[Callable[..., Any]]:
    command = [*MIEN, "serve", "--port", "0", "--gallery", gallery]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        url = next(line for line in running.stderr if line.startswith("Serving")).split()[2]
        client = httpx.Client(base_url=url, timeout=600, trust_env=False)

        def post(verb: str, *paths: str, **fields: str) -> None:
            files = [("files", (Path(path).name, Path(path).read_bytes())) for path in paths]
            if (status := client.post(f"/api/{verb}", files=files, data=fields).status_code) >= 500:
                raise RuntimeError(f"{verb}: {status}")

        try:
            yield post
        finally:
            running.terminate()


def one_photo(photos: dict[str, str], gallery: mien.Gallery, post: Any) -> None:
    file, rows = ["--gallery", "people.db"], []
    for name, path in photos.items():
        calls = {
            "detect": (partial(mien.detect, path), [path]),
            "verify": (partial(mien.verify, path, path), [path, os.path.relpath(path)]),
            "embed": (partial(mien.embed, path), [path, "-o", "out.npz"]),
            "enroll": (lambda p=path: list(gallery.enroll_all([(next(NAMES), p, None)])), None),
            "identify": (partial(gallery.identify, path), [path, *file, "--no-cache"]),
            "group": (partial(mien.group, [path]), [path, "--no-cache"]),
        }
        for verb, (call, arguments) in calls.items():
            if verb == "enroll" and "faces" in name:  # refused: whose face is meant?
                continue
            sent = [path] * (1 + (verb == "verify"))
            named = (lambda: {"name": next(NAMES)}) if verb == "enroll" else dict
            served = milliseconds(lambda v=verb, s=sent, n=named: post(v, *s, **n()))
            seconds, peak = process(*MIEN, verb, *(arguments or [path, *file, "--name", "new"]))
            rows.append([name, verb, milliseconds(call), served, 1000 * seconds, peak])
    show(["one photo", "", "Python ms", "HTTP ms", "command ms", "command MB"], rows)


def many_photos(data: Path, count: int, post: Any, onnx: Path) -> None:
    paths, file = sample(data / "lfw", count), ["--gallery", "many.db"]
    for index, path in enumerate(paths):
        for folder in ["all"] + ["tenth"] * (index % 10 == 0):
            link = Path(folder, Path(path).parent.name, Path(path).name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    Path("pairs.csv").write_text(
        "a,b\n" + "".join(f"{a},{b}\n" for a, b in zip(paths[::2], paths[1::2], strict=False))
    )
    commands = {
        "embed, one core": ["embed", "all", "-o", "out.npz", "--jobs", "1"],
        "embed": ["embed", "all", "-o", "out.npz"],
        "detect": ["detect", "all"],
        "verify": ["verify", "--pairs", "pairs.csv"],
        "enroll": ["enroll", "all", *file],
        "identify": ["identify", "all", *file, "--no-cache"],
        "group": ["group", "all", "--no-cache"],
        "scan": ["scan", "all", "--gallery", "scanned.db"],
    }
    rows = [[name, "command", *process(*MIEN, *arguments)] for name, arguments in commands.items()]
    rows.append(["embed, a tenth", "command", *process(*MIEN, "embed", "tenth", "-o", "out.npz")])
    peer = [sys.executable, Path(__file__).with_name("peers.py")]
    rows.append(["OpenVINO, one core", "command", *process(*peer, "openvino", onnx, *paths)])

    def threaded(call: Callable[[str], Any]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(call, paths))

    def group_on_one_core() -> None:
        os.sched_setaffinity(0, {min(cores := os.sched_getaffinity(0))})
        mien.group(paths)
        os.sched_setaffinity(0, cores)

    calls = {
        ("group, one core", "Python"): group_on_one_core,
        ("detect with templates", "Python"): partial(threaded, mien.detect),
        ("group", "Python"): partial(mien.group, paths),
        ("detect", "HTTP"): partial(threaded, partial(post, "detect")),
    }
    rows += [[*name, timeit.timeit(call, number=1)] for name, call in calls.items()]
    show([f"{len(paths):,} photos", "through", "seconds", "MB"], rows)


def whole_commands(data: Path, photo: str) -> None:
    verify, orl = [*MIEN, "verify", photo, os.path.relpath(photo)], data / "orl"
    rows = [
        ["mien --help", *process(*MIEN, "--help", runs=9)],
        ["mien verify A B", *process(*verify, runs=5)],
        [
            "import sklearn.decomposition, cv2",
            *process(sys.executable, "-c", "import sklearn.decomposition, cv2", runs=5),
        ],
        [
            "mien verify A B, the first time",
            *process(*verify, NUMBA_CACHE_DIR=os.path.abspath("none")),
        ],
        ["mien train matcher on ORL", *process(*MIEN, "train", "matcher", orl, "-o", "own.mien")],
        ["mien bench verify on ORL", *process(*MIEN, "bench", "verify", orl, "--no-cache")],
        ["mien bench identify on ORL", *process(*MIEN, "bench", "identify", orl)],
    ]
    show(["whole process", "seconds", "MB"], rows)


def show(header: list[str], rows: list[list[Any]]) -> None:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else f"{value:,.{(value < 100) + (value < 3)}f}"

    say_table(header, [list(map(cell, row)) for row in rows])
    sys.stdout.flush()


def main(data: Path, onnx: Path, photos: int = 5000) -> None:
    data, onnx = data.resolve(), onnx.resolve()
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        made = make_photos(data, Path(name))
        with mien.Gallery("people.db") as gallery, server(Path("people.db")) as post:
            members = sample(data / "lfw", 100)
            list(gallery.enroll_all([(next(NAMES), path, None) for path in members]))
            whole_commands(data, made["250 px"])
            one_photo(made, gallery, post)
            if photos:
                many_photos(data, photos, post, onnx)


if __name__ == "__main__":
    typer.run(main)
