import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import mien


def test_the_demo_owns_up_to_its_altered_copy_and_draws(cli, tmp_path):
    run = cli("demo", "-o", tmp_path / "demo.png")
    assert run.status == 0
    verdicts = [line.split(": ")[1].split()[0] for line in run.out.splitlines()[:3]]
    assert verdicts == ["same", "different", "unsure"]
    assert "altered copy" in run.out
    assert Image.open(tmp_path / "demo.png").width > 1000


def test_detect_gives_an_object_for_each_input_and_goes_on_after_bad_ones(cli, photos):
    (photos / "cut.jpg").write_bytes((photos / "hopper.jpg").read_bytes()[:9000])
    (photos / "empty.jpg").touch()
    run = cli("detect", photos, photos / "missing.jpg", "--json", "--exclude", "*2.png")
    assert run.status == 3
    coffee, collins, cut, empty, hopper, missing = run.records
    assert [len(record["faces"]) for record in (coffee, collins, hopper)] == [0, 1, 1]
    assert np.shape(collins["faces"][0]["landmarks"]) == (68, 2)
    for record, cause in ((cut, "cut off"), (empty, "empty"), (missing, "no such file")):
        assert cause in record["error"]
    assert cli("detect", photos / "empty.jpg").status == 2


def test_drawing_into_the_photos_own_folder_changes_no_photo(cli, photos):
    (photos / "hopper.png").write_bytes((photos / "collins2.png").read_bytes())
    before = {path: path.read_bytes() for path in photos.iterdir()}
    for _ in range(2):
        assert cli("detect", photos, "--draw", photos).status == 0
        assert len(list(photos.iterdir())) == 2 * len(before)
    assert all(path.read_bytes() == data for path, data in before.items())


def test_a_name_cannot_steer_the_terminal(cli):
    assert "\x1b" not in cli("detect", "a\x1b[2Jb.jpg").err


@pytest.mark.parametrize(
    ("other", "status", "word"),
    [("collins2.png", 0, "same"), ("hopper.jpg", 1, "different"), ("coffee.jpg", 2, "no face")],
)
def test_verify_answers_by_its_exit_status(cli, photos, other, status, word):
    run = cli("verify", photos / "collins.jpg", photos / other, "--json")
    (record,) = run.records
    assert run.status == status
    assert word in record.get("verdict", record.get("error"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("a,b\ncollins.jpg,collins2.png\nhopper.jpg,gone.jpg\ncollins.jpg,hopper.jpg\n", "utf-8"),
        (
            "My pairs\r\n\r\nNote; B ;A\r\nx;collins2.png;collins.jpg\r\n;;\r\n"
            'é;gone.jpg;hopper.jpg\r\n;"hopper.jpg";collins.jpg',
            "utf-16",
        ),
    ],
)
def test_a_list_of_pairs_is_read_as_people_save_it(cli, photos, text, encoding):
    (photos / "pairs.csv").write_bytes(text.encode(encoding))
    run = cli("verify", "--pairs", photos / "pairs.csv", "--json")
    assert run.status == 3
    assert [record.get("verdict") for record in run.records] == ["same", None, "different"]
    assert run.records[1] == {"a": "hopper.jpg", "b": "gone.jpg", "error": "gone.jpg: no such file"}


def test_explain_draws_but_never_over_a_photo(cli, photos):
    pair, before = (
        (photos / "collins.jpg", photos / "collins2.png"),
        (photos / "collins2.png").read_bytes(),
    )
    for _ in range(2):
        assert cli("verify", *pair, "--explain", photos / "why.png").status == 0
    assert Image.open(photos / "why.png").width == 1000
    assert cli("verify", *pair, "--explain", pair[1]).status == 2
    assert pair[1].read_bytes() == before


