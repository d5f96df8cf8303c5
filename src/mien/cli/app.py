"""The tree of commands. Each command imports what it needs when it runs."""

from typing import Any

import typer
from typer.core import TyperGroup

from mien.cli import bench, gallery, train
from mien.cli.calibrate import calibrate, import_
from mien.cli.demo import demo
from mien.cli.detect import detect
from mien.cli.embed import embed
from mien.cli.enroll import enroll
from mien.cli.failures import CarriedError
from mien.cli.find import find
from mien.cli.group import group
from mien.cli.identify import identify
from mien.cli.scan import scan
from mien.cli.serve import serve
from mien.cli.verify import verify

# Typer would answer these itself, with status 1, which is a verdict here.
_MISREPORTED = EOFError, OSError, typer.Abort


class _Root(TyperGroup):
    def make_context(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().make_context(*args, **kwargs)  # prints --help and --version
        except _MISREPORTED as error:
            raise CarriedError(error) from None

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except _MISREPORTED as error:
            raise CarriedError(error) from None


app = typer.Typer(
    cls=_Root,
    help="Are these two photos the same person? Who is this? Where are their photos? Offline.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, detect, verify, embed, scan, find, enroll, identify, group, calibrate):
    app.command()(command)
app.command()(serve)
app.add_typer(gallery.app, name="gallery")
app.command("import")(import_)
app.add_typer(train.app, name="train")
app.add_typer(bench.app, name="bench")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mien {version('mien')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass
