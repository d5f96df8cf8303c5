"""The recipe for the detector: the scanner first, then the examiner on what that proposes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from mien.batch import Batch
from mien.batch.pools import cores
from mien.detection import examiner, scanner
from mien.detection.examiner import Examiner
from mien.detection.scanner import CELL, MARGIN, Scanner
from mien.detection.spots import OUTPUTS, Spot
from mien.detection.spotter import Spotter
from mien.detection.yunet import YuNet
from mien.errors import DataError
from mien.landmarks.fitter import CascadeFitter
from mien.learning.convolution_training import ConvLearner
from mien.training.spotting.scenes import DOUBTFUL, FITTED, Labelled, Scene, labelled_scenes
from mien.training.spotting.targets import Duty, loss, targets
from mien.training.spotting.views import rendered

STEPS = 40_000
_VIEW, _MOSAIC = 64, (4, 4, 6)  # the scanner learns from pictures of rows × columns of views
_PATCHES = 192  # that the examiner learns from at a step
_SCANNING = Duty(scanner.USUAL, near=0.23, ratio=1.55, far=0.45, far_ratio=2.3)
_EXAMINING = Duty(examiner.FACE, near=0.3, ratio=1.55, far=0.45, far_ratio=2.1)
_SMALLEST = 15  # pixels across a face that still teaches something
_PEOPLED = 3  # times as often as a portrait, or as a picture without people
_HARD_POSE = 6  # times as often as a face that landmarks fit
_ROUNDS = 0, 0.1, 0.4, 1  # shares of the scanner's training, between which its errors are sought
_TEMPTING = -3.5  # the examiner's log-odds from which a false face is shown again
_PROPOSED = -2.5  # the scanner's log-odds from which a place is shown to the examiner
_REDRAWN_EVERY = 200  # steps


@dataclass
class _Pool:
    """Places to look at. Those on which the network last erred are drawn more often."""

    scenes: np.ndarray  # indices
    places: np.ndarray  # centres and axes
    weights: np.ndarray
    least: float  # the error that a place without one counts as

    def __post_init__(self) -> None:
        self.errors = np.full(len(self.scenes), 0.2)

    def drawn(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        # A place that is always wrong is probably mislabelled, so errors count only up to a half.
        chances = self.weights * (self.errors.clip(max=0.5) + self.least)
        return rng.choice(len(chances), shape, p=chances / chances.sum())


def train_spotter(
    photos: Sequence[Sequence[Labelled]],
    backgrounds: Sequence[str],
    yunet: bytes,
    fitter: CascadeFitter,
    steps: int,
    batch: Batch,
) -> Spotter:
    """Learn from each folder's `photos`, whose boxes the ONNX file `yunet` labels, and from
    pictures without faces. The scanner's steps are cheaper, and it takes half as many again."""
    if not backgrounds:
        raise DataError("--teacher needs pictures without faces too: give --background")
    teacher = YuNet(np.frombuffer(yunet, np.uint8), spotter=None, lenient=True)
    folders = [*photos, [Labelled(path, empty=True) for path in backgrounds]]
    labelled = (labelled_scenes(some, teacher, fitter, batch) for some in folders)
    sources = [scenes for scenes in labelled if scenes]
    torch.set_num_threads(batch.jobs or cores())
    first = train_scanner(sources, 3 * steps // 2, batch)
    return Spotter(first, train_examiner(sources, first, steps, batch))


def train_scanner(sources: Sequence[Sequence[Scene]], steps: int, batch: Batch) -> Scanner:
    learner, rng = ConvLearner(scanner.LAYERS, OUTPUTS, steps), np.random.default_rng(0)
    count, rows, columns = _MOSAIC
    across = _VIEW // CELL
    grid = CELL * (np.arange(across) - (across - 1) / 2)
    cells = (grid + 1j * grid[:, None]).ravel()

    def frames(places: np.ndarray) -> np.ndarray:
        n = len(places)
        tilt = rng.normal(0, 0.2, n) + np.select(
            [rng.random(n) < 0.5, rng.random(n) < 0.4],
            [0, np.pi / 2 * rng.integers(1, 4, n)],
            rng.uniform(0, 2 * np.pi, n),
        )
        step = abs(places[:, 1]) / scanner.USUAL * np.exp(rng.uniform(-0.43, 0.43, n) + 1j * tilt)
        return np.c_[places[:, 0] + step * (rng.uniform(-12, 12, (n, 2)) @ (1, 1j)), step]

    def answers(pixels: np.ndarray) -> torch.Tensor:
        tiled = pixels.astype(np.uint8).reshape(count, rows, columns, _VIEW, _VIEW).swapaxes(2, 3)
        mosaics = tiled.reshape(count, rows * _VIEW, columns * _VIEW)
        padded = np.pad(mosaics, ((0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)), "edge")
        outputs = learner.outputs(scanner.toned(padded))
        by_view = outputs.reshape(count, OUTPUTS, rows, across, columns, across)
        return by_view.permute(0, 2, 4, 3, 5, 1).reshape(len(pixels), len(cells), OUTPUTS)

    scenes = [scene for source in sources for scene in source]
    course = _Course(scenes, _VIEW, count * rows * columns, cells, _SCANNING, frames, answers)
    faces, others = _faces(sources), _anywhere(scenes, 100_000, rng)
    for start, end in pairwise(_ROUNDS):
        if start:
            others = _proposed(scenes, Scanner(learner.frozen()), -1.5, batch)
        part = range(int(start * steps), int(end * steps))
        course.teach(learner, (faces, others, others), batch.steps(part, "Learning to scan"), rng)
    return Scanner(learner.frozen())


def train_examiner(
    sources: Sequence[Sequence[Scene]], first: Scanner, steps: int, batch: Batch
) -> Examiner:
    learner, rng = ConvLearner(examiner.LAYERS, OUTPUTS, steps), np.random.default_rng(1)

    def frames(places: np.ndarray) -> np.ndarray:
        """As far off as the scanner leaves a spot, or as little as an earlier look does."""
        n = len(places)
        x, y, scale, tilt = rng.standard_normal((4, n)) * rng.uniform(0.1, 1.2, n)
        tilt = np.where(rng.random(n) < 0.1, rng.uniform(0, 2 * np.pi, n), 0.33 * tilt)
        centres, axes = places.T
        step = axes / examiner.FACE * np.exp(0.16 * scale + 1j * tilt)
        return np.c_[centres + 0.09 * axes * (x + 1j * y), step]

    def answers(pixels: np.ndarray) -> torch.Tensor:
        return learner.outputs(examiner.standardised(pixels)).reshape(len(pixels), 1, OUTPUTS)

    scenes = [scene for source in sources for scene in source]
    course = _Course(
        scenes, examiner.SIDE, _PATCHES, np.zeros(1, complex), _EXAMINING, frames, answers
    )
    faces, proposed = _faces(sources), _proposed(scenes, first, _PROPOSED, batch)
    others = proposed
    for start, end in pairwise(_ROUNDS):
        if start:
            others = _mistaken(scenes, proposed, Examiner(learner.frozen()), batch)
        part = range(int(start * steps), int(end * steps))
        pools = faces, proposed, others
        course.teach(learner, pools, batch.steps(part, "Learning to examine"), rng)
    return Examiner(learner.frozen())


@dataclass(frozen=True)
class _Course:
    """At each step, `views` views of `side` pixels, as many from each pool that `teach` is given.

    `frames` turns places into the frames of `rendered`, off by as much as the network must bear.
    `answers` runs the network on the views, and gives its outputs at each of their `cells`.
    """

    scenes: Sequence[Scene]
    side: int
    views: int
    cells: np.ndarray
    duty: Duty
    frames: Callable[[np.ndarray], np.ndarray]
    answers: Callable[[np.ndarray], torch.Tensor]

    def teach(
        self,
        learner: ConvLearner,
        pools: Sequence[_Pool],
        steps: Iterable[int],
        rng: np.random.Generator,
    ) -> None:
        backdrops, share = self._backdrops(rng), self.views // len(pools)
        for step, _ in enumerate(steps):
            if step % _REDRAWN_EVERY == 0:
                plans = [pool.drawn((_REDRAWN_EVERY, share), rng) for pool in pools]
            turn = step % _REDRAWN_EVERY
            picks = [(pool, plan[turn]) for pool, plan in zip(pools, plans, strict=True)]
            order = rng.permutation(self.views)
            owners = np.concatenate([pool.scenes[some] for pool, some in picks])[order]
            places = np.concatenate([pool.places[some] for pool, some in picks])[order]
            scenes = [self.scenes[n] for n in owners]
            views = rendered(scenes, places, self.frames(places), backdrops, rng)
            wanted = targets(views.faces, self.cells, self.duty)
            total, errors = loss(self.answers(views.pixels), wanted)
            learner.learn(total)
            by_pool = errors[order.argsort()].reshape(-1, share)
            for (pool, some), made in zip(picks, by_pool, strict=True):
                pool.errors[some] = (pool.errors[some] + 2 * made) / 3

    def _backdrops(self, rng: np.random.Generator) -> np.ndarray:
        empty = [scene for scene in self.scenes if not len(scene.faces)]
        pool = _anywhere(empty, 8000, rng)
        steps = pool.places[:, 1] / scanner.USUAL
        return np.array(
            [
                empty[n].picture.patches(np.array([centre]), step, 1j * step, self.side)
                for n, centre, step in zip(pool.scenes, pool.places[:, 0], steps, strict=True)
            ]
        )


def _faces(sources: Sequence[Sequence[Scene]]) -> _Pool:
    """A folder counts by the root of its number of faces, and whole scenes more than portraits."""
    owners, places, weights, first = [], [], [], 0
    for source in sources:
        faces = np.concatenate([scene.faces for scene in source])
        scenes = np.repeat(np.arange(len(source)), [len(scene.faces) for scene in source])
        whole = np.array([_is_whole(scene) for scene in source])[scenes]
        sizes, trust = abs(faces[:, 1]), faces[:, 2].real
        usable = (trust != DOUBTFUL) & (sizes >= _SMALLEST)
        weight = np.where(trust == FITTED, 1, _HARD_POSE) * np.where(whole, _PEOPLED, 1)
        owners.append(first + scenes[usable])
        places.append(faces[usable, :2])
        weights.append(weight[usable] / (usable.sum() + 500) ** 0.5)
        first += len(source)
    if not sum(map(len, owners)):
        raise DataError("the teacher found no face in these pictures")
    return _Pool(
        np.concatenate(owners), np.concatenate(places), np.concatenate(weights), least=0.08
    )


def _anywhere(scenes: Sequence[Scene], count: int, rng: np.random.Generator) -> _Pool:
    """Squares of any size that a picture can show, the more the larger the picture is."""
    sizes = np.array([scene.picture.size for scene in scenes])
    areas = sizes.prod(axis=1).clip(max=250_000)
    owners = rng.choice(len(scenes), count, p=areas / areas.sum())
    centres = (rng.random((count, 2)) * sizes[owners]) @ (1, 1j)
    largest = np.maximum(sizes[owners].min(axis=1) / scanner.USUAL, 1)
    axes = scanner.USUAL * largest ** (rng.random(count) ** 1.5)
    return _Pool(owners, np.c_[centres, axes], np.ones(count), least=0.02)


def _proposed(scenes: Sequence[Scene], first: Scanner, least: float, batch: Batch) -> _Pool:
    """What the scanner takes for a face. Every other scene is scanned half an octave off."""

    def scanned(index: int) -> list[Spot]:
        picture = scenes[index].picture
        octaves = np.arange(index % 2 / 2, np.log2(1.4 * min(picture.size) / scanner.SMALLEST))
        return [spot for octave in octaves for spot in first.spots(picture, 2**octave, least)]

    return _false_among(scenes, scanned, batch)


def _mistaken(scenes: Sequence[Scene], proposed: _Pool, second: Examiner, batch: Batch) -> _Pool:
    """Where the examiner takes the `proposed` places to, for it seeks what is most like a face."""
    starts = np.searchsorted(proposed.scenes, np.arange(len(scenes) + 1))

    def settled(index: int) -> list[Spot]:
        places = proposed.places[starts[index] : starts[index + 1]].tolist()
        return second.settled(scenes[index].picture, [Spot(*place) for place in places], _TEMPTING)

    return _false_among(scenes, settled, batch)


def _false_among(scenes: Sequence[Scene], find: Callable[[int], list[Spot]], batch: Batch) -> _Pool:
    """What `find` gives for each scene, less its faces. Scenes with people count more: clothes,
    hair and hands are what photos show."""

    def false_spots(index: int) -> np.ndarray:
        centres, axes, scores = np.array(find(index), complex).reshape(-1, 3).T[..., None]
        at, across, _ = scenes[index].faces.T
        on_face = (abs(centres - at) < 0.35 * abs(across)) & (abs(np.log(abs(axes / across))) < 0.7)
        emphasis = _PEOPLED if _is_whole(scenes[index]) else 1
        weights = np.exp(scores.real.clip(max=1) / 2) * emphasis
        return np.c_[centres, axes, weights][~on_face.any(axis=1)]

    found = list(batch.map(false_spots, range(len(scenes)), "Seeking errors"))
    spots, owners = np.concatenate(found), np.repeat(np.arange(len(scenes)), list(map(len, found)))
    if not len(spots):  # a few plain pictures tempt no network
        return _anywhere(scenes, 1000, np.random.default_rng(0))
    return _Pool(owners, spots[:, :2], spots[:, 2].real, least=0.02)


def _is_whole(scene: Scene) -> bool:
    """Whether it shows people and their surroundings, and was not cut down to a face."""
    return bool((abs(scene.faces[:, 1]) < 0.45 * min(scene.picture.size)).any())
