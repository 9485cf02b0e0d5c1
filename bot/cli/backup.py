"""`updraft backup` and `updraft restore`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from pipeline.errors import UpdraftError


def backup(
    file: Annotated[
        Path, typer.Argument(help="The new file, or a folder to put a dated one in.", show_default=False)
    ] = Path(),
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Copy the ledger and models to one file, without users' text or names. The daemon may be running."""
    from bot.config.root import load_config
    from pipeline.ledger import Ledger, backups

    if file.is_dir():
        file /= time.strftime("updraft-%Y%m%dT%H%M%SZ.sqlite3", time.gmtime())
    with Ledger(load_config(config_path, data_dir).data_dir, create=False) as ledger:
        backups.back_up(ledger, file)
    if as_json:
        print_json({"file": str(file), "bytes": file.stat().st_size})
    else:
        typer.echo(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB).")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `updraft backup`.", exists=True, dir_okay=False)],
    yes: Annotated[bool, typer.Option("--yes", help="Replace an existing ledger without asking.")] = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Put a backup in place of the ledger. Stop the daemon first."""
    from bot.config.root import load_config
    from bot.daemon import lock
    from bot.forums.naming import community_label
    from pipeline.ledger import Ledger, backups, overrides
    from pipeline.ledger.connection import FILE_NAME

    data_dir = load_config(config_path, data_dir).data_dir
    with lock.open_lock(data_dir) as held:
        if not lock.take(held):
            raise UpdraftError(f"A daemon is using {data_dir}. Stop it first.")
        if (data_dir / FILE_NAME).exists() and not yes:
            typer.confirm(f"Replace the ledger in {data_dir}?", abort=True, err=True)
        carried = backups.restore(file, data_dir, time.time())
    typer.echo(f"Restored {file} to {data_dir}. The bot will act only on what is posted from now on.")
    if carried is None:
        typer.echo(
            "Any pause or setting that moderators made after the backup is lost. "
            "So a community with commands on stays paused until one of its moderators sends `resume`."
        )
    elif carried.forgotten:
        labels = ", ".join(map(community_label, carried.forgotten))
        typer.echo(
            f"Left out {labels}, forgotten after the backup was made. "
            "To have all of the backup, restore it to an empty data directory."
        )
    with Ledger(data_dir) as ledger:
        labels = ", ".join(map(community_label, overrides.excluding_everyone(ledger)))
    if labels:
        typer.echo(
            f"A backup holds no names, so the excluded authors of {labels} are now *, which means everyone. "
            "No post there gets flair or a reply until they are entered again on the Settings page."
        )
