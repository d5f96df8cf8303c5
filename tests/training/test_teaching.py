"""Teaching a matcher, with the shipped models for teachers."""

import shutil
import sys

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

import mien
from mien.images import Picture
from mien.landmarks.shapes import to_complex, to_points
from mien.pipeline.stages import fitter_of, origins, read_stages
from mien.storage.rows import RowFile
from mien.training.teaching import blends, lessons
from mien.training.teaching.hardships import as_photographed

QUICK = "--teacher", "classic", "--features", "zernike", "--made-up", "60"


@pytest.fixture(scope="module")
def portraits(collins, hopper):
    mean = fitter_of({}).search.mean
    made = [
        blends.portrait(Picture(image), to_complex(mien.detect(image)[0].landmarks), mean)
        for image in (collins, hopper)
    ]
    return blends.Portraits(*map(np.array, zip(*made, strict=True)), np.arange(2))


def test_the_warp_is_scipys_thin_plate_spline(portraits):
    start, end = (np.r_[shape, blends._ANCHORS] for shape in portraits.shapes)
    spline = RBFInterpolator(to_points(start) / blends.RADIUS, to_points(end), smoothing=0.005)
    expected = to_complex(spline(to_points(blends._NODES.ravel()) / blends.RADIUS))
    assert np.abs(blends._spline(portraits.shapes[0]) @ end - expected).max() < 0.1


def test_a_made_up_face_is_a_face_whose_points_are_where_it_says(portraits):
    rng, errors = np.random.default_rng(0), []
    for _ in range(8):
        pixels, shape = portraits.blend(rng)
        errors.append(np.abs(to_complex(mien.detect(pixels)[0].landmarks) - shape).mean())
        assert as_photographed(pixels, shape, rng).shape == pixels.shape[:2]
    assert np.median(errors) < blends.RADIUS / 16


def test_a_row_that_a_kill_cut_off_is_written_again(tmp_path):
    table = RowFile(tmp_path / "rows", np.dtype([("n", "i4"), ("values", "f4", 3)]))
    table.extend((n, n) for n in range(3))
    table.path.write_bytes(table.path.read_bytes()[:-5])
    table.extend((n, n) for n in range(table.count, 4))
    assert table.rows["n"].tolist() == table.rows["values"][:, 2].tolist() == [0, 1, 2, 3]


def test_loose_photos_teach_a_model_also_if_the_run_is_cut_short(
    cli, people, tmp_path, monkeypatch
):
    loose, model = tmp_path / "loose", tmp_path / "own.mien"
    loose.mkdir()
    for number, path in enumerate(sorted(people.glob("*/*.jpg"))):
        shutil.copy(path, loose / f"{number}.jpg")
    seen, original = [], lessons.Lessons.seen

    def interrupted(self, number):
        if number == 150 and seen.count(number) == 1:  # once for the patches, now for its lesson
            raise KeyboardInterrupt
        seen.append(number)
        return original(self, number)

    monkeypatch.setattr(lessons.Lessons, "seen", interrupted)
    command = "train", "matcher", loose, "-o", model, *QUICK, "--jobs", "1"
    first = cli(*command)
    assert (first.status, "same command goes on" in first.err) == (130, True), first.err
    assert all(part.stat().st_mode & 0o077 == 0 for part in tmp_path.glob("own.mien.work/*"))
    seen.clear()
    second = cli(*command)
    assert (second.status, "Going on" in second.err) == (0, True), second.err
    assert min(seen) == 150
    assert sorted(path.name for path in tmp_path.iterdir()) == ["loose", "own.mien"]

    engine = mien.Engine(model)
    a, b, c = (people / name for name in ("person 0/0.jpg", "person 0/1.jpg", "person 2/0.jpg"))
    assert engine.verify(a, b).score > engine.verify(a, c).score
    assert not engine.verify(a, c)
    origin = origins(read_stages(model))["taught"]
    assert origin["data"] == {"loose": 48}
    assert [teacher["id"] for teacher in origin["teachers"]] == [mien.Engine("classic").model.id]
    assert origin["command"].startswith("mien train matcher loose -o own.mien --teacher classic")


def test_the_network_learns_from_two_teachers_and_is_used_without_pytorch(
    cli, process, people, tmp_path
):
    model, options = tmp_path / "own.mien", ("--form", "network", "--steps", "40")
    for person in people.iterdir():  # so few faces teach too little for people who are new
        shutil.copytree(person, tmp_path / "again" / f"{person.name} again")
    options += "--calibrate-on", tmp_path / "again"
    run = cli("train", "matcher", people, "-o", model, *QUICK, "--teacher", "default", *options)
    assert run.status == 0, run.err
    (tmp_path / "torch.py").write_text("raise ImportError")
    photos = people / "person 0" / "0.jpg", people / "person 0" / "1.jpg"
    (record,) = process("verify", *photos, "--model", model, "--json", cwd=tmp_path).records
    assert record["score"] > 0


def test_what_cannot_be_used_is_refused_at_the_start_by_name(cli, people, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons.Lessons, "seen", lambda *_: pytest.fail("the work began"))
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.mien").write_text("no model")
    monkeypatch.setitem(sys.modules, "torch", None)
    for extra, named in (
        (["--teacher", tmp_path / "notes.mien"], "notes.mien"),
        (["--teacher", tmp_path / "gone.mien"], "gone.mien"),
        ([tmp_path / "empty", *QUICK], "empty"),
        ([*QUICK, "--calibrate-on", tmp_path / "gone"], "gone"),
        ([*QUICK, "--form", "network"], "extra 'train'"),
        (["--steps", "5"], "--teacher"),
    ):
        run = cli("train", "matcher", people, *extra, "-o", tmp_path / "m")
        assert (run.status, named in run.err) == (2, True), run.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "notes.mien"]
