"""The `updraft` command.

Each command lives in a module of its own, and imports the heavy libraries inside its function,
so that `--help` and `status` answer at once.
"""

import gc
import os
import sys

import typer

from bot.cli import (
    backup,
    dashboard,
    dead_letters,
    demo,
    doctor,
    explain,
    forget,
    init,
    models,
    replay,
    report,
    run,
    status,
    study,
)
from pipeline.errors import UpdraftError

app = typer.Typer(
    help="Forecast how a community's new posts and comments will be received.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(run.run)
app.command()(demo.demo)
app.command()(replay.replay)
app.command()(dashboard.dashboard)
app.command()(status.status)
app.command()(report.report)
app.command()(explain.explain)
app.command()(models.train)
app.command()(models.models)
app.add_typer(study.app, name="study")
app.command()(dead_letters.dead_letters)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(forget.forget)


def main() -> None:
    # The matrices are small, so more threads only spin, and would make sums depend on the number of cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # At the default of 700, looking for cycles took a twentieth of a replay.
    try:
        app()
    except UpdraftError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
