"""Made-up faces: two real ones, warped to a shape between theirs and mixed region by region."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien.images import Picture
from mien.jit import kernel
from mien.landmarks.scheme import MIRROR, yaw
from mien.landmarks.shapes import frame

SIDE, RADIUS = 177, 40  # of a portrait, and of the face in it, in pixels
CENTRE = (SIDE - 1) / 2 * (1 + 1j)
_STEP = 8  # pixels between the nodes at which a warp or a mask is computed
_AXIS = np.arange(0, SIDE, _STEP)
_NODES = _AXIS + 1j * _AXIS[:, None]
_ANCHORS = CENTRE + 0.62 * SIDE * np.exp(2j * np.pi * np.arange(8) / 8)  # stay where they are
_PARTNERS = 1500  # the faces nearest in pose, of which one is mixed in


def portrait(
    picture: Picture, shape: np.ndarray, mean: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A face upright in the middle of an RGB square, and its shape there."""
    step = frame(mean, shape) / RADIUS
    view = picture.colour(max(int(abs(step)).bit_length() - 1, 0))
    centre, right = np.array([(shape.mean() - view.origin) / view.scale]), step / view.scale
    samples = 2 if abs(right) > 1.3 else 1
    channels = [
        Picture(view.pixels[..., n]).patches(centre, right, 1j * right, SIDE, samples)
        for n in range(3)
    ]
    return np.rint(np.dstack(channels)).astype(np.uint8), CENTRE + (shape - shape.mean()) / step


