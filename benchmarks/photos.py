"""The photos that are timed."""

from pathlib import Path

import numpy as np
from PIL import Image
from timing import sample


def make_photos(data: Path, folder: Path) -> dict[str, str]:
    """From 300-W's test faces, which nothing was tuned on. Enlarged ones get a sensor's noise."""
    faces = [Image.open(path).convert("RGB") for path in sample(data / "300w" / "test-common", 50)]
    crowd, portrait = Image.new("RGB", (1500, 750)), Image.new("RGB", (600, 800), "grey")
    for index, face in enumerate(faces):
        crowd.paste(face.resize((150, 150)), (150 * (index % 10), 150 * (index // 10)))
    portrait.paste(faces[0].resize((400, 400 * faces[0].height // faces[0].width)), (100, 100))
    images = {"250 px": faces[0].resize((250, 250)), "thumbnail": faces[0].resize((96, 96))}
    party = Image.new("RGB", (4000, 3000), "grey")
    for index, face in enumerate(faces[:12]):
        party.paste(face.resize((600, 600)), (50 + 660 * (index % 6), 700 + 900 * (index // 6)))
    large = {"12 MP": portrait.resize((3000, 4000)), "48 MP": portrait.resize((6000, 8000))}
    for name, image in (large | {"12 faces, 12 MP": party}).items():
        pixels = np.asarray(image)
        noise = np.random.default_rng(0).integers(0, 9, (*pixels.shape[:2], 1), np.uint8)
        images[name] = Image.fromarray(np.minimum(pixels, 246) + noise)
    images["50 faces"] = crowd
    for name, image in images.items():
        image.save(folder / f"{name}.jpg", quality=92)
    return {name: str(folder / f"{name}.jpg") for name in images}
