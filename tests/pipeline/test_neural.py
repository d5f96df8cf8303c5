"""With two tiny networks: a "YuNet" that takes a bright square for a face, and an embedder that
shrinks the face to 7×7."""

import pickle
from dataclasses import replace

import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from skimage.data import gravel

import mien
from mien.detection import yunet
from mien.detection.spots import Spot
from mien.images import Picture
from mien.matching.calibration import Calibration
from mien.pipeline import stages
from mien.pipeline.networks import FILES, network_stages
from mien.storage import Record

PLACES = np.array([(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)])


def save(path, nodes, shape, outputs, **constants):
    def value(name, shape=None):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(
        nodes, "tiny", [value("x", shape)], list(map(value, outputs)), tensors
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


def detector(path, shape):
    """Each cell's score is the brightness of the 3×3 cells around it; only stride 32 fires."""
    node, nodes, outputs, constants = helper.make_node, [], [], {}
    for stride in (8, 16, 32):
        heads = {
            "cls": (stride == 32, [0]),
            "obj": (1, [0]),
            "bbox": (0, [0.5, 0.5, 1.1, 1.1]),
            "kps": (0, ((PLACES - 56) / 37 + 0.5).ravel()),
        }
        window = {"kernel_shape": [3 * stride] * 2, "strides": [stride] * 2, "pads": [stride] * 4}
        nodes.append(node("AveragePool", ["x"], [f"p{stride}"], count_include_pad=1, **window))
        for kind, (gain, bias) in heads.items():
            name = f"{kind}_{stride}"
            constants[f"w{name}"] = np.full((len(bias), 3, 1, 1), gain / 3 / 200, np.float32)
            constants[f"b{name}"] = np.array(bias, np.float32)
            constants[f"s{name}"] = np.array([1, -1, len(bias)])
            nodes += [
                node("Conv", [f"p{stride}", f"w{name}", f"b{name}"], [f"c{name}"]),
                node("Transpose", [f"c{name}"], [f"t{name}"], perm=[0, 2, 3, 1]),
                node("Reshape", [f"t{name}", f"s{name}"], [name]),
            ]
            outputs.append(name)
    return save(path, nodes, shape, outputs, **constants)


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder, node = tmp_path_factory.mktemp("networks"), helper.make_node
    nodes = [
        node("AveragePool", ["x"], ["small"], kernel_shape=[16, 16], strides=[16, 16]),
        node("Flatten", ["small"], ["flat"]),
        node("ReduceMean", ["flat"], ["mean"], axes=[1]),
        node("Sub", ["flat", "mean"], ["vector"]),
    ]
    embedder = save(folder / "embedder.onnx", nodes, [1, 3, 112, 112], ["vector"])
    return detector(folder / "detector.onnx", [1, 3, "h", "w"]), embedder


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Eight people, each a bright pattern at (64, 96), with three noisy photos."""
    folder, rng = tmp_path_factory.mktemp("squares"), np.random.default_rng(0)
    for person in range(8):
        pattern = rng.uniform(130, 250, (8, 8, 3)).repeat(12, 0).repeat(12, 1)
        (folder / f"p{person}").mkdir()
        for photo in range(3):
            pixels = np.zeros((256, 256, 3))
            pixels[96:192, 64:160] = pattern + rng.normal(0, 20, pattern.shape)
            image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            image.save(folder / f"p{person}" / f"{photo}.png")
    return folder


@pytest.fixture(scope="module")
def model(networks, squares, process):
    path = networks[0].with_name("tiny.mien")
    assert process("import", *networks, squares, "-o", path).status == 0
    return path


def test_the_commands_work_unchanged_with_an_imported_model(cli, model, squares, tmp_path):
    a, b, c = (squares / name for name in ("p0/0.png", "p0/1.png", "p1/0.png"))
    (face,) = cli("detect", a, "--model", model, "--json").records[0]["faces"]
    np.testing.assert_allclose(face["box"], [64, 96, 96, 96], atol=0.2)
    assert np.shape(face["landmarks"]) == (68, 2)
    assert cli("verify", a, b, "--model", model, "--explain", tmp_path / "why.png").status == 0
    assert cli("verify", a, c, "--model", model).status == 1

    shared = "--gallery", tmp_path / "people.db", "--model", model, "--json"
    assert cli("enroll", "--name", "Ada", a, *shared).status == 0
    named = cli("identify", b, c, "--draw", tmp_path / "drawn", *shared).records
    assert [record["faces"][0]["name"] for record in named] == ["Ada", None]
    groups = [r["faces"][0]["group"] for r in cli("group", squares, *shared[2:]).records]
    assert all(len(set(groups[n : n + 3])) == 1 for n in range(0, 24, 3))
    assert len(set(groups)) == 8

    assert cli("calibrate", squares, "--model", model, "-o", tmp_path / "again").status == 0
    assert cli("bench", "verify", squares, *shared[2:]).records[0]["auc"] == 100


def test_matching_by_networks_never_asks_for_the_68_points(model, squares):
    class Unused:
        id = "unused"

        def locate(self, picture, box, turn):
            pytest.fail("the landmarks were fitted")

    engine = mien.Engine(replace(stages.load_model(model), fitter=Unused()))
    assert engine.verify(squares / "p0" / "0.png", squares / "p0" / "1.png")


def test_any_detector_feeds_any_embedder(model, squares, photos):
    neural, shipped = stages.load_model(model), stages.load_model()
    mixed = mien.Engine(replace(neural, detector=shipped.detector))
    a, b, c = (mixed.embed(photos / n) for n in ("collins.jpg", "collins.jpg", "hopper.jpg"))
    assert a.model == neural.id
    assert mixed.verify(a, b).score > mixed.verify(a, c).score + 0.3

    (face,) = mien.Engine(replace(shipped, detector=neural.detector)).detect(squares / "p0/0.png")
    np.testing.assert_allclose(face.box, [64, 96, 96, 96], atol=0.2)
    assert face.template.model == shipped.id


def test_an_engine_of_networks_can_be_pickled(model, squares):
    engine, photo = mien.Engine(model), squares / "p0" / "0.png"
    assert pickle.loads(pickle.dumps(engine)).embed(photo) == engine.embed(photo)


def test_files_in_the_wrong_order_or_of_another_kind_are_refused(cli, networks, squares, tmp_path):
    assert "come first" in cli("import", *networks[::-1], squares, "-o", tmp_path / "m").err
    photo = squares / "p0" / "0.png"
    assert "not an ONNX" in cli("import", networks[0], photo, squares, "-o", tmp_path / "m").err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the hub's two calls, with `files` as what it can serve."""
    files, cached = {}, {}
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda _, name: cached.get(name))
    monkeypatch.setattr(
        huggingface_hub,
        "hf_hub_download",
        lambda _, name: cached.setdefault(name, str(files[name])),
    )
    stages._named.cache_clear()
    yield files
    stages._named.cache_clear()


