import numpy as np
import pytest

from mien import Engine, Template


@pytest.fixture(scope="session")
def person(hopper):
    """Makes templates under a real face's conditions: `person(number, count)` are one person's."""
    real, rng = Engine().embed(hopper), np.random.default_rng(0)

    def make(*numbers, count=1, spread=0.5, **conditions):
        size = len(real.vector)
        centre = sum(np.random.default_rng(number).normal(size=size) for number in numbers)
        vectors = centre + spread * rng.normal(size=(count, size))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        setting = np.zeros((count, len(real.setting)), np.float32)
        setting[:, 1:] = rng.normal(size=setting[:, 1:].shape)
        seen = real.conditions._replace(**conditions)
        return [
            Template(vector.astype(np.float16), real.level, place, seen, real.model)
            for vector, place in zip(vectors, setting, strict=True)
        ]

    return make
