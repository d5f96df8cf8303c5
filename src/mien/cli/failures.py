"""The message and the exit status of a command that cannot go on.

The status is never 0 or 1, which are verdicts. This file needs only the standard library, so that
it can report a broken installation.
"""

import errno
import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from mien.cli.output import NOTHING_DONE, note
from mien.errors import MienError

# 128 plus the number of SIGINT, SIGPIPE and SIGTERM, as shells report them.
INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143


class CarriedError(Exception):
    """Carries another exception past Typer's handlers."""


def exit_for(error: BaseException) -> NoReturn:
    """Say what went wrong in one line; with `PYTHONDEVMODE=1`, also where."""
    if isinstance(error, CarriedError):
        (error,) = error.args
    if isinstance(error, KeyboardInterrupt):
        status = INTERRUPTED
    elif _is_closed_pipe(error):
        status = PIPE_CLOSED
    else:
        status = NOTHING_DONE
        try:
            if sys.flags.dev_mode:
                traceback.print_exception(error)
            note(f"mien: {_cause(error)}")
        except OSError as unwritten:
            if _is_closed_pipe(unwritten):
                status = PIPE_CLOSED
    _drop_unwritable_output()
    sys.exit(status)


def _cause(error: BaseException) -> str:
    if isinstance(error, MienError):
        return str(error)
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}"
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs"
    details = " ".join(str(error).split())
    return f"unexpected {type(error).__name__}" + (f": {details}" if details else "")


def _is_closed_pipe(error: BaseException) -> bool:
    if isinstance(error, BrokenPipeError):
        return True
    # Windows calls writing to a closed pipe an invalid argument.
    invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return invalid and os.name == "nt"


def _drop_unwritable_output() -> None:
    """Python would try it again on its way out, complain, and change the status to 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()