def test_sface_is_downloaded_once_and_prints_no_probability(
    cli, hub, networks, squares, tmp_path, caplog
):
    fixed = detector(tmp_path / "fixed.onnx", [1, 3, 640, 640])  # as the published one is
    hub |= zip(FILES.values(), (fixed, networks[1]), strict=True)
    pair = squares / "p0" / "0.png", squares / "p0" / "1.png"
    run = cli("verify", *pair, "--model", "sface", "--json")
    assert (run.status, run.records[0]["probability"]) == (0, None)
    assert run.records[0]["threshold"] > 0.363
    assert "not measured" in run.err
    stages._named.cache_clear()
    assert "probability" not in cli("verify", *pair, "--model", "sface").out
    assert caplog.text.count("Downloading") == 2
    with pytest.raises(mien.MienError, match="not measured"):
        mien.Engine("sface", fmr=0.01)
    with mien.Gallery(tmp_path / "people.db", mien.Engine("sface")) as gallery:
        gallery.enroll("Ada", pair[0])
        assert gallery.identify(pair[1])[0].name == "Ada"


def test_offline_the_error_says_how_to_use_local_files(cli, hub):
    run = cli("verify", "a.jpg", "b.jpg", "--model", "sface")
    assert run.status == 2
    assert "mien import" in run.err


@pytest.mark.parametrize("right", [1, 0.6 + 0.5j, 3.5 - 2j])
def test_a_colour_warp_samples_where_it_says(right):
    y, x = np.indices((250, 250))
    warped = Picture(np.dstack([x, y, x * 0]).astype(np.uint8)).warped(120 + 130j, right, 21, 15)
    row, column = np.indices((15, 21))
    places = 120 + 130j + right * (column - 10 + 1j * (row - 7))
    assert np.abs(warped[..., 0] + 1j * warped[..., 1] - places).max() < 1.5


def test_each_channel_can_have_its_own_mean_and_deviation(cli, networks, model, squares, tmp_path):
    def imported(mean, std):
        options = "-o", tmp_path / "m", "--mean", mean, "--std", std
        return cli("import", *networks, squares, *options)

    photo = squares / "p0" / "0.png"
    assert imported("100, 127.5, 150", "32,128,1e9").status == 0
    red, green, blue = mien.Engine(tmp_path / "m").embed(photo).vector.reshape(3, -1)
    plain = mien.Engine(model).embed(photo).vector.reshape(3, -1)
    assert blue.std() < 1e-3
    assert red.std() / green.std() == pytest.approx(4 * plain[0].std() / plain[1].std(), rel=0.02)
    for mean, std, cause in (
        ("127,5", "128", "one number, or three"),
        ("0", "1,0,1", "above 0"),
        ("0.485,0.456,0.406", "0.229,0.224,0.225", "multiply each value by 255"),
    ):
        assert cause in imported(mean, std).err


