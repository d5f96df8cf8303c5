import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from mien import Engine, PictureError
from mien.gallery import face_cache
from mien.gallery.face_cache import FaceCache
from mien.pipeline.stages import assembled, read_stages, replaced
from mien.storage import Record


class Counting(Engine):
    calls = 0

    def detect(self, picture, **options):
        self.calls += 1
        return super().detect(picture, **options)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(face_cache, "_SETTLED_NS", -(10**12))
    return FaceCache(Counting(), folder=tmp_path / "cache")


def test_a_photo_is_analysed_once_even_if_it_moves(cache, photos):
    (first,) = cache.faces(photos / "hopper.jpg")
    (again,) = cache.faces((photos / "hopper.jpg").rename(photos / "moved.jpg"))
    assert cache.faces(photos / "coffee.jpg") == cache.faces(photos / "coffee.jpg") == []
    assert cache.engine.calls == 2
    assert again.template == first.template
    assert again.to_json() == first.to_json()
    assert again.box == first.box
    assert np.array_equal(again.landmarks, first.landmarks)


def test_a_changed_photo_is_not_served_stale_though_size_and_date_stay(cache, photos):
    path = photos / "a.jpg"
    contents = [(photos / name).read_bytes() for name in ("hopper.jpg", "coffee.jpg")]
    for content, faces in zip(contents, (1, 0), strict=True):
        path.write_bytes(content.ljust(max(map(len, contents)), b"\0"))
        os.utime(path, (1, 1))
        assert len(cache.faces(path)) == faces


def test_other_settings_and_models_have_entries_of_their_own(cache, photos, tmp_path):
    cache.faces(photos / "hopper.jpg")
    FaceCache(cache.engine, True, tmp_path / "cache").faces(photos / "hopper.jpg")
    model = cache.engine.model
    other = Counting(replace(model, embedder=replace(model.embedder, id="00" * 8)))
    (face,) = FaceCache(other, folder=tmp_path / "cache").faces(photos / "hopper.jpg")
    assert (cache.engine.calls, face.template.model) == (2, "00" * 8)


def test_entries_are_private_and_damage_costs_only_time(cache, photos, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        found = {faces[0].template for faces in pool.map(cache.faces, [photos / "hopper.jpg"] * 4)}
    assert (tmp_path / "cache").stat().st_mode & 0o077 == 0
    for entry in (tmp_path / "cache").glob("*/*"):
        assert entry.stat().st_mode & 0o077 == 0
        entry.write_bytes(entry.read_bytes()[:-9] + b"x" * 9)
    assert {cache.faces(photos / "hopper.jpg")[0].template} == found


@pytest.mark.parametrize("folder", [None, "coffee.jpg/cache"])
def test_no_cache_and_an_unwritable_one_still_give_faces(photos, folder):
    cache = FaceCache(Counting(), folder=folder and photos / folder)
    assert len(cache.faces(photos / "hopper.jpg")) == len(cache.faces(photos / "hopper.jpg")) == 1
    assert cache.engine.calls == 2


def test_bad_files_give_the_usual_errors(cache, tmp_path):
    (tmp_path / "text.jpg").write_text("hello")
    for name, cause in {"text.jpg": "not a picture", "none.jpg": "no such file"}.items():
        with pytest.raises(PictureError, match=cause):
            cache.faces(tmp_path / name)


def test_another_detector_does_not_get_the_old_ones_faces(cache, photos, tmp_path):
    stages = read_stages("default")
    blind = {
        "spotter": Record(
            {k: 0 * v if "weights" in k else v for k, v in stages["spotter"].arrays.items()}
        )
    }
    other = Engine(assembled("blind", replaced(stages, blind)))
    assert other.model.id == cache.engine.model.id
    assert len(cache.faces(photos / "hopper.jpg")) == 1
    assert FaceCache(other, folder=tmp_path / "cache").faces(photos / "hopper.jpg") == []
