import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import mien
from mien.pipeline.stages import load_model


@pytest.mark.parametrize("features", ["zernike", "Steerable, gradients"])
def test_a_trained_matcher_tells_its_people_apart(cli, people, tmp_path, features):
    model = tmp_path / "own.mien"
    run = cli("train", "matcher", people, "-o", model, "--features", features)
    assert run.status == 0
    assert "cannot be promised" in run.out
    engine = mien.Engine(model)
    a, b, c = (people / name for name in ("person 0/0.jpg", "person 0/1.jpg", "person 2/0.jpg"))
    assert engine.verify(a, b).score > engine.verify(a, c).score
    assert not engine.verify(a, c)
    with pytest.raises(mien.ModelError, match="made by the model"):
        engine.verify(mien.embed(a), b)


def test_calibration_promises_only_what_its_people_support(cli, people, tmp_path):
    model, photo = tmp_path / "own.mien", people / "person 0" / "0.jpg"
    refused = cli("calibrate", people, "-o", model, "--fmr", "0.001")
    assert (refused.status, model.exists()) == (2, False)
    assert "0.046" in refused.err  # 3 in 66 pairs of people

    assert "down to 0.046" in cli("calibrate", people, "-o", model).out
    assert cli("verify", photo, photo, "--model", model, "--fmr", "0.01").status == 2
    assert "estimate" in cli("verify", photo, photo, "--model", model).err
    own, shipped = load_model(model), load_model()
    assert own.id == shipped.id
    assert own.calibration.threshold(0.001) >= shipped.calibration.threshold(0.001)
    engine = mien.Engine(own, fmr=0.05)
    templates = [engine.embed(path) for path in sorted(people.glob("*/0.jpg"))]
    false = [bool(engine.verify(a, b)) for n, a in enumerate(templates) for b in templates[:n]]
    assert np.mean(false) < 0.12


def test_too_few_people_and_a_foreign_output_are_refused(cli, people, photos, tmp_path):
    (tmp_path / "few").mkdir()
    photos.rename(tmp_path / "few" / "one")
    assert (
        "at least 6 people" in cli("train", "matcher", tmp_path / "few", "-o", tmp_path / "m").err
    )
    (tmp_path / "notes").write_text("mine")
    assert cli("calibrate", people, "-o", tmp_path / "notes").status == 2
    assert (tmp_path / "notes").read_text() == "mine"


def test_landmarks_and_detector_retrain_from_marked_pictures(cli, people, tmp_path, monkeypatch):
    monkeypatch.setattr("mien.training.crops._COPIES", 6)  # for speed
    marked, empty, model = tmp_path / "marked", tmp_path / "empty", tmp_path / "own.mien"
    marked.mkdir(), empty.mkdir()
    for number, path in enumerate(sorted(people.glob("*/0.jpg"))):
        (marked / f"{number}.jpg").write_bytes(path.read_bytes())
        rows = "".join(f"{x + 1} {y + 1}\n" for x, y in mien.detect(path)[0].landmarks)
        (marked / f"{number}.pts").write_text(f"version: 1\nn_points: 68\n{{\n{rows}}}\n")
    for name in ("grass", "gravel"):
        Image.fromarray(getattr(samples, name)()).save(empty / f"{name}.png")

    assert cli("train", "landmarks", marked, "-o", model).status == 0
    args = "--background", empty, "--model", model
    assert cli("train", "detector", marked, "-o", model, *args).status == 0
    assert load_model(model).id == load_model().id  # stored templates stay valid
    unseen = people / "person 3" / "2.jpg"
    found = mien.Engine(model).detect(unseen)[0].landmarks
    assert np.linalg.norm(found - mien.detect(unseen)[0].landmarks, axis=1).mean() < 3
