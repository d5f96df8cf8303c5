import csv
import sys

import numpy as np
import pytest
import scipy.ndimage
from PIL import Image


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("bench") / r"$\my_{people$", np.random.default_rng(0)
    for person in "abc":
        (root / person).mkdir(parents=True)
        face = 128 + 200 * scipy.ndimage.gaussian_filter(random.normal(size=(50, 40)), 1.5)
        for index in range(3):
            noisy = np.clip(face + random.normal(0, 3, face.shape), 0, 255)
            Image.fromarray(noisy.astype(np.uint8)).save(root / person / f"{index}.png")
    return root


def test_default_is_one_row(cli, folder):
    run = cli("bench", "identify", folder, "--train", 1, "--splits", 2, "--json")
    names = {"dataset": folder.name, "protocol": "1 a person, 2 splits", "method": "FaceIdentifier"}
    assert run.records == [names | {"accuracy": 100, "standard_error": 0, "tests": 6}]


def test_all_gives_every_table_and_a_report(cli, folder, tmp_path):
    options = "--train", 2, "--splits", 1, "--all", "--report", tmp_path, "--json"
    run = cli("bench", "identify", folder, *options)
    assert list(dict.fromkeys(record.get("section") for record in run.records)) == [
        *(None, "Transforms", "Baselines", "Statistics", "Block size", "Scales and orientations"),
        *("Single bands", "Fusion", "Classifiers"),
    ]
    assert {r["accuracy"] for r in run.records if r.get("section") == "Transforms"} == {100}
    with open(tmp_path / "match-rank.csv", encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) == 3 * len(run.records)
    assert "boosted LDA" in (tmp_path / "table.md").read_text("utf-8")
    for name in ("match-rank.png", "pyramid.png"):
        with Image.open(tmp_path / name) as image:
            assert np.std(image) > 10


def test_own_estimators_join_the_table(cli, folder):
    own = "--method", "sklearn.svm:SVC", "--method", "sklearn.dummy:DummyClassifier"
    lines = cli("bench", "identify", folder, "--splits", 1, *own).out.splitlines()
    assert any("sklearn.svm:SVC" in line and "100.00" in line for line in lines)
    assert any("DummyClassifier" in line and "33.33" in line for line in lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--train", 3), "at least 4 different pictures"),
        (("--method", "math:pi"), "expected a function, or fit with predict"),
        (("--method", "sklearn.neighbors:KNeighborsClassifier"), "ValueError: Expected n_neigh"),
    ],
)
def test_mistakes_end_with_their_cause(cli, folder, options, message):
    run = cli("bench", "identify", folder, "--splits", 1, *options)
    assert run.status == 2
    assert message in run.err


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "for_both.py").write_text(
        "from mien.features import LBPHistograms\n"
        "from mien.recognition import PairMatcher\n"
        "def pixels(crops): return crops[:, ::4, ::4] - crops.mean(axis=0)[::4, ::4]\n"
        "class Failing(LBPHistograms):\n"
        "    def transform(self, crops): raise RuntimeError('half way')\n"
    )


@pytest.mark.parametrize("bench", ["identify", "verify"])
def test_one_method_or_file_of_features_works_in_both_benchmarks(
    cli, people, six_people, mine, bench
):
    folder = people if bench == "identify" else six_people
    cli("embed", folder, "-o", "ours.npz")
    names = [f"for_both:{name}" for name in ("pixels", "LBPHistograms", "PairMatcher")]
    options = ["--splits", 1] if bench == "identify" else []
    options += [part for name in names for part in ("--method", name)]
    run = cli("bench", bench, folder, *options, "--features", "ours.npz", "--json")
    rows = {row["method"]: row["accuracy"] for row in run.records}
    assert run.status == 0 and all(rows[name] > 50 for name in [*names, "ours"])


def test_a_run_that_fails_keeps_its_finished_rows(cli, folder, mine, tmp_path):
    run = cli("bench", "identify", folder, "--method", "for_both:Failing", "--report", "out")
    assert run.status == 2 and "half way" in run.err and "FaceIdentifier" in run.out
    assert "FaceIdentifier" in (tmp_path / "out" / "table.md").read_text("utf-8")


def test_the_rows_before_an_own_function_are_kept_if_it_is_interrupted(
    cli, folder, tmp_path, monkeypatch
):
    (tmp_path / "stopped.py").write_text("def slow(crops): raise KeyboardInterrupt")
    monkeypatch.syspath_prepend(tmp_path)
    run = cli("bench", "identify", folder, "--method", "stopped:slow", "--report", tmp_path / "r")
    assert run.status == 130
    assert len((tmp_path / "r" / "table.csv").read_text().splitlines()) > 1
