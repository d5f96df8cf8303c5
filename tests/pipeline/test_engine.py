import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from skimage import data as samples

import mien
from mien.datasets.people import is_reserved
from mien.landmarks.scheme import MIRROR


def centre(face):
    return face.landmarks.mean(axis=0)


def test_a_portrait_gives_one_face_with_the_eyes_in_place(collins):
    (face,) = mien.detect(collins)
    eyes = [face.landmarks[36:42].mean(axis=0), face.landmarks[42:48].mean(axis=0)]
    np.testing.assert_allclose(eyes, [[204, 101], [247, 104]], atol=3)
    assert face.quality > 0.6
    assert face.problem is None


def test_landmarks_follow_a_mirrored_and_an_enlarged_picture(hopper):
    points = mien.detect(hopper)[0].landmarks
    mirrored = mien.detect(ImageOps.mirror(hopper))[0].landmarks[MIRROR]
    assert np.abs(mirrored * (-1, 1) + (hopper.width - 1, 0) - points).mean() < 3
    large = mien.detect(hopper.resize((hopper.width * 7, hopper.height * 7)))[0].landmarks
    assert np.abs((large + 0.5) / 7 - 0.5 - points).mean() < 2


@pytest.mark.parametrize("angle", [-30, 30])
def test_a_tilted_face_is_found_and_matched(collins, angle):
    assert mien.verify(collins, collins.rotate(angle, Image.Resampling.BICUBIC)).verdict == "same"


@pytest.mark.parametrize("box", [(178, 72, 272, 172), (186, 60, 512, 512), (0, 0, 270, 175)])
def test_tight_crops_and_faces_at_the_border_are_found(collins, box):
    assert mien.verify(collins, collins.crop(box)).verdict == "same"
    x, y, width, height = mien.detect(collins.crop(box))[0].box
    assert 0 <= x < x + width <= box[2] - box[0]
    assert 0 <= y < y + height <= box[3] - box[1]


def test_every_face_of_a_crowd_is_found_from_40_pixels_up_and_the_main_one_is_first(collins):
    head, crowd = collins.crop((155, 45, 295, 195)), Image.new("RGB", (2400, 1500), "grey")
    for index in range(24):
        size = 61 + 3 * index  # the face's box is two thirds of this
        crowd.paste(
            head.resize((size, size * 15 // 14)),
            (40 + 190 * (index % 12), 60 + 1200 * (index // 12)),
        )
    crowd.paste(head, (1130, 680))
    faces = mien.detect(crowd)
    assert len(faces) == 25
    assert np.abs(centre(faces[0]) - (1200, 755)).max() < 20
    assert mien.embed(crowd) == faces[0].template


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "coins", "page", "moon"])
def test_pictures_without_a_face_give_none(name):
    picture = getattr(samples, name)()
    assert mien.detect(picture) == []
    with pytest.raises(mien.NoFaceError):
        mien.embed(picture)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (40, 40)])
def test_odd_blank_pictures_give_no_face_and_no_verdict(shape):
    blank = np.zeros(shape, np.uint8)
    assert mien.detect(blank) == []
    assert mien.verify(blank, blank, cropped=True).verdict == "unsure"


def test_verdicts_are_symmetric_and_true_only_for_same(collins, hopper):
    match = mien.verify(collins, hopper)
    assert (match.verdict, bool(match)) == ("different", False)
    assert match.score == pytest.approx(mien.verify(hopper, collins).score, abs=1e-6)
    assert match.probability < 0.5
    assert mien.verify(collins, ImageOps.mirror(collins))


def veiled(image):
    image = image.copy()
    ImageDraw.Draw(image).rounded_rectangle((180, 118, 270, 178), 12, "lightblue")
    return image


