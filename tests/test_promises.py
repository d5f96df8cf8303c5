"""The shipped models' figures on the reserved people. Each limit lies just short of the figure in
the model card, so that a change which makes a model worse fails."""

import pytest

import mien
from mien.pipeline.stages import SHIPPED, SHIPPED_MODELS, origins, read_stages


def rows(run):
    assert run.status == 0, run.err
    return {(row["dataset"], row["protocol"]): row for row in run.records}


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_every_shipped_stage_records_its_data_teachers_and_command(name):
    stages = read_stages(name)
    recorded = origins(stages)
    assert set(recorded) == {stage for stage in stages if stage != "id" and " " not in stage}
    assert all(one["command"].startswith("mien ") and one["data"] for one in recorded.values())
    taught = {stage for stage, one in recorded.items() if one["teachers"]}
    assert "spotter" in taught
    assert (taught == {"spotter"}) == (name == "classic")
    assert "lfw" not in recorded["spotter"]["data"] | recorded["landmarks"]["data"]


def test_the_shipped_files_stay_small_and_classic_keeps_its_id():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 25e6
    assert mien.Engine("classic").model.id == "2a51e256c9589375"


def test_pair_accuracy_on_web_photos(cli, data):
    (row,) = cli("bench", "verify", data / "cfp", "--no-cache", "--json").records
    assert row["accuracy"] > 97.5


@pytest.mark.parametrize(("model", "least"), [("default", 84), ("classic", 50)])
def test_few_strangers_and_most_true_pairs_are_called_the_same(cli, data, model, least):
    folders = (data / name for name in ("lfw", "cfp", "muct", "imm", "fgnet"))
    found = rows(cli("bench", "rates", *folders, "--model", model, "--json"))
    assert found["lfw", "reserved"]["true_same"] > least
    for name in ("lfw", "cfp", "pooled", "fgnet"):
        assert found[name, "reserved"]["false_same"] <= 0.15, name
        assert found[name, "reserved"]["true_different"] <= 4, name


@pytest.mark.parametrize("model", SHIPPED_MODELS)
def test_children_are_not_taken_for_each_other_nor_ruled_out_as_grown_ups(cli, data, model):
    found = rows(cli("bench", "rates", data / "fgnet", "--everyone", "--model", model, "--json"))
    assert len(found) == 10
    assert max(row.get("false_same", 0) for row in found.values()) <= 0.6
    assert max(row["true_different"] for row in found.values()) <= 4


def test_members_are_named_and_photos_grouped(cli, data, monkeypatch):
    monkeypatch.setattr("mien.evaluation.verdicts.gallery.SIZES", (50,))
    named = rows(cli("bench", "gallery", data / "lfw", "--json"))["lfw", "50"]
    assert named["strangers_named"] <= 1
    assert named["named_rightly"] > 88
    grouped = rows(cli("bench", "group", data / "cfp", "--json"))["cfp", "reserved"]
    assert grouped["precision"] >= 99
    assert grouped["recall"] > 85


def test_one_assigned_face_finds_most_of_a_persons_photos_and_no_others(cli, data):
    (row,) = cli("bench", "find", data / "cfp", "--json").records
    assert row["precision"] >= 99
    assert row["recall"] > 84
