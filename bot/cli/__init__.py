"""The `updraft` command.

Each command lives in a module of its own, and imports the heavy libraries inside its function,
so that `--help` and `status` answer at once.
"""

import errno
import gc
import os
import sqlite3
import sys

import typer

from bot.cli import (
    backup,
    dashboard,
    dead_letters,
    demo,
    doctor,
    explain,
    export,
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
from pipeline.ledger.connection import is_outage

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(
    help="Forecast how a community's new posts and comments will be received.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(init.init)
app.command()(doctor.doctor)
app.command(short_help="Follow the configured communities, until stopped.")(run.run)
app.command()(demo.demo)
app.command()(replay.replay)
app.command()(dashboard.dashboard)
app.command()(status.status)
app.command(short_help="Print the digest, the alerts and how the forecasts did.")(report.report)
app.command()(explain.explain)
app.command()(export.export)
app.command()(models.train)
app.command()(models.models)
app.add_typer(study.app, name="study")
app.command(short_help="List or retry the items that were set aside.")(dead_letters.dead_letters)
app.command(short_help="Copy the ledger and its models to one file.")(backup.backup)
app.command()(backup.restore)
app.command()(forget.forget)


def tune_process() -> None:
    """To be called before NumPy is loaded."""
    # The matrices are small, so more threads only spin, and would make sums depend on the number of cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # At the default of 700, looking for cycles took a twentieth of a replay.


def main() -> None:
    tune_process()
    try:
        app()
    except UpdraftError as error:
        sys.exit(f"Error: {error}")
    except (OSError, sqlite3.Error) as error:
        if not (is_outage(error) or getattr(error, "errno", None) in _NO_ROOM):
            raise
        sys.exit(f"Error: the storage failed: {error}")