def test_embed_writes_a_row_for_each_face(cli, photos, tmp_path):
    assert cli("embed", photos, "-o", tmp_path / "faces.npz").status == 0
    with np.load(tmp_path / "faces.npz") as saved:
        assert (len(saved["paths"]), saved["boxes"].shape) == (3, (3, 4))
        template = mien.Template.from_bytes(saved["serialised"][2])
        assert template == mien.embed(str(saved["paths"][2]))
        assert (saved["templates"][2] == template.vector).all()
        assert saved["model"] == template.model
    before = (tmp_path / "faces.npz").read_bytes()
    assert cli("embed", photos / "gone.jpg", "-o", tmp_path / "faces.npz").status == 2
    assert (tmp_path / "faces.npz").read_bytes() == before
    assert cli("embed", photos / "coffee.jpg", "-o", tmp_path / "none.npz").status == 0


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["verify", "a.jpg"], "two pictures"),
        (["verify", "a.jpg", "b.jpg", "--fmr", "5"], "rate"),
        (["verify", "--pairs", "gone.csv"], "gone.csv"),
        (["detect", "a.jpg", "--model", "gone"], "no such model"),
        (["embed", "a.jpg", "-o", "a.jpg"], ".npz"),
        (["train", "matcher", "gone", "-o", "model"], "no such folder"),
        (["bench", "verify", "gone"], "no such folder"),
    ],
)
def test_a_wrong_call_names_the_cause(cli, args, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli(*args)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err
    assert not list(tmp_path.iterdir())


def test_help_loads_nothing_heavy_and_matching_needs_no_scikit_learn(photos):
    code = (
        "import sys, mien.cli; assert 'numpy' not in sys.modules;"
        "import mien; assert mien.verify(*sys.argv[1:]); assert 'sklearn' not in sys.modules"
    )
    pair = photos / "collins.jpg", photos / "collins2.png"
    assert subprocess.run([sys.executable, "-c", code, *pair]).returncode == 0


def test_a_picture_can_come_through_a_pipe(photos):
    command = [sys.executable, "-m", "mien", "verify", "/dev/stdin", photos / "collins2.png"]
    assert subprocess.run(command, input=(photos / "collins.jpg").read_bytes()).returncode == 0


def test_scores_are_not_written_over_another_file(cli, photos):
    (photos / "mine.csv").write_text("a,b\n")
    assert cli("bench", "verify", photos, "--scores", photos / "mine.csv").status == 2
    assert (photos / "mine.csv").read_text() == "a,b\n"


def test_grouping_again_is_misled_neither_by_a_typo_nor_by_earlier_crops(cli, photos):
    cli("group", photos, "--out", photos / "people", "--min-photos", "1")
    crops = sorted((photos / "people").rglob("*.jpg"))
    assert cli("group", "typo", photos / "hopper.jpg", "--out", photos / "people").status == 2
    assert sorted((photos / "people").rglob("*.jpg")) == crops != []
    assert len(cli("group", photos, "--json").records) == 4


def test_a_gallery_check_notices_one_face_under_two_names(cli, photos, tmp_path):
    for name in ("Ada", "Eve"):
        cli("enroll", "--name", name, photos / "hopper.jpg", "--gallery", tmp_path / "db")
    (health,) = cli("gallery", "check", "--gallery", tmp_path / "db", "--json").records
    assert "Ada and Eve" in health["warnings"][0]


def test_embed_replaces_its_own_file_and_no_other(cli, photos, tmp_path):
    own, other = tmp_path / "own.npz", tmp_path / "other.npz"
    np.savez(other, paths=["mine"], templates=[1])
    before = other.read_bytes()
    assert [cli("embed", photos, "-o", path).status for path in (own, own, other)] == [0, 0, 2]
    assert other.read_bytes() == before


@pytest.mark.parametrize(
    ("option", "name"), [("--report", "table.csv"), ("--crops", "person 0/0.png")]
)
def test_a_benchmark_replaces_its_own_files_and_no_others(cli, people, tmp_path, option, name):
    mine = tmp_path / "mine" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    folders = tmp_path / "mine", tmp_path / "new", tmp_path / "new"
    assert [cli("bench", "verify", people, option, path).status for path in folders] == [2, 0, 0]
    assert mine.read_text() == "mine"
