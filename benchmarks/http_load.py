"""`mien serve` under load, beside the Python API: python benchmarks/http_load.py PHOTOS

Both verify the same pairs from their files' bytes, on the same number of threads. The Python API
runs for half the time before the server's turn and half after it, so that a change in the
machine's other load hits both. The clients share the machine with the server. For one core, run it
under `taskset -c 0` with `--jobs 1`.
"""

import argparse
import http.client
import itertools
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
from timing import sample

import mien
from mien.cli.output import say, say_table

Attempt = Callable[[int], int]  # verifies the pair of this number, and gives an HTTP status


def load(
    attempts: list[Attempt], seconds: float, process: psutil.Process
) -> tuple[Counter[int], np.ndarray, list[int]]:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    contents = (Path(path).read_bytes() for path in sample(options.photos))
    pairs = list(itertools.pairwise(content for content in contents if mien.detect(content)))

    def call(number: int) -> int:
        mien.verify(*pairs[number % len(pairs)]).to_json()
        return 200

    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--jobs", str(options.jobs)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if line.startswith("Serving")).split()[2]
            requests = [httpx.Request("POST", url, files={"a": a, "b": b}) for a, b in pairs]
            for request in requests:
                request.read()
            clients = [client(url, requests) for _ in range(options.clients)]
            before = load([call] * options.jobs, options.seconds / 2, psutil.Process())
            load(clients, 6, psutil.Process(server.pid))  # until its workers have started
            statuses, spent, memory = load(clients, options.seconds, psutil.Process(server.pid))
        finally:
            server.terminate()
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
