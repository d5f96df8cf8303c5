"""How many faces the detector finds in bare photos, and how many it invents.

python benchmarks/detection.py DATA [--model MODEL] [--face-free DIR]
"""

from itertools import combinations
from pathlib import Path

import numpy as np
import skimage.data
import typer
from PIL import Image
from sklearn.datasets import load_sample_images

import mien
from mien.cli.output import say_table
from mien.datasets.landmarks import read_marked
from mien.datasets.people import read_cfp
from mien.images import find_pictures

WITH_FACES = ("astronaut", "camera", "lfw", "chelsea")  # the last is a cat's


def errors(engine: mien.Engine, folder: Path) -> np.ndarray:
    """For each marked face, the best found face's error in percent of the outer-eye distance."""
    found = []
    for face in read_marked(folder):
        offsets = [f.landmarks - face.points for f in engine.locate(face.path)]
        best = min((np.linalg.norm(offset, axis=1).mean() for offset in offsets), default=np.inf)
        found.append(100 * best / np.linalg.norm(face.points[36] - face.points[45]))
    return np.array(found)


def small_faces(engine: mien.Engine, folder: Path, size: int) -> float:
    """The share of faces that are found on sheets of 25, each shrunk to a box of `size` pixels."""
    faces, found = read_marked(folder), 0
    for start in range(0, len(faces), 25):
        sheet, centres = Image.new("RGB", (15 * size, 15 * size), "grey"), []
        for index, face in enumerate(faces[start : start + 25]):
            scale = size / (3.05 * np.sqrt(face.points.var(axis=0).sum()))
            corner = face.points.mean(axis=0) - 1.5 * size / scale
            tile = Image.open(face.path).crop((*corner, *(corner + 3 * size / scale)))
            place = np.array(divmod(index, 5)) * 3 * size
            sheet.paste(tile.resize((3 * size, 3 * size)), tuple(place))
            centres.append(place + 1.5 * size)
        seen = np.array([f.landmarks.mean(axis=0) for f in engine.locate(sheet)])
        found += sum(np.linalg.norm(seen - centre, axis=1).min() < size / 4 for centre in centres)
    return 100 * found / len(faces)


def samples() -> list[Image.Image]:
    """scikit-image's and scikit-learn's samples, each in its eight turns and flips."""
    paths = find_pictures([skimage.data.data_dir], [f"*{name}*" for name in WITH_FACES])
    images = [Image.open(path) for path in paths if path.endswith((".png", ".jpg"))]
    images += map(Image.fromarray, load_sample_images().images)
    return images + [image.transpose(turn) for turn in Image.Transpose for image in images]


def profiles(engine: mien.Engine, cfp: Path) -> list[list[str]]:
    photos = read_cfp(cfp, "profile").reserved().photos
    found = [(photo.person, faces[0]) for photo in photos if (faces := engine.detect(photo.path))]
    judged = sum(not face.problem for _, face in found)
    return [
        [f"CFP's {len(photos)} reserved profiles: found", f"{len(found) / len(photos):.1%}"],
        ["of those, judged", str(judged)],
        ["strangers among them called same", strangers_same(engine, found)],
    ]


def turned(engine: mien.Engine, cfp: Path) -> list[list[str]]:
    """Two portraits of each reserved person, turned by quarters and by other angles."""
    photos, matches, tilted = read_cfp(cfp, "frontal").reserved().photos[::5], [], []
    for number, photo in enumerate(photos):
        image = Image.open(photo.path).convert("RGB")
        if (upright := engine.detect(image)) and not upright[0].problem:
            for angle in (90, 180, 270):
                faces = engine.detect(image.rotate(angle, expand=True))
                matches.append(bool(faces and engine.verify(upright[0], faces[0])))
        angle = (45 + 15 * (number % 7)) * (-1) ** number
        faces = engine.detect(image.rotate(angle, Image.Resampling.BICUBIC, expand=True))
        tilted += [(photo.person, face) for face in faces[:1]]
    judged = sum(not face.problem for _, face in tilted)
    return [
        [f"{len(matches)} quarter turns: same as upright", f"{np.mean(matches):.1%}"],
        [
            f"{len(photos)} portraits tilted by 45° to 135°: found; judged",
            f"{len(tilted)}; {judged}",
        ],
        ["strangers among them called same", strangers_same(engine, tilted)],
    ]


def strangers_same(engine: mien.Engine, faces: list[tuple[str, mien.Face]]) -> str:
    same = [bool(engine.verify(a, b)) for (p, a), (q, b) in combinations(faces, 2) if p != q]
    return f"{sum(same)} of {len(same):,}"


def main(data: Path, model: str = "default", face_free: Path | None = None) -> None:
    engine = mien.Engine(model)
    rows = profiles(engine, data / "cfp") + turned(engine, data / "cfp")
    for name in ("test-common", "test-challenging"):
        found = errors(engine, data / "300w" / name)
        good = found[found < 20]
        share = 100 * len(good) / len(found)
        rows.append([f"{name}: found with an error under 20%", f"{share:.1f}%"])
        rows.append([f"{name}: their mean error", f"{good.mean():.2f}%"])
    orl = [bool(engine.locate(path)) for path in find_pictures([data / "orl"])]
    rows.append(["ORL: found", f"{100 * np.mean(orl):.1f}%"])
    for size in (40, 48):
        share = small_faces(engine, data / "300w" / "test-common", size)
        rows.append([f"test-common at {size} px, 25 to a sheet: found", f"{share:.1f}%"])
    false = [len(engine.locate(image)) for image in samples()]
    plain = len(false) // 8
    rows.append([f"false faces in {plain} face-free pictures", str(sum(false[:plain]))])
    rows.append([f"the same, with turns and flips ({len(false)})", str(sum(false))])
    if face_free:
        false = [len(engine.locate(path)) for path in find_pictures([face_free])]
        rows.append([f"false faces in {len(false)} pictures of {face_free.name}", str(sum(false))])
    say_table(["", "measured"], rows)


if __name__ == "__main__":
    typer.run(main)
