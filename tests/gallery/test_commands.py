import csv
import io
import os
import shutil
import subprocess
import sys

import pytest

from mien.storage.xmp import read_regions


@pytest.fixture
def db(cli, named, tmp_path):
    option = "--gallery", tmp_path / "people.db"
    run = cli("enroll", named, *option, "--json")
    assert (run.status, [record["name"] for record in run.records]) == (0, ["Collins", "Hopper"])
    return option


def test_identify_names_draws_and_tags(cli, db, photos, couple, tmp_path):
    couple.save(path := photos / "couple.jpg")
    run = cli(
        "identify",
        path,
        photos / "coffee.jpg",
        "gone.jpg",
        *db,
        "--json",
        "--xmp",
        "--draw",
        tmp_path / "drawn",
    )
    both, none, gone = run.records
    assert (run.status, none["faces"], gone["error"]) == (3, [], "no such file")
    assert [face["name"] for face in sorted(both["faces"], key=lambda f: f["box"])] == [
        "Collins",
        "Hopper",
    ]
    assert {name for name, _ in read_regions(path)} == {"Collins", "Hopper"}
    assert len(list(photos.glob("*.xmp"))) == 1 and len(os.listdir(tmp_path / "drawn")) == 2


def test_enroll_reports_each_photo_that_it_does_not_file(cli, db, named, photos, couple):
    shutil.copy(photos / "coffee.jpg", named / "Collins")
    shutil.copy(photos / "hopper.jpg", named / "stray.jpg")
    (named / "Nobody").mkdir()
    couple.save(named / "Nobody" / "both.jpg")
    run = cli("enroll", named, *db)
    assert run.status == 3 and run.out.count("already enrolled") == 2
    assert all(cause in run.err for cause in ("no face found", "2 faces", "no person's folder"))
    assert "--name" in cli("enroll", photos, *db).err
    assert "--name" in cli("enroll", photos / "hopper.jpg", *db).err


def test_enroll_takes_the_named_folders_of_group(cli, photos, couple, tmp_path):
    couple.save(photos / "couple.jpg")
    cli("group", photos, "--out", out := tmp_path / "out", "--min-photos", 2)
    (out / "unnamed-001").rename(out / "Eileen")
    option = "--gallery", tmp_path / "people.db"
    assert cli("enroll", out, *option).status == 0
    assert cli("gallery", "list", *option, "--json").records == [{"name": "Eileen", "photos": 3}]


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(cli, db, photos):
    name = '=cmd|"/c, 李"\x1b[2J[bold]'
    assert "\x1b" not in cli("gallery", "rename", "Hopper", name, *db).out
    for command in (
        ["gallery", "list"],
        ["identify", photos / "hopper.jpg"],
        ["enroll", "--name", name, photos / "hopper.jpg"],
    ):
        assert '=cmd|"/c, 李"\\x1b[2J[bold]' in cli(*command, *db).out
        rows = list(csv.DictReader(io.StringIO(cli(*command, *db, "--csv").out)))
        assert rows[0]["name"] == f"'{name}"
    assert cli("gallery", "list", *db, "--csv", "--json").status == 2


def test_upkeep_works_without_the_photos(cli, db, named, photos, other_model):
    shutil.rmtree(named)
    identify = "identify", photos / "collins2.png", *db, "--model", other_model, "--json"
    refused = cli(*identify)
    assert (refused.status, refused.out) == (2, "") and "gallery upgrade" in refused.err
    assert "2 photos moved" in cli("gallery", "upgrade", *db, "--model", other_model).out
    assert cli(*identify).records[0]["faces"][0]["name"] == "Collins"
    assert "collins.jpg" in cli("gallery", "list", "Collins", *db).out
    assert cli("gallery", "remove", "Collins", *db).status == 0
    assert cli("gallery", "remove", "Collins", *db).status == 2
    assert b"ollins" not in db[1].read_bytes().replace(os.fsencode(named), b"")
    assert "1 person, 1 face" in cli("gallery", "check", *db).out


def test_identify_needs_no_scikit_learn(db, photos):
    command = [sys.executable, "-X", "importtime", "-m", "mien", "identify", photos, *db]
    run = subprocess.run(command, capture_output=True, text=True)
    assert "Collins" in run.stdout and "sklearn" not in run.stderr


def test_the_benchmark_draws_galleries_of_reserved_people(cli, people):
    run = cli("bench", "gallery", people, "--json")
    assert run.records[0]["protocol"] == "1" and run.records[0]["named_rightly"] > 90
