import datetime
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import mien


@pytest.fixture
def db(cli, album, portrait, tmp_path):
    """Zoë is Collins, and Łucja Hopper. c1 to c3 are of 2019, 2020 and 2021."""
    for year, name in enumerate(("c1", "c2", "c3"), 2019):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"{year}:07:14 16:05:00"
        portrait(name).save(album / f"{name}.jpg", exif=exif)
    option = "--gallery", tmp_path / "people.db"
    scanned = cli("scan", album, *option, "--json").records
    assert set(scanned[0]["faces"][0]) >= {"id", "box", "group", "confirmed"}
    assert cli("gallery", "rename", "unnamed-001", "Zoë King", *option).status == 0
    assert cli("gallery", "assign", "Łucja", scanned[-1]["faces"][0]["id"], *option).status == 0
    return option


def stems(run):
    return " ".join(Path(line).stem for line in run.out.splitlines())


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["ZOE  king"], "c1 c2 c3 b4"),
        (["zoe\u0308 king", "lucja"], "b4"),
        (["Zoë King", "--since", "2020"], "c2 c3"),
        (["--since", "2019-7-14", "--until", "2020.07"], "c1 c2"),
        (["Zoë King", "--until", "2019-07-13"], ""),
    ],
)
def test_find_goes_by_names_however_typed_and_by_dates(cli, db, args, expected):
    run = cli("find", *args, *db)
    assert (run.status, stems(run)) == (0, expected)


def test_find_goes_by_an_example(cli, db, portrait, tmp_path):
    portrait("h8").save(tmp_path / "who.jpg")
    assert stems(cli("find", "--like", tmp_path / "who.jpg", *db)) == "b4 h1 h2"
    assert stems(cli("find", "zoe king", "--like", tmp_path / "who.jpg", *db)) == "b4"
    with mien.Gallery(db[1]) as gallery:
        assert len(gallery.find(like=portrait("c8"), until=datetime.date(2020, 7, 14))) == 2


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["Zoey Kong"], 'did you mean "Zoë King"'),
        (["king"], "Zoë King"),
        ([], "give a NAME"),
        (["--since", "14.7.2019"], "year first"),
    ],
)
def test_a_wrong_search_says_what_would_do(cli, db, args, cause):
    run = cli("find", *args, *db)
    assert (run.status, run.out, cause in run.err) == (2, "", True)


@pytest.mark.parametrize("option", ["--copy", "--link"])
def test_whole_photos_are_given_once_and_over_no_file(cli, db, album, tmp_path, option):
    (out := tmp_path / "out").mkdir()
    (out / "h1.jpg").write_text("mine")
    (album / "h2.jpg").chmod(0o600)
    for _ in range(2):
        assert cli("find", "Lucja", option, out, *db).status == 0
        assert sorted(os.listdir(out)) == ["b4.jpg", "h1-2.jpg", "h1.jpg", "h2.jpg"]
    assert (out / "h1-2.jpg").read_bytes() == (album / "h1.jpg").read_bytes()
    assert ((out / "h1.jpg").read_text(), (out / "h2.jpg").stat().st_mode & 0o777) == (
        "mine",
        0o600,
    )


def test_an_offline_photo_is_counted_and_not_piped(cli, db, album):
    (album / "h1.jpg").unlink()
    run = cli("find", "Lucja", *db)
    assert (stems(run), "1 more photo offline" in run.err) == ("b4 h2", True)
    assert [r["offline"] for r in cli("find", "Lucja", *db, "--json").records] == [
        False,
        True,
        False,
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs any bytes in a name")
def test_a_pipe_gets_the_very_paths_and_no_model_is_loaded(cli, db, album):
    odd = (album / "h1.jpg").rename(album / os.fsdecode(b"a\n\xff.jpg"))
    cli("scan", album, *db)
    command = [sys.executable, "-X", "importtime", "-m", "mien", "find", "Lucja", "-0", *db]
    run = subprocess.run(command, capture_output=True)
    assert os.fsencode(odd) in run.stdout.split(b"\0")
    assert b"numpy" not in run.stderr


def test_identify_takes_the_scanned_faces_and_only_confirmed_ones_as_evidence(
    cli, db, album, monkeypatch
):
    monkeypatch.setattr("mien.gallery.analysis._SETTLED_NS", 0)
    cli("scan", album, *db)
    fresh = cli("identify", album, *db, "--json", "--no-cache").records
    monkeypatch.setattr(mien.Engine, "detect", pytest.fail)
    assert cli("identify", album, *db, "--json").records == fresh
    h1, h2 = (record["faces"][0]["score"] for record in fresh[-2:])
    assert h1 < h2  # h1 is only guessed, and so is not matched with itself
