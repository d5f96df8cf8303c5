"""Real processes against one file."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import mien
from mien.gallery import GalleryError

resource = pytest.importorskip("resource")


def start(*args):
    command = [sys.executable, "-m", "mien", *map(str, args), "--json", "--jobs", "1"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def stored(path):
    with mien.Gallery(path, create=False) as gallery:
        assert not gallery.check().damage
        return {photo.path for one in gallery.people() for photo in gallery.photos(one.name)}


def size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.fixture(scope="module")
def enrolled(people, tmp_path_factory, process):
    """What an undisturbed run stores. It also leaves the kernels compiled."""
    path = tmp_path_factory.mktemp("whole") / "people.db"
    process("enroll", people, "--gallery", path)
    photos = stored(path)
    assert len(photos) > 40
    return photos


def test_what_was_printed_survives_a_kill_and_a_rerun_finishes(people, enrolled, tmp_path, cli):
    with start("enroll", people, "--gallery", path := tmp_path / "people.db") as run:
        lines = [run.stdout.readline() for _ in range(6)]
        run.kill()
        printed = [json.loads(line) for line in (*lines, *run.stdout) if line.endswith("\n")]
    assert {record["path"] for record in printed if "name" in record} <= stored(path)
    cli("enroll", people, "--gallery", path)
    assert stored(path) == enrolled


def test_a_kill_in_the_middle_of_a_write_is_undone(gallery, collins, tmp_path):
    gallery.enroll("Eileen", collins)
    before = (path := tmp_path / "people.db").read_bytes()
    script = """if True:
        import os, sys
        from mien.gallery.store import Store
        with Store(sys.argv[1], None).transaction(write=True) as sql:
            sql.execute("UPDATE crops SET jpeg = zeroblob(9000000)")
            os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", script, path])
    assert path.read_bytes() != before
    assert all(file.stat().st_mode & 0o777 == 0o600 for file in tmp_path.iterdir())
    assert gallery.identify(collins)[0].name == "Eileen"
    assert path.read_bytes() == before


def test_two_writers_and_a_reader_work_at_once(people, enrolled, tmp_path):
    path, probe = tmp_path / "people.db", mien.embed(people / "person 0" / "0.jpg")
    with (
        start("enroll", people, "--gallery", path) as one,
        start("enroll", people, "--gallery", path) as two,
    ):
        first = one.stdout.readline()
        with mien.Gallery(path, create=False) as reader:
            while one.poll() is None or two.poll() is None:
                assert reader.identify(probe)[0].name in ("person 0", None)
        records = [json.loads(line) for line in (first, *one.stdout, *two.stdout)]
    assert sorted(record["path"] for record in records if record.get("added")) == sorted(enrolled)
    assert stored(path) == enrolled


@pytest.mark.usefixtures("enrolled")
def test_a_full_disk_leaves_the_file_as_it_was(gallery, collins, people, tmp_path, process):
    gallery.enroll("Eileen", collins)
    before = (path := tmp_path / "people.db").read_bytes()
    run = process("enroll", people, "--gallery", path, preexec_fn=size_limit(len(before)))
    assert (run.status, run.out) == (2, "") and "disk is full" in run.err
    assert "Traceback" not in run.err and path.read_bytes() == before
    assert os.listdir(tmp_path) == ["people.db"]


def test_an_interrupted_removal_is_reported_and_finished_by_the_next(gallery, made_up, monkeypatch):
    gallery.enroll("Ada", made_up(1))
    with monkeypatch.context() as patch:
        patch.setattr(gallery, "_sweep", lambda: None)
        gallery.remove("Ada")
    assert "interrupted" in gallery.check().warnings[0]
    with pytest.raises(mien.MienError, match="nobody named"):
        gallery.remove("Ada")
    assert not gallery.check().warnings


@pytest.mark.parametrize("kind", ["photo", "byte", "database", "newer", "cut off"])
def test_a_foreign_file_is_refused_and_left_as_it_was(kind, named, photos, tmp_path, cli):
    path = tmp_path / "file"
    if kind in ("newer", "cut off"):
        cli("enroll", named, "--gallery", path)
    if kind in ("database", "newer"):
        with closing(sqlite3.connect(path)) as sql:
            sql.executescript("CREATE TABLE mine (x); PRAGMA user_version = 3")
    elif kind == "cut off":
        os.truncate(path, 9000)
    else:
        path.write_bytes(b"x" if kind == "byte" else (photos / "hopper.jpg").read_bytes())
    before = path.read_bytes(), path.stat().st_mode
    cause = {"newer": "needs a newer mien", "cut off": "damaged"}.get(kind, "not a mien gallery")
    for command in (["enroll", named], ["identify", photos], ["gallery", "remove", "Collins"]):
        run = cli(*command, "--gallery", path)
        assert run.status == 2 and cause in run.err
    assert (path.read_bytes(), path.stat().st_mode) == before


def test_only_enrolling_makes_a_file_and_it_is_private(tmp_path):
    path = tmp_path / "a?mode=memory#%41 é.db"
    with pytest.raises(GalleryError, match="no such gallery"):
        mien.Gallery(path, create=False)
    with pytest.raises(GalleryError, match="folder"):
        mien.Gallery(tmp_path)
    assert not os.listdir(tmp_path)
    path.touch(0o644)
    mien.Gallery(path).close()
    assert path.stat().st_mode & 0o777 == 0o600 and path.stat().st_size


def test_a_name_is_erased_from_a_write_ahead_log_too(gallery, made_up, tmp_path):
    with closing(sqlite3.connect(tmp_path / "people.db")) as other:
        other.execute("PRAGMA journal_mode = WAL")
        gallery.enroll("Secret", made_up(1))
        other.execute("SELECT * FROM people").fetchall()
        gallery.remove("Secret")
        assert not any(b"Secret" in file.read_bytes() for file in tmp_path.iterdir())
