import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import mien
from mien.learning.embedding import unit
from mien.pipeline.stages import read_stages, replaced
from mien.storage import Record, encode


@pytest.fixture
def gallery(tmp_path):
    with mien.Gallery(tmp_path / "people.db") as opened:
        yield opened


@pytest.fixture(scope="session")
def made_up(collins):
    """`made_up(7)` is a new template of person 7, at a cosine of about 0.7 with their others."""
    like, noise = mien.embed(collins), np.random.default_rng(0)
    size = len(like.vector)

    def template(person, spread=0.65):
        own = np.random.default_rng(person + 1).normal(size=size)
        vector = unit(own + spread * noise.normal(size=size)).astype(np.float16)
        setting = np.r_[0, noise.normal(0, 0.25, len(like.setting) - 1)].astype(np.float32)
        return replace(like, vector=vector, setting=setting)

    return template


@pytest.fixture(scope="session")
def couple(collins, hopper):
    """Collins on the left, and Hopper on the right."""
    both = Image.new("RGB", (760, 400))
    both.paste(collins.crop((60, 0, 420, 400)).rotate(4))
    both.paste(hopper.resize((340, 400)).rotate(-3), (400, 0))
    return both


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    """A model file whose templates the default model refuses."""
    stages = read_stages("default")
    matcher = stages["taught"]
    changed = {"taught": Record(matcher.arrays | {"mark": np.ones(1)}, matcher.settings)}
    path = tmp_path_factory.mktemp("model") / "other.safetensors"
    path.write_bytes(encode(replaced(stages, changed)))
    return path


@pytest.fixture
def named(photos, tmp_path):
    """A folder for each of Collins and Hopper."""
    for name in ("collins", "hopper"):
        (tmp_path / "named" / name.title()).mkdir(parents=True)
        shutil.copy(photos / f"{name}.jpg", tmp_path / "named" / name.title())
    return tmp_path / "named"
