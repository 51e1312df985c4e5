"""The `grainlib` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys

import typer

from grainlib.cli.backup import backup, restore
from grainlib.cli.check import check
from grainlib.cli.evaluate import evaluate
from grainlib.cli.grains import grains, measure
from grainlib.cli.inspect import inspect
from grainlib.cli.learn import prepare, train
from grainlib.cli.phases import phases, tune
from grainlib.cli.serve import serve
from grainlib.cli.user import user
from grainlib.cli.worker import worker
from grainlib.errors import GrainlibError

app = typer.Typer(
    help="ASTM grain size and phase fractions from micrographs.",
    callback=lambda: None,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve)
app.command()(grains)
app.command()(measure)
app.command()(inspect)
app.command()(phases)
app.command()(tune)
app.command()(prepare)
app.command()(train)
app.command()(evaluate)
app.command()(worker)
app.add_typer(user, name="user")
app.command()(backup)
app.command()(restore)
app.command()(check)


def main() -> None:
    try:
        app()
    except (GrainlibError, OSError) as error:
        sys.exit(f"Error: {error}")
