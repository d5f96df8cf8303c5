import csv
import sys
from itertools import combinations

import numpy as np
import pytest
from PIL import Image


def test_the_whole_table_its_report_and_its_exports(cli, six_people, tmp_path):
    args = "--all", "--json", "--report", tmp_path, "--crops", tmp_path / "crops"
    run = cli("bench", "verify", six_people, *args)
    assert run.status == 0
    rows = {row["method"]: row for row in run.records}
    assert "0 of 24 photos" in rows["mien"]["note"] and "--as-is" in rows["mien"]["note"]
    assert {"lzm-2 l2ml l1 knn", "gabor wpca cosine threshold", "the cohort"} <= set(rows)
    assert {"roc.png", "det.pdf", "histograms.svg"} <= {path.name for path in tmp_path.iterdir()}
    assert "mien bench verify" in (tmp_path / "table.md").read_text("utf-8").splitlines()[-1]
    assert r"true at 0.1\% \\" in (tmp_path / "table.tex").read_text("utf-8")
    assert Image.open(tmp_path / "crops" / "person 3" / "1.png").size == (96, 96)
    with open(tmp_path / "scores.csv") as file:
        pairs = list(csv.DictReader(file))
    right = [(float(pair["mien"]) >= 0) == (pair["same"] == "1") for pair in pairs]
    assert 100 * np.mean(right) == pytest.approx(rows["mien"]["accuracy"], abs=0.01)
    assert cli("bench", "verify", six_people, "--json").records == run.records[:1]


def test_own_methods_and_features_join_the_table(cli, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "mine.py").write_text(
        "from mien.features import LBPHistograms\n"
        "from mien.recognition import PairMatcher\n"
        "lbp = LBPHistograms(scales=0)\n"
        "def pixels(crops): return crops[:, ::4, ::4]\n"
    )
    paths = sorted(path.relative_to(people) for path in people.glob("*/*"))
    names = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    np.savez("oracle.npz", paths=list(map(str, paths)), features=np.eye(12)[names])
    methods = [f"--method=mine:{name}" for name in ("lbp", "pixels", "PairMatcher")]
    run = cli("bench", "verify", people, *methods, "--features", "oracle.npz", "--json")
    rows = {row["method"]: row for row in run.records}
    assert rows["oracle"]["accuracy"] == 100 and rows["mien"]["accuracy"] > 70
    assert all(rows[method[9:]]["auc"] > 80 for method in methods)
    np.savez("short.npz", paths=list(map(str, paths[1:])), features=np.eye(47))
    assert "person 0" in cli("bench", "verify", people, "--features", "short.npz").err


def test_a_labelled_list_and_the_unrestricted_protocol(cli, people, tmp_path, monkeypatch):
    monkeypatch.setattr("mien.datasets.pair_protocols.FOLDS", 3)  # for speed
    photos = sorted(people.glob("*/[012].jpg"))
    rows = [(a, b, a.parent == b.parent) for a, b in combinations(photos, 2)]
    rows = [row for row in rows if row[2]] + [row for row in rows if not row[2]][::17]
    (tmp_path / "list.csv").write_text(
        "A;B;Same\n" + "".join("{};{};{}\n".format(*r) for r in rows)
    )
    assert cli("bench", "verify", tmp_path / "list.csv", "--json").records[0]["auc"] > 95
    (row,) = cli("bench", "verify", people, "--protocol", "unrestricted", "--json").records
    assert (row["protocol"], row["auc"] > 70) == ("unrestricted", True)


def test_the_shipped_model_keeps_its_promise_on_reserved_studio_people(cli, data):
    (row,) = cli("bench", "rates", data / "muct", "--json").records
    assert row["false_same"] <= 0.3
    assert row["true_same"] >= 80
