import numpy as np

from mien.detection.spots import decoded
from mien.images import Picture
from mien.training.spotting.scenes import DOUBTFUL, FITTED, Scene
from mien.training.spotting.targets import Duty, targets
from mien.training.spotting.views import rendered


def test_labels_follow_a_view_through_turns_and_mirrors():
    """A face that is only a bright chin."""
    y, x = np.indices((200, 200))
    centre, axis, rng = 90 + 110j, 60 * np.exp(0.4j), np.random.default_rng(0)
    pixels = np.uint8(255 * (abs(x + 1j * y - (centre + 0.3j * axis)) < 6))
    scenes = [Scene(Picture(pixels), np.array([[centre, axis, FITTED]]))] * 100
    frames = np.c_[centre + rng.normal(0, 5, 100), 2 * np.exp(1j * rng.uniform(0, 7, 100))]
    views = rendered(
        scenes, np.tile([centre, axis], (100, 1)), frames, np.zeros((1, 48, 48), "f"), rng
    )
    places = (x + 1j * y)[:48, :48] - 23.5 * (1 + 1j)
    chins = [places[view > (view.max() + np.median(view)) / 2].mean() for view in views.pixels]
    at, across, _ = views.faces[:, 0].T
    assert np.percentile(abs(chins - (at + 0.3j * across)), 90) < 1


def test_a_target_decodes_to_its_face_and_a_doubtful_face_teaches_nothing():
    face, cells = (3 - 2j, 30 * np.exp(2j)), np.array([0, 12, 40], complex)
    faces = np.array([[[*face, FITTED]], [[*face, DOUBTFUL]]])
    sure, doubtful = targets(faces, cells, Duty(28, 0.2, 1.5, 0.45, 2.0))
    assert (sure[:, 0].tolist(), sure[:, 6].tolist()) == ([1, 0, 0], [1, 0, 1])
    np.testing.assert_allclose(decoded(sure.T, cells, 28)[0][:2], face, atol=1e-4)
    assert (doubtful[:, 0].tolist(), doubtful[:, 6].tolist()) == ([0, 0, 0], [0, 0, 1])
