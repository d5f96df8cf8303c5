"""Writing a file so that it is either whole or untouched.

The content goes to a hidden draft beside the file, which then takes its place. A kill leaves the
draft behind, so each process sweeps a folder when it first writes there. A writer locks its draft,
and the system frees the lock of a dead process. Locks may not reach other machines, and Windows has
none that lasts through a rename: where no lock can tell, a draft is dead after a day.
"""

import os
import platform
import re
import secrets
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from mien.errors import MienError

if sys.platform != "win32":
    import fcntl

_THIS_MACHINE = f".mien-{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT = re.compile(r"(\.mien-[0-9a-f]{8})?\.[0-9a-f]{12}\.part")
_DAY = 24 * 60 * 60


@contextmanager
def replacing(
    path: str | os.PathLike[str], private: bool = False, like: Sequence[str | os.PathLike[str]] = ()
) -> Iterator[BinaryIO]:
    """A stream that takes `path`'s place once the `with` block has ended without an error.

    A `private` file is readable by its owner only, and one that is `like` others, by nobody who
    cannot read all of those.
    """
    with _draft(path, 0o600 if private else shared_mode(like)) as (stream, target):
        if like:
            _fit_group(stream.name, like)
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        if sys.platform == "win32":  # which cannot rename an open file
            stream.close()
        os.replace(stream.name, target)


def shared_mode(paths: Sequence[str | os.PathLike[str]]) -> int:
    """The permissions that all these files have, and the owner's. A missing one grants none."""
    mode = 0o666
    for path in paths:
        mode &= os.stat(path).st_mode if os.path.exists(path) else 0
    return mode | 0o600


def restrict(path: str | os.PathLike[str], like: Sequence[str | os.PathLike[str]]) -> None:
    """Take from a file the permissions that those it is `like` have since lost."""
    with suppress(OSError):
        mode = os.stat(path).st_mode & 0o777
        if all(map(os.path.exists, like)) and mode & ~(allowed := shared_mode(like) | 0o111):
            os.chmod(path, mode & allowed)


def _fit_group(draft: str, like: Sequence[str | os.PathLike[str]]) -> None:
    """What their group may do, another group may not."""
    status = os.stat(draft)
    if not status.st_mode & 0o004 and status.st_mode & 0o040:
        with suppress(OSError):
            if any(os.stat(path).st_gid != status.st_gid for path in like):
                os.chmod(draft, 0o600)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail as `replacing` would, but before a long job. Only missing folders are made."""
    with _draft(path, 0o600):
        pass


@contextmanager
def _draft(path: str | os.PathLike[str], mode: int) -> Iterator[tuple[BinaryIO, Path]]:
    """An open draft, and the file that `path` leads to."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise MienError(f"cannot write {path}: it is a folder or a device; give a file name")
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep(target.parent)
        stream = _create_locked(target.parent, mode)
    except OSError as error:
        raise MienError(f"cannot write {path}: {error.strerror}") from None
    try:
        with stream:
            yield stream, target
    finally:
        Path(stream.name).unlink(missing_ok=True)


def _create_locked(folder: Path, mode: int) -> BinaryIO:
    while True:
        draft = folder / f"{_THIS_MACHINE}.{secrets.token_hex(6)}.part"
        stream = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        if sys.platform != "win32":
            with suppress(OSError):  # a file system without locks refuses the sweep's too
                fcntl.flock(stream, fcntl.LOCK_EX)
        if draft.exists():
            return stream
        stream.close()  # it was swept in the instant before it was locked


@cache
def _sweep(folder: Path) -> None:
    with suppress(OSError):  # a folder can take files and yet not be listed
        for name in filter(_DRAFT.fullmatch, os.listdir(folder)):
            with suppress(OSError):  # in use, gone, or another user's
                _remove_if_dead(folder / name)


def _remove_if_dead(draft: Path) -> None:
    if draft.is_symlink() or not draft.is_file():
        return
    if sys.platform != "win32" and draft.name.startswith(_THIS_MACHINE):
        with open(draft, "rb") as stream, suppress(OSError):  # the file system may have no locks
            with suppress(BlockingIOError):  # the writer is alive
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                draft.unlink()
            return
    if time.time() - draft.stat().st_mtime > _DAY:
        draft.unlink()  # Windows refuses while the writer has it open
