"""The `updraft` command.

Each command lives in a module of its own, and imports the heavy libraries inside its function,
so that `--help` and `status` answer at once.
"""

import sys

import typer

from bot.cli import dashboard, demo, explain, models, replay, run, status, study
from pipeline.errors import UpdraftError

app = typer.Typer(
    help="Forecast how a community's new posts and comments will be received.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(demo.demo)
app.command()(replay.replay)
app.command()(dashboard.dashboard)
app.command()(status.status)
app.command()(explain.explain)
app.command()(models.train)
app.command()(models.models)
app.add_typer(study.app, name="study")


def main() -> None:
    try:
        app()
    except UpdraftError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
