import shutil
from functools import partial

import numpy as np
import pytest
from PIL import Image

from mien.datasets.landmark_splits import LandmarkSplit
from mien.datasets.landmarks import MarkedFace
from mien.evaluation.landmarks.benchmark import prepared
from mien.landmarks import LandmarkCascade

SPOTS = np.array([[20, 22], [44, 22], [32, 34], [23, 46], [41, 46]])


def write_pts(path, points):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, points + 1, "%.3f", header="{", footer="}", comments="")


@pytest.fixture(autouse=True)
def short_cascade(monkeypatch):
    short = partial(LandmarkCascade, radii=(7, 11), n_components=20)
    monkeypatch.setattr("mien.training.landmarks.LandmarkCascade", short)
    monkeypatch.setattr("mien.training.crops._COPIES", 3)


@pytest.fixture
def spots(tmp_path):
    """Faces of five bright spots. `guess` holds points that are 5% of the eye distance off."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:64, :64]
    for part, count in (("train", 12), ("test-common", 3), ("test-challenging", 2)):
        for index in range(count):
            points = SPOTS + rng.normal(0, 1, SPOTS.shape)
            write_pts(tmp_path / f"spots/{part}/{index}.pts", points)
            off = 0.05 * np.linalg.norm(points[1] - points[0])
            write_pts(tmp_path / f"guess/{part}/{index}.pts", points + np.array([0, off]))
            glow = np.max([np.exp(-((x - a) ** 2 + (y - b) ** 2) / 20) for a, b in points], axis=0)
            Image.fromarray(np.uint8(250 * glow)).save(tmp_path / f"spots/{part}/{index}.png")
    return tmp_path / "spots"


def test_all_compares_the_six_methods_with_predictions_and_reports_them(cli, spots, tmp_path):
    options = ("--predictions", tmp_path / "guess", "--report", tmp_path / "out", "--eyes", 0, 1)
    run = cli("bench", "landmarks", spots, "--all", "--json", *options)
    assert run.status == 0
    methods = (
        "predictions",
        *(models := ("aam-grey-pca", "aam-grey-lpp", "aam-pca", "aam-lpp")),
        "cascade-pca",
        "cascade",
    )
    assert [(row["dataset"], row["method"], row["protocol"]) for row in run.records] == [
        ("spots", method, part)
        for method in methods
        for part in ("test-common", "test-challenging")
    ]
    assert run.records[0]["error"] == pytest.approx(5, abs=0.01)
    assert run.records[0]["auc"] == pytest.approx(37.5, abs=0.1)
    assert len({row["error"] for row in run.records[2:]}) == 12
    assert all(row["error"] < 8 and "jittered" in row["note"] for row in run.records)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        *("table.md", "table.csv", "table.tex", "errors.csv"),
        *("curves.png", "curves.pdf", "curves.svg"),
        *(f"fits-{method}.png" for method in methods),
        *(f"modes-{model}.png" for model in models),
    }


def test_the_default_trains_a_cascade_for_another_scheme_and_prints_a_table(cli, spots):
    shutil.move(spots / "test-common", spots / "train/more")
    run = cli("bench", "landmarks", spots / "train")
    assert run.status == 0
    assert all(word in run.out for word in ("held-out", "cascade", "failure rate", "diagonal"))
    assert "aam" not in run.out


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "guess/test-common/1.pts").unlink(), "cannot tell which 1.pts"),
        (lambda root: shutil.rmtree(root / "guess"), "guess: no such folder"),
        (lambda root: [p.unlink() for p in root.glob("guess/*/2.pts")], "no 2.pts for"),
        (lambda root: write_pts(root / "guess/test-common/1.pts", SPOTS[:4]), "1.pts: has 4"),
        (lambda root: write_pts(root / "spots/train/0.pts", SPOTS[:4]), "0.pts: has 4"),
        (lambda root: (root / "spots/train/3.png").unlink(), "3.pts: there is no picture"),
        (lambda root: (root / "spots/train/3.png").write_bytes(b""), "3.png: the file is empty"),
        (lambda root: shutil.rmtree(root / "spots/train"), "at least 10 training faces"),
    ],
)
def test_bad_input_is_named(cli, spots, tmp_path, spoil, message):
    spoil(tmp_path)
    run = cli("bench", "landmarks", spots, "--predictions", tmp_path / "guess")
    assert run.status == 2 and " cascade " not in run.out
    assert message in run.err


def test_a_stored_model_is_refused_where_it_cannot_apply(cli, spots):
    assert "fits 68 points" in cli("bench", "landmarks", spots, "--model", "mine").err
    assert "--model cannot" in cli("bench", "landmarks", spots, "--model", "mine", "--all").err


def test_300w_scores_the_shipped_cascade_beside_its_own_true_points(cli, data):
    run = cli("bench", "landmarks", data / "300w", "--predictions", data / "300w", "--json")
    errors = {(row["method"], row["protocol"]): row["error"] for row in run.records}
    assert errors["predictions", "test-common"] == errors["predictions", "test-challenging"] == 0
    assert errors["cascade", "test-common"] <= 3.8
    assert errors["cascade", "test-challenging"] <= 9.9
    assert all("partial copy" in row["note"] for row in run.records)


def test_a_face_with_a_hidden_eye_corner_is_left_out_and_counted():
    faces = [MarkedFace(f"{name}.png", SPOTS.astype(float)) for name in "abc"]
    faces[0].points[1] = faces[2].points[4] = np.nan
    split = LandmarkSplit("spots", [], faces, {"all": [0, 1, 2], "pose": [0], "light": [2]})
    with prepared(split, (0, 1)) as benchmark:
        assert benchmark.split.protocols == {"all": [0, 1], "light": [1]}
        assert "hidden eye corner: 1." in benchmark.split.note
        assert np.isfinite([face.box for face in benchmark.split.test]).all()
