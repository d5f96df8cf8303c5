"""This machine's cores as executors for `Batch`."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from mien.errors import MienError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_MOST_ON_WINDOWS = 61  # it waits for 63 handles at most, and the pool needs two itself
_NICENESS = 15
# The workers already fill the cores.
_ONE_BLAS_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# loky would take a large photo, or a mapped file, for a leak.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}

# In a worker process.
_function: Callable[[Any], Any]
_unwanted: Connection


class Pool(NamedTuple):
    """`submit` takes some inputs and gives the future of their results."""

    submit: Callable[[Sequence[Any]], Any]
    workers: int
    chunk: int  # the most inputs in a task


def cores() -> int:
    """Those that this process may use, by its affinity and its container's quota."""
    from loky import cpu_count

    return cpu_count()


@contextmanager
def on_threads(jobs: int, function: Callable[[Any], Any]) -> Iterator[Pool]:
    pool = ThreadPoolExecutor(jobs)
    try:
        yield Pool(lambda items: pool.submit(list, map(function, items)), jobs, 1)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def on_processes(
    jobs: int, function: Callable[[Any], Any], background: bool = False
) -> Iterator[Pool]:
    """The function, with the model that it holds, travels to each worker once.

    Workers watch two pipes that carry nothing. This process closes one when it wants no more
    results, and the system closes the other if this process is killed.
    """
    from multiprocessing import Pipe

    import cloudpickle
    from loky import ProcessPoolExecutor

    if sys.platform == "win32":
        jobs = min(jobs, _MOST_ON_WINDOWS)
    (unwanted, wanted), (orphaned, alive) = Pipe(duplex=False), Pipe(duplex=False)
    shipped = cloudpickle.dumps(function), unwanted, orphaned, background
    env = _ONE_BLAS_THREAD | _NO_RESTARTS
    pool = ProcessPoolExecutor(jobs, initializer=_start, initargs=shipped, env=env)
    try:
        with unwanted, orphaned, alive, pool, wanted:  # closed from right to left
            yield Pool(lambda items: pool.submit(_apply, items), jobs, 8)
    except BrokenExecutor:
        raise MienError("a worker process died; it may lack memory, so try fewer --jobs") from None


def _start(function: bytes, unwanted: Connection, orphaned: Connection, background: bool) -> None:
    """Ctrl+C is the parent's to handle, and a worker must not outlive it."""

    def follow() -> None:
        with suppress(EOFError, OSError):
            orphaned.recv_bytes()
        os._exit(1)

    global _function, _unwanted
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if background and sys.platform != "win32":
        os.nice(_NICENESS)
    threading.Thread(target=follow, daemon=True).start()
    _function, _unwanted = pickle.loads(function), unwanted


def _apply(items: Sequence[Any]) -> list[Any]:
    return [_function(item) for item in items if not _unwanted.poll()]