@pytest.mark.parametrize(
    ("spoil", "scale", "problem"),
    [
        (lambda image: image.resize((102, 102)), 0.2, "too small"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(6)), 1, "too blurred"),
        (lambda image: ImageEnhance.Brightness(image).enhance(0.04), 1, "too dark"),
        (veiled, 1, "covered"),
    ],
)
def test_a_face_that_cannot_be_judged_is_unsure_even_against_itself(collins, spoil, scale, problem):
    box = np.array(mien.detect(collins)[0].box) * scale
    match = mien.verify(spoil(collins), spoil(collins), boxes=(box, box))
    assert (match.verdict, match.probability) == ("unsure", 0.5)
    assert problem in match.reason


def test_every_kind_of_input_gives_the_same_template(collins, tmp_path):
    collins.save(tmp_path / "a.png")
    rgb, expected = np.asarray(collins), mien.embed(collins)
    for source in (
        tmp_path / "a.png",
        str(tmp_path / "a.png"),
        (tmp_path / "a.png").read_bytes(),
        rgb,
    ):
        assert mien.embed(source) == expected
    assert mien.embed(rgb[..., ::-1], bgr=True) == expected


def test_a_template_stands_in_for_its_picture(collins, hopper):
    template, match = mien.embed(collins), mien.verify(collins, hopper)
    stored = template.to_bytes()
    assert len(stored) <= 2048
    assert mien.Template.from_bytes(stored) == template == pickle.loads(pickle.dumps(template))
    for subject in (template, stored, mien.detect(collins)[0]):
        assert mien.verify(subject, hopper) == match
    with pytest.raises(mien.ModelError, match="damaged"):
        mien.verify(stored[:-1], hopper)
    with pytest.raises(mien.ModelError, match="made by the model 0000"):
        mien.verify(replace(template, model="0" * 16), hopper)


def test_given_boxes_keep_their_order_and_bad_ones_are_refused(collins, hopper):
    both = Image.new("RGB", (1024, 600))
    both.paste(collins), both.paste(hopper, (512, 0))
    small, large = mien.detect(both, boxes=[(175, 70, 100, 100), (670, 110, 215, 215)])
    assert mien.verify(small, collins) and mien.verify(large, hopper)
    assert "2 faces" in mien.verify(both, hopper).note
    assert mien.detect(both, boxes=[]) == []
    for boxes in ([(1, 2, 3)], [(0, 0, -5, 9)], [(5000, 0, 50, 50)], "box", [(0, 0, np.nan, 9)]):
        with pytest.raises(mien.MienError, match="box"):
            mien.detect(both, boxes=boxes)


def test_a_stricter_rate_raises_the_threshold_and_an_unsupported_one_is_refused(collins):
    template = mien.embed(collins)
    thresholds = [mien.verify(template, template, fmr=f).threshold for f in (0.01, 0.001, 0.0001)]
    assert thresholds == sorted(set(thresholds))
    for rate in (0, 1e-9, 2, float("nan")):
        with pytest.raises(mien.MienError, match="rate"):
            mien.Engine(fmr=rate)


def test_eight_threads_share_an_engine(collins, hopper):
    files = []
    for image in (collins, hopper):
        files.append(io.BytesIO())
        image.save(files[-1], "JPEG")
    engine, pictures = mien.Engine(), [file.getvalue() for file in files] * 24
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(engine.embed, pictures)) == list(map(engine.embed, pictures[:2])) * 24


@pytest.mark.parametrize("opacity", [255, 170])
def test_strangers_in_sunglasses_do_not_match(data, opacity):
    templates = []
    for folder in [path for path in sorted((data / "lfw").glob("*/")) if is_reserved(path.name)][
        :50
    ]:
        image = Image.open(min(folder.iterdir()))
        points, pen = mien.detect(image)[0].landmarks, ImageDraw.Draw(image, "RGBA")
        for x, y in (points[36:42].mean(axis=0), points[42:48].mean(axis=0)):
            pen.ellipse((x - 17, y - 12, x + 17, y + 15), (10, 10, 10, opacity))
        templates += [face.template for face in mien.detect(image)[:1]]
    assert np.mean([bool(mien.verify(*pair)) for pair in combinations(templates, 2)]) < 0.004
