import numpy as np
from PIL import ImageOps

import mien
from mien.pipeline.evidence import evidence_map


def test_a_region_that_two_photos_do_not_share_speaks_least_for_them(hopper):
    engine, swapped = mien.Engine(), hopper.copy()
    x, y, width, height = mien.detect(hopper)[0].box
    mouth = (
        round(x + 0.2 * width),
        round(y + 0.6 * height),
        round(x + 0.8 * width),
        round(y + height),
    )
    swapped.paste(ImageOps.flip(hopper.crop(mouth)), mouth)
    other = engine.embed(swapped, boxes=[(x, y, width, height)]).vector.astype(np.float32)
    crop, heat = evidence_map(engine.model, engine.main_face(hopper, keep=True).placed, other)
    assert crop.shape[:2] == heat.shape
    eyes, lips = heat[50:85, 55:120].mean(), heat[110:140, 65:110].mean()
    assert eyes > max(lips, 0)
