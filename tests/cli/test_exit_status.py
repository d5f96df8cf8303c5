"""0 and 1 are verdicts, so no failure may end with them."""

import os
import signal
import subprocess
import sys

import pytest
import typer

from mien.cli import inputs

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and /dev")
MIEN = [sys.executable, "-m", "mien"]


@pytest.fixture(autouse=True)
def _buffered(monkeypatch):
    """As for users: what could not be written is still in the buffer at exit."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def verify_raising(error, cli, monkeypatch):
    def engine(*_):
        raise error

    monkeypatch.setattr(inputs, "engine", engine)
    return cli("verify", "a.jpg", "b.jpg")


def main_after(code):
    return [sys.executable, "-c", f"{code}\nfrom mien.cli import main\nmain()"]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (EOFError("Ran out of input"), "unexpected EOFError: Ran out of input"),
        (RuntimeError("two\nlines"), "unexpected RuntimeError: two lines"),
        (typer.Abort(), "unexpected Abort"),
        (PermissionError(13, "Permission denied", "a.jpg"), "a.jpg: Permission denied"),
        (MemoryError(), "out of memory; try fewer --jobs"),
    ],
)
def test_a_failure_is_one_line_and_status_2(cli, monkeypatch, error, message):
    run = verify_raising(error, cli, monkeypatch)
    assert (run.status, run.out, run.err) == (2, "", f"mien: {message}\n")


def test_ctrl_c_is_silent_and_status_130(cli, monkeypatch):
    run = verify_raising(KeyboardInterrupt(), cli, monkeypatch)
    assert (run.status, run.err.strip()) == (130, "")


def test_a_broken_installation_is_one_line_and_status_2():
    done = subprocess.run(
        main_after("import sys; sys.modules['typer'] = None"), capture_output=True
    )
    assert done.returncode == 2
    assert done.stderr.startswith(b"mien: unexpected ModuleNotFoundError")
    assert done.stderr.count(b"\n") == 1


def test_the_commands_load_nothing_heavy():
    code = "import sys, mien.cli.app; assert not {'numpy', 'loky'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    "args",
    [
        "--help",
        "--version",
        "verify --help",
        "verify hopper.jpg hopper.jpg",
        "gallery list --gallery db",
        "identify hopper.jpg --gallery db --csv",
    ],
)
def test_a_closed_output_is_silent_and_status_141(cli, photos, closed_pipe, args):
    if "db" in args:
        cli("enroll", "--name", "Grace", photos / "hopper.jpg", "--gallery", photos / "db")
    done = subprocess.run(
        [*MIEN, *args.split()], stdout=closed_pipe, stderr=subprocess.PIPE, cwd=photos
    )
    assert done.returncode == 141
    assert [line for line in done.stderr.splitlines() if b"Compiling" not in line] == []


@pytest.mark.parametrize("args", ["--no-such-option", "verify", "verify --pairs missing.csv"])
def test_a_closed_error_stream_is_status_141(closed_pipe, args):
    assert subprocess.run([*MIEN, *args.split()], stderr=closed_pipe).returncode == 141


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk_is_status_2():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*MIEN, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"mien: No space left on device\n")


@posix
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_lets_a_command_clean_up(tmp_path, number, status):
    code = f"""
import signal
from mien.cli import inputs
from mien.storage import replacing
def engine(*_):
    with replacing("out"):
        signal.raise_signal({int(number)})
signal.signal(signal.SIGINT, signal.default_int_handler)
inputs.engine = engine
"""
    command = [*main_after(code), "verify", "a.jpg", "b.jpg"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (status, b"")
    assert list(tmp_path.iterdir()) == []
