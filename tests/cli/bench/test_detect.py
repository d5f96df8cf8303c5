import math

import pytest

from mien.datasets.fddb import Ellipse, read_fddb
from mien.evaluation.detect.benchmark import overlap


@pytest.fixture
def fddb(tmp_path, collins):
    """As published. Her face is marked in one scene; in the other, a place where there is none."""
    (folder := tmp_path / "fddb" / "originalPics" / "2002").mkdir(parents=True)
    for name in ("img_1", "img_2"):
        collins.save(folder / f"{name}.jpg")
    (lists := tmp_path / "fddb" / "FDDB-folds").mkdir()
    (lists / "FDDB-fold-06-ellipseList.txt").write_text(
        "2002/img_1\r\n1\r\n66 45 -1.52 224 114  1\r\n\r\n2002/img_2\n1\n20 15 1.57 400 400  1\n"
    )
    return tmp_path / "fddb"


def test_the_overlap_of_ellipses_is_that_of_their_geometry():
    circle = Ellipse(10, 10, 0, 5j)
    assert overlap(circle, Ellipse(20, 10, 1, 5j)) == pytest.approx(0.5, abs=0.01)
    lens = 2 * math.pi / 3 - 3**0.5 / 2
    assert overlap(circle, Ellipse(10, 10, 2, 15j)) == pytest.approx(
        lens / (2 * math.pi - lens), abs=0.01
    )
    cross = 4 * math.atan(0.5) / math.pi
    crossed = overlap(Ellipse(20, 10, 0.3, 0), Ellipse(20, 10, 0.3 + math.pi / 2, 0))
    assert crossed == pytest.approx(cross / (2 - cross), abs=0.01)


def test_the_benchmark_counts_faces_and_unmarked_boxes_and_draws_its_curve(cli, fddb, tmp_path):
    own, discrete, continuous = cli(
        "bench", "detect", fddb, "--json", "--report", tmp_path / "r"
    ).records
    assert (own["accuracy"], own["found_at_20_to_40_px"], own["unmarked"]) == (100, 0, 1)
    assert discrete["found_at_10_false"] == 50
    assert 30 < continuous["found_at_10_false"] < 50
    assert {"roc.png", "roc.csv"} < {path.name for path in (tmp_path / "r").iterdir()}


def test_a_renumbered_copy_gets_its_ellipses_back(fddb):
    for name in ("Annotations", "JPEGImages"):
        (fddb / name).mkdir()
    (fddb / "JPEGImages" / "000007.jpg").touch()
    box = "<xmin>384</xmin><ymin>379</ymin><xmax>415</xmax><ymax>420</ymax>"
    (fddb / "Annotations" / "000007.xml").write_text(
        f"<a><object><bndbox>{box}</bndbox></object></a>"
    )
    (scene,) = read_fddb(fddb, [6])
    assert scene.faces == (Ellipse(20, 15, 1.57, 400 + 400j),)


def test_a_list_that_is_cut_off_and_a_missing_fold_are_named(cli, fddb):
    assert "folds 5" in cli("bench", "detect", fddb, "--folds", "5").err
    (fddb / "FDDB-folds" / "FDDB-fold-07-ellipseList.txt").write_text(
        "2002/img_1\n2\n1 2 3 4 5 1\n"
    )
    run = cli("bench", "detect", fddb)
    assert (run.status, "fold-07" in run.err) == (2, True)