def test_unmeasured_sface_rules_nothing_out_that_opencv_would_accept():
    calibration = Calibration.from_record(network_stages(b"", b"", [0], [1], False)["calibration"])
    assert calibration.lower_limit(0, 0) < 0.212 < 0.438 < calibration.threshold(0.001)
    assert not calibration.children


def with_detector(model, path):
    new = {"yunet": Record({"onnx": np.fromfile(path, np.uint8)})}
    return stages.assembled("other", stages.replaced(stages.read_stages(model), new))


def test_a_detector_of_fixed_size_finds_small_faces_all_over_a_big_photo(model, tmp_path):
    engine = mien.Engine(with_detector(model, detector(tmp_path / "fixed.onnx", [1, 3, 640, 640])))
    pixels, corners = (
        np.zeros((1500, 1590), np.uint8),
        [(70 + 450 * x, 50 + 610 * y) for x, y in np.ndindex(4, 3)],
    )
    for x, y in corners:
        pixels[y : y + 110, x : x + 110] = 255
    boxes = np.array([face.box for face in engine.locate(pixels)])
    assert all(abs(boxes[:, :2] - corner).max(axis=1).min() < 45 for corner in corners)


@pytest.mark.parametrize(("score", "kept"), [(0.85, 0), (0.95, 1)])
def test_what_the_second_opinion_rejects_needs_a_score_beyond_doubt(model, score, kept):
    pixels = np.zeros((256, 256), np.uint8)
    pixels[96:192, 64:160] = 200 * score
    assert len(mien.Engine(model).locate(pixels)) == kept


@pytest.mark.parametrize("angle", [50, 90, 135, 180])
def test_a_tilted_face_that_yunet_takes_for_upright_is_aligned(model, collins, angle, monkeypatch):
    def always_upright(self, picture, centre, step, width, height, least):
        axis = 92 * step / abs(step)
        return [yunet._usual(Spot(119.5 + 119.5j, axis))._replace(score=0.95)]

    monkeypatch.setattr(yunet.YuNetNetwork, "_scan", always_upright)
    picture = Picture(collins.crop((104, 0, 344, 240)).rotate(angle))
    (seen,) = stages.load_model(model).detector.find(picture, False)
    assert abs(np.angle(seen.turn * np.exp(1j * np.radians(angle)), deg=True)) < 12


def test_a_detector_whose_outputs_have_other_shapes_is_refused(model, tmp_path):
    network = onnx.load(detector(tmp_path / "odd.onnx", [1, 3, None, None]))
    (shape,) = (one for one in network.graph.initializer if one.name == "skps_8")
    shape.CopyFrom(numpy_helper.from_array(np.array([1, -1, 5]), shape.name))
    onnx.save(network, tmp_path / "odd.onnx")
    with pytest.raises(mien.ModelError, match="shapes of YuNet's"):
        mien.Engine(with_detector(model, tmp_path / "odd.onnx")).locate(gravel())


@pytest.mark.parametrize(("score", "is_found"), [(0.3, True), (0.05, False)])
def test_a_faint_hint_in_a_big_photo_is_followed_up(model, collins, score, is_found, monkeypatch):
    large, small = Spot(1200 + 1200j, 920), Spot(3060 + 560j, 46)

    def hinting(self, picture, centre, step, width, height, least):
        if width == height:
            return [yunet._usual(Spot(centre, step * width / 2))._replace(score=0.9)]
        guesses = yunet._usual(large)._replace(score=0.9), yunet._usual(small)._replace(score=score)
        return [guess for guess in guesses if guess.score >= least]

    monkeypatch.setattr(yunet.YuNetNetwork, "_scan", hinting)
    scene, head = Image.new("RGB", (4000, 3000), "grey"), collins.crop((104, 0, 344, 240))
    scene.paste(head.resize((2400, 2400)))
    scene.paste(head.resize((120, 120)), (3000, 500))
    assert len(stages.load_model(model).detector.find(Picture(scene), False)) == 1 + is_found


def test_a_detector_is_taught_from_unmarked_photos(cli, networks, squares, tmp_path, monkeypatch):
    monkeypatch.setattr("mien.training.spotting.recipe._PATCHES", 60)  # for speed
    (empty := tmp_path / "empty").mkdir()
    Image.fromarray(gravel()).save(empty / "gravel.png")
    args = "train", "detector", squares, "--teacher", networks[0], "-o", tmp_path / "own.mien"
    assert "--background" in cli(*args).err
    run = cli(*args, "--background", empty, "--steps", 200, "--jobs", 1)
    assert run.status == 0, run.err
    engine = mien.Engine(tmp_path / "own.mien")
    assert engine.model.id == mien.Engine().model.id
    # No view that it learns from has edges that lie exactly between pixels, as the file's do.
    smaller = Image.open(squares / "p0" / "0.png").resize((200, 200))
    assert engine.locate(smaller)[0].box == pytest.approx((50, 75, 75, 75), abs=20)
    assert engine.locate(empty / "gravel.png") == []
