"""`mien demo`: the whole pipeline on portraits that the dependencies ship."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import drawings, inputs
from mien.cli.options import ModelOption
from mien.cli.output import say
from mien.cli.verify import verdict_line

if TYPE_CHECKING:
    from PIL.Image import Image

Output = Annotated[Path, typer.Option("--output", "-o", metavar="PNG", help="Where to draw.")]

_TILE, _GAP, _CAPTION = 300, 12, 58


def demo(output: Output = Path("mien-demo.png"), model: ModelOption = "default") -> None:
    """Run the whole pipeline on sample portraits, and draw the result."""
    from PIL import Image, ImageDraw, ImageOps

    from mien.images import Picture
    from mien.pipeline.drawing import BAD, DOUBTFUL, GOOD, draw_faces, font

    drawings.check_picture_output(output)
    engine, (collins, hopper) = inputs.engine(model), _portraits()
    cases = {
        "Eileen Collins, and an altered copy of that photo": (collins, _altered(collins)),
        "Eileen Collins and Grace Hopper": (collins, hopper),
        "Grace Hopper, and a copy too small to judge": (hopper, hopper.resize((50, 59))),
    }
    sheet = Image.new(
        "RGB", (len(cases) * (2 * _TILE + 2 * _GAP), _TILE + _CAPTION + _GAP), "white"
    )
    pen = ImageDraw.Draw(sheet)
    for index, (title, images) in enumerate(cases.items()):
        match, left = engine.verify(*images), _GAP + index * (2 * _TILE + 2 * _GAP)
        say(f"{title}: {verdict_line(match)}")
        for side, picture in enumerate(map(Picture, images)):
            tile = ImageOps.fit(draw_faces(picture, engine.locate(picture)), (_TILE, _TILE))
            sheet.paste(tile, (left + side * _TILE, _CAPTION))
        colour = {"same": GOOD, "different": BAD, "unsure": DOUBTFUL}[match.verdict]
        pen.text((left, 4), match.verdict, colour, font(26))
        pen.text((left, 36), title, "black", font(16))
    say()
    say('The "same" pair is one photo and an altered copy of it, which is far easier than two real')
    say("photos of a person. Try your own: mien verify a.jpg b.jpg")
    drawings.save_picture(sheet, output)


def _portraits() -> list[Image]:
    """Both public domain: NASA's, from scikit-image, and the US Navy's, from Matplotlib."""
    from matplotlib.cbook import get_sample_data
    from PIL import Image
    from skimage.data import astronaut

    hopper = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    return [Image.fromarray(astronaut()).crop((80, 0, 380, 300)), hopper.convert("RGB")]


def _altered(image: Image) -> Image:
    """Mirrored, tilted, shrunk and darkened."""
    from PIL import Image, ImageEnhance, ImageOps

    tilted = ImageOps.mirror(image).rotate(14, Image.Resampling.BICUBIC).resize((240, 240))
    return ImageEnhance.Brightness(tilted).enhance(0.6)
