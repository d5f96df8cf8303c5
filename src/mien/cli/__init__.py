"""The command line: parse, call, show."""

import io
import signal
import sys
import warnings

from mien.cli.failures import TERMINATED, exit_for


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", "only the first of")  # the results say so themselves
    # As an exception, the signal lets drafts be removed and workers be stopped.
    usual = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        from mien.cli.app import app  # here, since a broken installation is a failure too

        try:
            app(prog_name="mien")
        finally:
            if sys.stdout:  # output that cannot be written must decide the status
                sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        exit_for(error)
    finally:
        signal.signal(signal.SIGTERM, usual)
