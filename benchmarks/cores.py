"""What a second core gains, on Linux: python benchmarks/cores.py DATA/lfw

One core and two take turns, since a shared machine's speed drifts. The server's clients run on the
same cores as it does. Two programs that share nothing show what the machine itself allows.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import typer
from http_load import Measured, pairs_of, serving
from timing import sample

import mien
from mien.cli.output import say_table

CORES = sorted(os.sched_getaffinity(0))[:2]
SECONDS = 3.0


def confine(cores: int) -> None:
    """This thread, and whatever it starts from now on."""
    os.sched_setaffinity(0, CORES[:cores])


def verifying(pairs: list[tuple[bytes, bytes]]) -> float:
    began, done = time.perf_counter(), 0
    while (spent := time.perf_counter() - began) < SECONDS:
        mien.verify(*pairs[done % len(pairs)])
        done += 1
    return 2 * done / spent


def served(loaded: Callable[[float], Measured]) -> float:
    statuses, (spent, _), _ = loaded(SECONDS)
    return 2 * statuses[200] / spent


def grouping(paths: list[str]) -> float:
    began = time.perf_counter()
    mien.group(paths)
    return len(paths) / (time.perf_counter() - began)


def in_turns(name: str, rates: list[Callable[[], float]], rounds: int) -> list[str]:
    """`rates` give the photos a second on one core, and on two."""
    measured = np.empty((rounds, 2))
    for turn, index in np.ndindex(measured.shape):
        confine(index + 1)
        measured[turn, index] = rates[index]()
    one, two = measured.mean(axis=0)
    return [name, f"{one:.0f}", f"{two:.0f}", f"{two / one:.2f}×"]


def main(photos: Path, rounds: int = 12, grouped: int = 3000) -> None:
    pairs, rows = pairs_of(photos), []
    with ProcessPoolExecutor(2) as pool:

        def apart(programs: int) -> float:
            return sum(pool.map(verifying, [pairs] * programs))

        apart(2)
        rows.append(in_turns("separate programs", [partial(apart, 1), partial(apart, 2)], rounds))
    with ExitStack() as stack:
        servers = []
        for cores in (1, 2):
            confine(cores)
            servers.append(partial(served, stack.enter_context(serving(cores, 32, pairs))))
        rows.append(in_turns("/api/verify, 32 clients", servers, rounds))
    if grouped:
        rows.append(in_turns("mien.group", [partial(grouping, sample(photos, grouped))] * 2, 2))
    say_table(["photos a second", "one core", "two cores", "gain"], rows)


if __name__ == "__main__":
    typer.run(main)
