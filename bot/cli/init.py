"""`updraft init`."""

import os
import shlex
import sys
from typing import Annotated

import typer

from bot.cli.options import ConfigPath, DataDir
from pipeline.errors import UpdraftError

Instance = Annotated[
    str, typer.Option(metavar="URL", help="A PieFed or Lemmy server. Without it, the forum is Reddit.")
]
Names = Annotated[
    list[str] | None,
    typer.Option("--community", "--subreddit", metavar="NAME", help="One to follow. May be repeated."),
]
Operator = Annotated[str, typer.Option(help="Your own user name, so that the forum's staff can reach you.")]
Approved = Annotated[
    bool, typer.Option("--api-access-approved", help="State that Reddit has approved your use of its API.")
]
Permitted = Annotated[
    bool,
    typer.Option("--training-permitted", help="State that you may train a model on the forum's content."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing config.")]


def init(
    instance: Instance = "",
    communities: Names = None,
    operator: Operator = "",
    approved: Approved = False,
    permitted: Permitted = False,
    force: Force = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Write a commented config. On a terminal, with no --community, it asks what it needs."""
    from bot.config.root import DEFAULT_PATH
    from bot.config.starter import starter_config

    path = config_path or DEFAULT_PATH
    existed = path.exists()
    # A checkout comes with a blank config, and filling that in loses nothing.
    if existed and not force and not (path.is_file() and path.read_bytes() == starter_config().encode()):
        raise UpdraftError(f"{path} already exists. Edit it, or replace it with --force.")
    if not communities and sys.stdin.isatty():
        question = "Address of the PieFed or Lemmy server (leave empty for Reddit)"
        instance = instance or typer.prompt(question, default="", show_default=False)
        communities = typer.prompt("Communities to follow").replace(",", " ").split()
        operator = operator or typer.prompt("Your own user name there")
        if not instance:
            approved = approved or typer.confirm("Has Reddit approved your use of its Data API?")
        permitted = permitted or typer.confirm("Do you have permission to train a model on its content?")
    text = starter_config(
        instance=instance,
        communities=communities or [],
        operator=operator,
        api_access_approved=approved,
        training_permitted=permitted,
        data_dir=os.path.relpath(data_dir, path.parent) if data_dir else "",
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UpdraftError(f"Cannot write {path}: {error.strerror}.") from None
    typer.echo(
        f"{'Updated' if existed else 'Wrote'} {path}. Its comments describe the alerts, flair and replies."
    )
    if not communities:
        typer.echo("Fill in your forum there, and add a section for each community.")
    elif instance:
        typer.echo("The bot needs no account to read and forecast.")
    else:
        typer.echo("Put your Reddit app and the bot's account in .env. The config's first lines name them.")
    doctor = shlex.join(["updraft", "doctor", *(["--config", str(path)] if config_path else [])])
    typer.echo(f"Run `{doctor}` to see what is still needed.")
