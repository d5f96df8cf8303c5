from dataclasses import replace

import numpy as np

import mien
from mien.matching.pooling import TemplatePool


def test_a_pool_is_nearer_the_person_than_its_frames_and_comes_to_rest(collins):
    engine, rng = mien.Engine(), np.random.default_rng(0)
    person = engine.embed(collins)

    def frame():
        vector = person.vector + rng.normal(size=len(person.vector)) / len(person.vector) ** 0.5
        return replace(person, vector=(vector / np.linalg.norm(vector)).astype(np.float16))

    pool = TemplatePool(first := frame(), 0, engine.model.calibration)
    for _ in range(100):
        pool.add(first, 0)
    assert pool.changes == 1
    for _ in range(300):
        pool.add(frame(), 1)
    assert pool.changes < 20
    assert first.vector @ person.vector < 0.8 < 0.9 < pool.template.vector @ person.vector
    assert mien.Template.from_bytes(bytes(pool.template)) == pool.template
