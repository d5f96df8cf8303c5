"""Time the search for every face in scenes, crowds and big photos, beside our YuNet path.

OMP_NUM_THREADS=1 python benchmarks/scenes.py DATA FDDB NETWORK.mien
"""

import io
from pathlib import Path

import typer
from PIL import Image
from skimage.data import astronaut, coffee
from timing import compare

import mien
from mien.datasets.fddb import read_fddb
from mien.images import Picture, find_pictures


def jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


def crowd(photos: list[str], side: int) -> bytes:
    """`side`² of LFW's faces, of about 70 pixels."""
    sheet = Image.new("RGB", (100 * side, 100 * side))
    for index, path in enumerate(photos[: side**2]):
        tile = Image.open(path).crop((45, 45, 205, 205)).resize((100, 100))
        sheet.paste(tile, (index % side * 100, index // side * 100))
    return jpeg(sheet)


def portrait(behind: list[str]) -> bytes:
    """12 megapixels, with LFW's faces at about 90 pixels."""
    scene = Image.fromarray(coffee()).resize((4000, 3000))
    scene.paste(Image.fromarray(astronaut()[:300, 100:360]).resize((2080, 2400)), (1000, 600))
    for index, path in enumerate(behind):
        scene.paste(Image.open(path).resize((195, 195)), (100 + 700 * index, 150))
    return jpeg(scene)


def main(data: Path, fddb: Path, network: str) -> None:
    ours, theirs = mien.Engine().model.detector, mien.Engine(network).model.detector
    calls = {
        "default": lambda file: ours.find(Picture(file), False),
        "default, without the 68 points": lambda file: ours.spotter.spots(Picture(file), False),
        "our YuNet path": lambda file: theirs.find(Picture(file), False),
        "Pillow's decode": lambda file: Image.open(io.BytesIO(file)).load(),
    }
    scenes = [(Path(scene.path).read_bytes(),) for scene in read_fddb(fddb, range(6, 11))[::10]]
    compare("FDDB scenes", calls, scenes)
    photos = find_pictures([data / "lfw"])[::5]
    compare("portrait of 12 megapixels", calls, [(portrait([]),)])
    compare("such portrait with five faces behind", calls, [(portrait(photos[:5]),)])
    for side in (10, 40):
        compare(f"crowd of {side**2}", {"mien.detect": mien.detect}, [(crowd(photos, side),)])


if __name__ == "__main__":
    typer.run(main)
