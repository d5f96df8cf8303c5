"""`mien serve` under load, beside the Python API: python benchmarks/http_load.py PHOTOS

Both verify the same pairs from their files' bytes, on the same number of threads. The Python API
runs for half the time before the server's turn and half after it, so that a change in the
machine's other load hits both. The clients share the machine with the server.
"""

import argparse
import http.client
import itertools
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
from timing import sample

import mien
from mien.cli.output import say, say_table

Attempt = Callable[[int], int]  # verifies the pair of this number, and gives an HTTP status
Measured = tuple[Counter[int], np.ndarray, list[int]]


def load(attempts: list[Attempt], seconds: float, process: psutil.Process) -> Measured:
    """Run each of `attempts` over and over, on a thread of its own. Gives the statuses, the seconds
    on the clock and on the process's CPUs, and its megabytes at the end of each sixth."""
    numbers, memory = itertools.count(), []

    def family() -> list[psutil.Process]:
        return [process] if process.pid == os.getpid() else [process, *process.children()]

    def clocks() -> np.ndarray:
        return np.array([time.perf_counter(), sum(sum(p.cpu_times()[:2]) for p in family())])

    def repeat(attempt: Attempt) -> Counter[int]:
        statuses: Counter[int] = Counter()
        while time.perf_counter() < began[0] + seconds:
            statuses[attempt(next(numbers))] += 1
        return statuses

    began = clocks()
    with ThreadPoolExecutor(len(attempts)) as pool:
        results = pool.map(repeat, attempts)
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(round(sum(one.memory_info().rss for one in family()) / 1e6))
        return sum(results, Counter()), clocks() - began, memory


def client(url: str, requests: list[httpx.Request]) -> Attempt:
    """Sends prepared bodies, to take as little of the processor from the server as it can."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def attempt(number: int) -> int:
        request = requests[number % len(requests)]
        connection.request("POST", "/api/verify", request.content, dict(request.headers))
        response = connection.getresponse()
        response.read()
        return response.status

    return attempt


def pairs_of(photos: Path) -> list[tuple[bytes, bytes]]:
    contents = (Path(path).read_bytes() for path in sample(photos))
    return list(itertools.pairwise(content for content in contents if mien.detect(content)))


@contextmanager
def serving(
    jobs: int, clients: int, pairs: list[tuple[bytes, bytes]]
) -> Iterator[Callable[[float], Measured]]:
    """Starts a server, and gives a function that loads it for some seconds."""
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--jobs", str(jobs)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[2]
            requests = [httpx.Request("POST", url, files={"a": a, "b": b}) for a, b in pairs]
            for request in requests:
                request.read()

            def loaded(seconds: float) -> Measured:
                attempts = [client(url, requests) for _ in range(clients)]
                return load(attempts, seconds, psutil.Process(server.pid))

            loaded(8)  # until its workers have started
            yield loaded
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    pairs = pairs_of(options.photos)

    def call(number: int) -> int:
        mien.verify(*pairs[number % len(pairs)]).to_json()
        return 200

    with serving(options.jobs, options.clients, pairs) as loaded:
        before = load([call] * options.jobs, options.seconds / 2, psutil.Process())
        statuses, spent, memory = loaded(options.seconds)
    after = load([call] * options.jobs, options.seconds / 2, psutil.Process())

    python = (before[1] + after[1]) / (2 * (before[0] + after[0])[200])
    served = spent / (2 * statuses[200])
    say_table(
        ["", "photos a second", "CPU ms a photo", "cores used"],
        [
            [name, f"{1 / clock:.1f}", f"{1000 * cpu:.2f}", f"{cpu / clock:.2f}"]
            for name, (clock, cpu) in (("Python", python), ("HTTP", served))
        ],
    )
    say("HTTP reaches {:.0%} of Python's throughput; {:.0%} by CPU time.".format(*python / served))
    say(f"Statuses: {dict(statuses)}. The server's memory in MB, over the run: {memory}.")


if __name__ == "__main__":
    main()
