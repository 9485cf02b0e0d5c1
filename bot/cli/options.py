"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

ConfigPath = Annotated[
    Path | None,
    typer.Option("--config", envvar="UPDRAFT_CONFIG", help="The config file. [default: ./config.toml]"),
]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", help="Where the ledger and its models live. [default: ./data]"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
Communities = Annotated[
    list[str] | None,
    typer.Option("--community", "--subreddit", metavar="NAME", help="Only this community. May be repeated."),
]


def print_json(document: object) -> None:
    typer.echo(msgspec.json.format(msgspec.json.encode(document)))
