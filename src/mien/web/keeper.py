"""What a server does to its gallery in the background: scanning, and sorting."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from mien.batch import Batch
from mien.errors import MienError
from mien.gallery import Gallery, scanning
from mien.gallery.inbox import Inbox
from mien.images.folders import LeftOut, search
from mien.images.video import is_cut_off
from mien.web.logs import FAILED, log_failure

_LOOKS_EVERY = 1.0  # seconds, for faces that a scan or another program has left unsorted
_REST = 3  # times as long as sorting took, unless the user is waiting for it
_SORTED_AT_ONCE = 3_000  # new faces, whose storing a correction has to wait for
_UNREADABLE = "cannot be read"


class ScanStep(NamedTuple):
    task: str
    done: int = 0
    total: int = 0


class _StoppedError(Exception):
    pass


class _Chore:
    """A thread that does a `job` whenever it is woken, or else after the seconds that it
    returns."""

    def __init__(self, job: Callable[[], float | None]) -> None:
        self.trouble: str | None = None
        self.is_stopped = False
        self._job, self._woken = job, threading.Event()
        self.thread = threading.Thread(target=self._run, daemon=True)

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.is_stopped = True
        self.wake()

    def _run(self) -> None:
        while not self.is_stopped:
            pause = None
            try:
                pause, self.trouble = self._job(), None
            except _StoppedError:
                return
            except MienError as error:
                self.trouble = str(error)
            except Exception as error:
                log_failure(error)
                self.trouble = FAILED
            self._woken.wait(pause)
            self._woken.clear()


class _Scanner:
    """`left_out` has, for each path that was asked for, what gave no face there and why."""

    def __init__(self, gallery: Gallery, exclude: Sequence[str], jobs: int) -> None:
        self.left_out: dict[str, list[tuple[str, str]]] = {}
        self.counts = Counter[str]()
        self.chore = _Chore(self._scan_wanted)
        self._work, self._exclude = gallery.workplace, exclude
        self._batch = Batch(jobs, self._watched, processes=True, background=True)
        self._wanted, self._lock = dict[str, None](), threading.Lock()
        self._stage: ScanStep | None = None

    @property
    def stage(self) -> ScanStep | None:
        with self._lock:
            return self._stage or (ScanStep("Looking for photos") if self._wanted else None)

    def want(self, paths: Iterable[str]) -> None:
        with self._lock:
            self._wanted |= dict.fromkeys(paths)
        self.chore.wake()

    def _scan_wanted(self) -> None:
        with self._lock:
            paths, self._wanted = list(self._wanted), {}
            self._stage = ScanStep("Looking for photos") if paths else None
        try:
            for path in paths:
                self._scan(path)
        finally:
            self._stage = None

    def _scan(self, path: str) -> None:
        found = search([path], self._exclude, videos=True)
        errors = scanning.take_in(
            self._work, found.pictures, cropped=False, again=False, batch=self._batch
        )
        self._work.settle()
        faceless = scanning.faceless(self._work, found.pictures)
        rest = [*found.left_out, *((one, LeftOut.NO_FACE) for one in faceless)]
        failed = [
            (one, f"{'partly read' if is_cut_off(cause) else _UNREADABLE}: {cause}")
            for one, cause in errors.items()
        ]
        others = {
            at: some for at, some in self.left_out.items() if not Path(at).is_relative_to(path)
        }
        self.left_out = others | {path: [*failed, *rest]}
        self.counts = Counter(
            cause.partition(":")[0] for some in self.left_out.values() for _, cause in some
        )

    def _watched(self, items: Iterable[Any], total: int, task: str) -> Iterator[Any]:
        self._stage = ScanStep(task, 0, total)
        for done, item in enumerate(items, 1):
            if self.chore.is_stopped:
                raise _StoppedError
            self._stage = ScanStep(task, done, total)
            yield item


class Keeper:
    """Within its `with` block it scans `paths` and the `uploads`, each on a thread of its own, so
    that an upload does not wait for a whole library."""

    def __init__(
        self,
        gallery: Gallery,
        uploads: Path,
        jobs: int,
        paths: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> None:
        self.gallery, self.paths = gallery, [os.path.abspath(path) for path in paths]
        self.inbox = Inbox(uploads, gallery.workplace.store)
        self._library = _Scanner(gallery, exclude, jobs)
        self._uploads = _Scanner(gallery, (), jobs)
        self._scanners = self._library, self._uploads
        self._sorter = _Chore(self._sort)
        self._chores = self._library.chore, self._uploads.chore, self._sorter

    def __enter__(self) -> Self:
        self.gallery.workplace.sort_later = self._sorter.wake
        self.scan()
        for chore in self._chores:
            chore.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """A thread that hangs on a dead drive is left behind; the gallery loses nothing by that."""
        for chore in self._chores:
            chore.stop()
        for chore in self._chores:
            chore.thread.join(10)
        self.gallery.workplace.sort_later = None

    def scan(self) -> None:
        self._library.want(self.paths)
        self._uploads.want([str(self.inbox.root)] if self.inbox.root.is_dir() else [])
        self._sorter.wake()

    def scan_upload(self, folder: Path) -> None:
        self._uploads.want([str(folder)])

    @property
    def progress(self) -> list[ScanStep]:
        return list(filter(None, (scanner.stage for scanner in self._scanners)))

    @property
    def counts(self) -> Counter[str]:
        return self._library.counts + self._uploads.counts

    @property
    def left_out(self) -> list[tuple[str, str]]:
        """What could not be read comes first, and what only shows nobody, last."""
        lists = (some for scanner in self._scanners for some in scanner.left_out.values())
        return sorted(
            (one for some in lists for one in some),
            key=lambda one: (not one[1].startswith(_UNREADABLE), one[1] == LeftOut.NO_FACE),
        )

    @property
    def trouble(self) -> str | None:
        return next(filter(None, (chore.trouble for chore in self._chores)), None)

    def _sort(self) -> float:
        started = time.monotonic()
        is_done = self.gallery.workplace.sort_step(Batch(1), _SORTED_AT_ONCE)
        if self.progress:
            return max(_REST * (time.monotonic() - started), _LOOKS_EVERY)
        return _LOOKS_EVERY if is_done else 0
