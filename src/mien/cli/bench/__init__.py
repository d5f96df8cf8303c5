"""`mien bench`: a database's standard protocol."""

import typer

from mien.cli.bench.detect import detect
from mien.cli.bench.find import find
from mien.cli.bench.gallery import gallery
from mien.cli.bench.group import group
from mien.cli.bench.identify import identify
from mien.cli.bench.landmarks import landmarks
from mien.cli.bench.rates import rates
from mien.cli.bench.verify import verify

app = typer.Typer(help="Run a database's standard protocol.", no_args_is_help=True)
app.command()(verify)
app.command()(identify)
app.command()(detect)
app.command()(landmarks)
app.command()(rates)
app.command()(gallery)
app.command()(group)
app.command()(find)
