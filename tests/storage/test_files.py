import os
import subprocess
import sys

import pytest

from mien.errors import MienError
from mien.storage import check_writable, files, replacing

WRITER = """
import sys
from mien.storage import replacing
with replacing(sys.argv[1]) as file:
    file.write(b"theirs")
    print(flush=True)
    sys.stdin.read()
"""
needs_locks = pytest.mark.skipif(sys.platform == "win32", reason="needs flock")


def names(folder):
    return sorted(os.listdir(folder))


def write(path):
    with replacing(path) as file:
        file.write(b"ours")


def aged(path):
    path.touch()
    os.utime(path, (1e9, 1e9))


@pytest.fixture
def writer(tmp_path):
    """Another process, in the middle of writing the file `theirs`."""
    command = [sys.executable, "-c", WRITER, tmp_path / "theirs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


@needs_locks
def test_a_killed_writers_draft_is_swept(tmp_path, writer):
    writer.kill()
    writer.wait()
    assert len(names(tmp_path)) == 1
    write(tmp_path / "ours")
    assert names(tmp_path) == ["ours"]


def test_a_live_writers_draft_stays_however_old(tmp_path, writer):
    aged(*tmp_path.iterdir())
    write(tmp_path / "ours")
    writer.communicate()
    assert names(tmp_path) == ["ours", "theirs"]
    assert (tmp_path / "theirs").read_bytes() == b"theirs"


def test_drafts_that_no_lock_vouches_for_go_when_old_and_other_files_never(tmp_path):
    fresh = [".0123456789ab.part", ".mien-00000000.0123456789ab.part"]
    old = [".ba9876543210.part", ".mien-00000000.ba9876543210.part"]
    users = ["film.part", ".film.part", "0123456789ab.part", ".0123456789ab.part.txt"]
    for name in fresh:
        (tmp_path / name).touch()
    for name in old + users:
        aged(tmp_path / name)
    write(tmp_path / "ours")
    assert names(tmp_path) == sorted([*fresh, *users, "ours"])


def test_a_folder_is_swept_once(tmp_path):
    write(tmp_path / "a")
    aged(tmp_path / ".0123456789ab.part")
    write(tmp_path / "b")
    assert names(tmp_path) == [".0123456789ab.part", "a", "b"]


@needs_locks
def test_a_draft_that_is_swept_before_it_is_locked_is_made_again(tmp_path, monkeypatch):
    def swept_first(stream, _):
        monkeypatch.undo()
        os.unlink(stream.name)

    monkeypatch.setattr(files.fcntl, "flock", swept_first)
    write(tmp_path / "ours")
    assert names(tmp_path) == ["ours"]


def test_writing_and_sweeping_need_no_locks_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.delattr(files, "fcntl", raising=False)
    aged(tmp_path / f"{files._THIS_MACHINE}.0123456789ab.part")
    write(tmp_path / "ours")
    assert names(tmp_path) == ["ours"]


def test_checking_a_path_changes_no_file(tmp_path):
    write(tmp_path / "old")
    check_writable(tmp_path / "old")
    check_writable(tmp_path / "new")
    assert names(tmp_path) == ["old"]
    assert (tmp_path / "old").read_bytes() == b"ours"
    for path in (tmp_path, tmp_path / "old" / "below"):
        with pytest.raises(MienError, match="cannot write"):
            check_writable(path)
