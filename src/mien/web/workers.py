"""Worker processes for a busy server.

A small photo is many short kernels, between which threads queue for the GIL. So once requests
overlap, their small photos go to processes. A server with one user never starts any.
"""

import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from mien.batch.pools import Pool, on_processes
from mien.errors import MienError
from mien.images import Picture
from mien.pipeline.engine import Engine

_SMALL = 1_000_000  # pixels; a larger photo is long kernels, which threads share well
_MOST = 8  # processes; more would wait for the one that parses the requests
_BUSY = 20  # calls that must have overlapped another


class Call(NamedTuple):
    """Of one of the engine's methods."""

    method: str
    picture: Picture
    options: dict[str, Any]


class Workers:
    """Threads share one, and each holds one of its `turns`, except while it waits for a process.
    Until the processes are ready, or ready again after one has died, they work themselves."""

    def __init__(self, engine: Engine, jobs: int) -> None:
        self._engine, self._jobs = engine, min(jobs, _MOST)
        self.turns = threading.Semaphore(jobs)
        self._stack, self._lock = ExitStack(), threading.Lock()
        self._pool: Pool | None = None
        self._warming: list[Future] = []
        self._running = self._overlaps = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def are_ready(self) -> bool:
        return bool(self._warming) and all(future.done() for future in self._warming)

    def call(self, method: str, picture: Picture, **options: Any) -> Any:
        """The result of one of the engine's methods."""
        (result,) = self.attempt([Call(method, picture, options)])
        if isinstance(result, MienError):
            raise result
        return result

    def attempt(self, calls: Sequence[Call]) -> list[Any]:
        """Each one's result, or its `MienError`. Together they cost only one hand-over."""
        if any(call.picture.width * call.picture.height > _SMALL for call in calls):
            return attempted(self._engine, calls)
        if self.are_ready and (pool := self._pool):
            self.turns.release()
            try:
                return list(pool.submit(calls).result())
            except BrokenExecutor:
                self._drop(pool)
            finally:
                self.turns.acquire()
        self._count(+1)
        try:
            return attempted(self._engine, calls)
        finally:
            self._count(-1)

    def _drop(self, broken: Pool) -> None:
        with self._lock:
            if self._pool is broken:
                self._pool, self._warming, self._overlaps = None, [], 0
                self._stack.close()

    def _count(self, change: int) -> None:
        with self._lock:
            self._running += change
            self._overlaps += change > 0 and self._running > 1
            if self._overlaps >= _BUSY and not self._pool:
                work = partial(_attempted, self._engine)
                self._pool = self._stack.enter_context(on_processes(self._jobs, work))
                blank = Call("detect", Picture(np.zeros((64, 64), np.uint8)), {"cropped": True})
                self._warming = [self._pool.submit([blank]) for _ in range(self._jobs)]


def attempted(engine: Engine, calls: Sequence[Call]) -> list[Any]:
    """As `Workers.attempt`, on this thread."""
    return [_attempted(engine, call) for call in calls]


def _attempted(engine: Engine, call: Call) -> Any:
    try:
        return getattr(engine, call.method)(call.picture, **call.options)
    except MienError as error:
        return error
