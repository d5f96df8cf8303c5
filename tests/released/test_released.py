"""What the first release wrote still opens and answers. `write_archive.py` made the archive."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import safetensors
import safetensors.numpy

import mien
from mien.gallery import schema
from mien.pipeline.stages import SHIPPED
from mien.recognition.grouping.names import is_unnamed

PAIR = "photos/collins0.jpg", "photos/collins2.jpg"


@pytest.fixture(autouse=True)
def _unpacked(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("people.db").chmod(0o600)


def answer(name):
    return json.loads(Path("answers.json").read_text())[name]


def test_a_template_keeps_its_bytes_and_its_score():
    stored = Path("collins.template").read_bytes()
    assert mien.Template.from_bytes(stored).to_bytes() == stored
    match = mien.verify(stored, PAIR[1])
    assert match.verdict == "same"
    assert match.score == pytest.approx(answer("verify")["score"], abs=0.01)


def test_stored_templates_select_the_model_that_made_them():
    stored = Path("collins.template").read_bytes()
    assert mien.embed(stored).model == mien.Engine("classic").model.id != mien.Engine().model.id
    groups = mien.group([stored, "photos/hopper0.jpg", PAIR[1]]).groups
    assert [[face.photo for face in group.faces] for group in groups] == [[0, 2], [1]]
    with pytest.raises(mien.ModelError, match="classic"):
        mien.verify(stored, mien.embed(PAIR[1]))


def test_a_gallery_says_once_that_an_upgrade_would_serve_it_and_then_moves(cli, caplog):
    shared = "--gallery", "people.db", "--json"
    assert [cli("identify", "photos", *shared).status for _ in range(2)] == [0, 0]
    assert caplog.text.count("mien gallery upgrade") == 1
    assert cli("gallery", "check", *shared).records[0]["model"] == "classic"

    refusal = cli("gallery", "upgrade", *shared).err  # the bare template cannot move
    assert ("--drop" in refusal, "Grace Hopper" in refusal) == (True, True)
    moved = cli("gallery", "upgrade", "--drop", *shared).records
    assert moved == [{"model": "default", "photos": 2, "dropped": 1}]
    assert cli("identify", PAIR[1], *shared).records[0]["faces"][0]["name"] == "Eileen Collins"
    assert (
        "filled by the model default" in cli("identify", PAIR[1], *shared, "--model", "classic").err
    )


def test_a_gallery_opens_whole_and_names_its_people(cli):
    with mien.Gallery("people.db") as gallery:
        people = [(person.name, person.photos) for person in gallery.people()]
        assert people == [("Eileen Collins", 2), ("Grace Hopper", 1)]
        assert [photo.crop[:2] for photo in gallery.photos("Eileen Collins")] == [b"\xff\xd8"] * 2
        assert gallery.photos("Grace Hopper")[0].crop is None  # enrolled as a bare template
        assert (gallery.check().damage, gallery.check().warnings) == ((), ())
        assert not gallery.enroll("Eileen Collins", PAIR[0])[0].added
        assert gallery.enroll("Grace Hopper", "photos/hopper1.jpg")[0].added
    run = cli("identify", PAIR[1], "photos/hopper2.jpg", "--gallery", "people.db", "--json")
    assert [r["faces"][0]["name"] for r in run.records] == ["Eileen Collins", "Grace Hopper"]


def test_a_calibrated_model_gives_its_verdict_and_takes_the_stored_templates(cli):
    with safetensors.safe_open("calibrated.partial", "np") as file:
        header = file.metadata()  # with the hash of every stage, which reading checks
    arrays = safetensors.numpy.load_file("calibrated.partial")
    for stage, name in (("landmarks", "landmarks"), ("matcher", "classic")):
        shipped = safetensors.numpy.load_file(SHIPPED / f"{name}.safetensors")
        arrays |= {key: array for key, array in shipped.items() if key.startswith(f"{stage}/")}
    safetensors.numpy.save_file(arrays, "calibrated.mien", header)

    (record,) = cli("verify", *PAIR, "--model", "calibrated.mien", "--json").records
    released = answer("calibrated")
    assert {key: record[key] for key in released} == pytest.approx(released, abs=0.01)
    engine = mien.Engine("calibrated.mien")
    assert engine.verify(Path("collins.template").read_bytes(), PAIR[0]).score > 0.8
    with mien.Gallery("people.db", engine) as gallery:
        assert gallery.identify(PAIR[0])[0].candidates[0].name == "Eileen Collins"


def test_corrected_folders_keep_every_correction(cli):
    def crops():
        return {path.as_posix() for path in Path("sorted").glob("*/*.jpg")}

    before = crops()
    run = cli("group", "photos", "--out", "sorted", "--json")
    groups = {Path(r["path"]).stem: r["faces"][0]["group"] for r in run.records}
    assert [groups[f"collins{n}"] for n in range(4)] == [*["Eileen Collins"] * 3, "Moved"]
    assert is_unnamed(groups["hopper0"])
    assert (groups["hopper2"], groups["hopper3"]) == (None, None)  # set aside, and deleted
    assert crops() == before

    enrolled = cli("enroll", "sorted", "--gallery", "new.db", "--json").records
    assert sorted({record["name"] for record in enrolled}) == ["Eileen Collins", "Moved"]


def test_a_migrated_gallery_keeps_its_ids_and_knows_its_photos_in_a_scan():
    with closing(sqlite3.connect("people.db")) as sql:
        rows = sql.execute("SELECT id, template, crop FROM photos").fetchall()
    with mien.Gallery("people.db") as gallery, closing(sqlite3.connect("people.db")) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (2,)
        query = "SELECT id, template, jpeg FROM faces LEFT JOIN crops ON face = id ORDER BY id"
        assert sql.execute(query).fetchall() == rows
        faces = [photo.faces[0] for photo in gallery.scan("photos")]
        assert [(face.id, face.confirmed) for face in faces[:2]] == [(1, True), (2, True)]
        assert [face.group for face in faces] == ["Eileen Collins"] * 4 + ["Grace Hopper"] * 4


def test_a_migration_that_fails_leaves_format_1(monkeypatch):
    before = Path("people.db").read_bytes()
    monkeypatch.setattr(schema, "_rest", lambda: ["no statement"])
    with pytest.raises(mien.MienError):
        mien.Gallery("people.db")
    assert Path("people.db").read_bytes() == before


def test_a_gallery_that_cannot_be_written_still_answers(monkeypatch):
    before = Path("people.db").read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)
    with mien.Gallery("people.db") as gallery:
        assert gallery.identify(PAIR[1])[0].name == "Eileen Collins"
        with pytest.raises(mien.MienError, match="read-only"):
            gallery.rename("Grace Hopper", "Grace")
    assert Path("people.db").read_bytes() == before


def test_changes_since_the_last_run_of_format_1_count_too(cli):
    Path("sorted/Moved").rename("sorted/Twin")
    next(Path("sorted").glob("*/collins1-*")).unlink()
    run = cli("group", "photos", "--out", "sorted", "--gallery", "all.db", "--json")
    assert [r["faces"][0]["group"] for r in run.records[:4]] == [
        "Eileen Collins",
        None,
        "Eileen Collins",
        "Twin",
    ]
    found = cli("find", "twin", "--gallery", "all.db").out.splitlines()
    assert str(Path("photos/collins3.jpg").absolute()) in found


@pytest.mark.parametrize(("settled", "group"), [("", "Moved"), ("unnamed-99", "unnamed-005")])
def test_an_unnamed_folder_of_format_1_follows_a_name_unless_it_was_settled(cli, settled, group):
    ledger = json.loads(Path("sorted/groups.json").read_text())
    Path("sorted/Eileen Collins").rename("sorted/unnamed-005")
    for entry in ledger["faces"].values():
        if entry["folders"] == ["Eileen Collins"]:
            entry.update(folders=["unnamed-005"], settled=settled)
    Path("sorted/groups.json").write_text(json.dumps(ledger))
    records = cli("group", "photos", "--out", "sorted", "--json").records
    assert [r["faces"][0]["group"] for r in records[:4]] == [*[group] * 3, "Moved"]
