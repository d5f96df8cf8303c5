"""Mapping a function over many inputs on all cores, or on many machines."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mien.batch.cluster import on_cluster
from mien.batch.pools import cores, on_processes, on_threads
from mien.errors import MienError

_MANY = 300  # inputs that repay the second which processes take to start


# Passes items through while it shows how far they are: (items, their number, what is being done).
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def _silent[Item](items: Iterable[Item], total: int, task: str) -> Iterable[Item]:
    return items


@dataclass(frozen=True)
class Batch:
    """How long jobs are run: on `jobs` cores (default: all) or on the Dask cluster at `scheduler`,
    shown by `progress`.

    Threads share one model and start at once, but a small photo is many short kernels, between
    which they queue for the GIL. With `processes`, many inputs go to worker processes instead,
    which leave the cores to anything else that wants them if the work is in the `background`.
    """

    jobs: int | None = None
    progress: Progress = _silent
    scheduler: str | None = None
    processes: bool = False
    background: bool = False

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], task: str
    ) -> Iterator[Result]:
        """Results in input order. Only a few are held at once, however many inputs there are."""
        return iter(self.progress(self._run(function, items), len(items), task))

    def attempt[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], task: str
    ) -> Iterator[Result | MienError]:
        """As `map`, but an input that is at fault gives its error, and the rest go on."""

        def guarded(item: Item) -> Result | MienError:
            try:
                return function(item)
            except MienError as error:
                return type(error)(*error.args)  # without the traceback, which holds the pixels

        return self.map(guarded, items, task)

    def steps[Item](self, items: Sequence[Item], task: str) -> Iterable[Item]:
        """Show progress through a loop that runs one step at a time."""
        return self.progress(items, len(items), task)

    @property
    def local(self) -> Batch:
        """For work that touches this process's memory or open files."""
        return replace(self, scheduler=None, processes=False)

    @property
    def decoders(self) -> int:
        """The threads that may decode one video; 0 leaves that to the decoder."""
        return self.jobs or 0

    def leaves_process(self, inputs: int) -> bool:
        """Whether a function that is mapped over so many inputs runs elsewhere."""
        return bool(self.scheduler) or (self.processes and inputs >= _MANY and self._jobs > 1)

    @property
    def _jobs(self) -> int:
        return self.jobs or cores()

    def _run[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        if self.scheduler:
            opening = on_cluster(self.scheduler, function)
        elif self.leaves_process(len(items)):
            yield function(items[0])  # compiles the kernels once, and not in every process
            items = items[1:]
            workers = min(self._jobs, 2 * len(items) // _MANY + 1)
            opening = on_processes(workers, function, self.background)
        elif len(items) <= 2:  # counting cores imports loky, which would slow `mien verify A B`
            opening = on_threads(self.jobs or 2, function)
        else:
            opening = on_threads(self._jobs, function)
        pending: deque[Any] = deque()
        with opening as (submit, workers, most):
            chunk = min(max(len(items) // (4 * workers), 1), most)
            for start in range(0, len(items), chunk):
                pending.append(submit(items[start : start + chunk]))
                if len(pending) >= 8 * workers:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()


ALL_CORES = Batch()