def mirrored(pixels: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mirror image of a portrait and of its shape."""
    return np.ascontiguousarray(pixels[:, ::-1]), SIDE - 1 - shape[MIRROR].conj()


@dataclass(frozen=True)
class Portraits:
    """uint8 `(n, SIDE, SIDE, 3)` pixels and complex `(n, 68)` shapes, of which `rows` are used."""

    pixels: np.ndarray
    shapes: np.ndarray
    rows: np.ndarray

    @cached_property
    def _turns(self) -> np.ndarray:
        return np.array([yaw(shape) for shape in self.shapes])

    @cached_property
    def _by_turn(self) -> np.ndarray:
        return self.rows[np.argsort(np.abs(self._turns[self.rows]))]

    def _facing(self, index: int, side: float) -> tuple[np.ndarray, np.ndarray]:
        """A portrait and its shape, mirrored unless it is turned to that `side`."""
        pixels, shape = self.pixels[index], self.shapes[index]
        if self._turns[index] * side >= 0:
            return np.ascontiguousarray(pixels), shape
        return mirrored(pixels, shape)

    def blend(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A new face and its shape. Turned heads are rare in photos, so they are favoured."""
        count, side = len(self.rows), int(rng.choice([-1, 1]))
        rank = int(count * rng.random() ** 0.8)
        reach = min(_PARTNERS, count // 4 + 1)
        other = rng.integers(max(rank - reach, 0), min(rank + reach, count))
        (a, a_shape), (b, b_shape) = (self._facing(self._by_turn[n], side) for n in (rank, other))
        shares = _regions(rng)
        shape = a_shape + _regions_at(a_shape, rng) * (b_shape - a_shape)
        shape = _turned(shape, rng.normal(0, 0.12))
        places = _spline(shape) @ np.array([np.r_[a_shape, _ANCHORS], np.r_[b_shape, _ANCHORS]]).T
        inner = np.s_[60:120:4, 60:120:4]
        gains = (a[inner].mean(axis=(0, 1)) + 5) / (b[inner].mean(axis=(0, 1)) + 5)
        nodes = np.dstack([places.view(np.float64).reshape(*shares.shape, 4), shares])
        return _mixed(a, b, nodes.astype(np.float32), gains.astype(np.float32)), shape


def waves(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smooth random field of unit variance, the same left and right of the middle."""
    offsets = (places - CENTRE)[..., None] / RADIUS
    across, down, phases = rng.normal(0, 1.6, 6), rng.normal(0, 2.2, 6), rng.uniform(0, 7, 6)
    return (np.cos(across * offsets.real) * np.cos(down * offsets.imag + phases)).sum(axis=-1) / 1.2


def _regions(rng: np.random.Generator) -> np.ndarray:
    """The second face's share at each node. Mostly near 0 or 1, since an even mix is blurred."""
    return (1 + np.tanh(2 * waves(_NODES, rng))) / 2


def _regions_at(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The second shape's share at each point."""
    return 0.5 + 0.6 * np.tanh(0.6 * waves(shape, rng))


def depth(places: np.ndarray) -> np.ndarray:
    """How far a frontal head stands out towards the camera. Both are in radii, from its centre."""

    def bump(x: float, y: float, width: float, height: float) -> np.ndarray:
        return np.exp(-(((abs(places.real) - x) / width) ** 2) - ((places.imag - y) / height) ** 2)

    skull = 1 - (places.real / 1.5) ** 2 - ((places.imag + 0.4) / 2.1) ** 2
    features = 0.45 * bump(0, -0.08, 0.2, 0.3) + 0.15 * bump(0, -0.5, 0.14, 0.35)
    features += 0.1 * bump(0, 0.5, 0.45, 0.25) - 0.2 * bump(0.55, -0.62, 0.33, 0.2)
    return 1.3 * np.sqrt(np.maximum(skull, 0)) + features


def _turned(shape: np.ndarray, angle: float) -> np.ndarray:
    """The shape of the head turned a little further, in radians."""
    offsets = (shape - CENTRE) / RADIUS
    heights = depth(offsets)
    heights[:17] = 0.2 + 0.6 * np.sin(np.linspace(0, np.pi, 17)) ** 2  # the jaw's outline
    return shape + RADIUS * np.sin(angle) * (heights - heights.mean())


def _spline(shape: np.ndarray) -> np.ndarray:
    """The thin-plate weights of a shape's points, then of the anchors, at each node."""
    knots = (np.r_[shape, _ANCHORS] - CENTRE) / RADIUS

    def terms(places: np.ndarray) -> np.ndarray:
        across, down = places.real[:, None] - knots.real, places.imag[:, None] - knots.imag
        squares = (across**2 + down**2 + 1e-9).astype(np.float32)
        plane = np.ones(len(places)), places.real, places.imag
        return np.column_stack([squares * np.log(squares), *plane])

    upper = terms(knots) + 0.01 * np.eye(len(knots), len(knots) + 3)
    system = np.vstack([upper, np.pad(upper[:, -3:].T, ((0, 0), (0, 3)))])
    return terms((_NODES.ravel() - CENTRE) / RADIUS) @ np.linalg.inv(system)[:, : len(knots)]


@kernel
def _mixed(a: np.ndarray, b: np.ndarray, nodes: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """`nodes` holds x and y in `a`, x and y in `b`, and the share of `b`, which `gains` tint."""
    out, at = np.empty((SIDE, SIDE, 3), np.uint8), np.empty(5, np.float32)
    colour, one, last = np.empty(3, np.float32), np.float32(1), np.float32(SIDE - 1.001)
    for y in range(SIDE):
        row = min(y // _STEP, len(nodes) - 2)
        line = nodes[row] + np.float32(y / _STEP - row) * (nodes[row + 1] - nodes[row])
        for x in range(SIDE):
            column = min(x // _STEP, len(nodes) - 2)
            along = np.float32(x / _STEP - column)
            for n in range(5):
                at[n] = line[column, n] + along * (line[column + 1, n] - line[column, n])
            colour[:] = 0
            for second in range(2):
                pixels, share = (b, at[4]) if second else (a, one - at[4])
                if share < 0.02:
                    continue
                u = min(max(at[2 * second], np.float32(0)), last)
                v = min(max(at[2 * second + 1], np.float32(0)), last)
                left, top = np.uint32(u), np.uint32(v)
                u, v = u - np.float32(left), v - np.float32(top)
                for n in range(3):
                    upper = (one - u) * pixels[top, left, n] + u * pixels[top, left + 1, n]
                    lower = (one - u) * pixels[top + 1, left, n] + u * pixels[top + 1, left + 1, n]
                    colour[n] += (
                        (upper + v * (lower - upper)) * share * (gains[n] if second else one)
                    )
            for n in range(3):
                out[y, x, n] = min(colour[n] + np.float32(0.5), np.float32(255))
    return out
