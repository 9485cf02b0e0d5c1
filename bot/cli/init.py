"""`updraft init`."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import ConfigPath, DataDir
from pipeline.errors import UpdraftError

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = (_PACKAGE / "config.toml", _PACKAGE.parent / "config.toml")  # In a wheel, and in a checkout.

Names = Annotated[list[str] | None, typer.Option("--subreddit", help="One to follow. May be repeated.")]
Operator = Annotated[str, typer.Option(help="Your own Reddit name, which Reddit asks for.")]
Approved = Annotated[
    bool, typer.Option("--api-access-approved", help="State that Reddit has approved your use of its API.")
]
Permitted = Annotated[
    bool, typer.Option("--training-permitted", help="State that you may train a model on its content.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing config.")]


def init(
    subreddits: Names = None,
    operator: Operator = "",
    approved: Approved = False,
    permitted: Permitted = False,
    force: Force = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Write a commented config. On a terminal, with no --subreddit, it asks what it needs."""
    from bot.config.root import DEFAULT_PATH

    path = config_path or DEFAULT_PATH
    template = next(each for each in _TEMPLATES if each.exists()).read_text(encoding="utf-8")
    # A checkout's own config.toml is filled in where it stands, which loses nothing.
    existed = path.exists()
    refusal = UpdraftError(f"{path} already exists. Edit it, or replace it with --force.")
    if existed and not force and not (path.is_file() and path.read_bytes() == template.encode()):
        raise refusal
    if not subreddits and sys.stdin.isatty():
        subreddits = typer.prompt("Subreddits to follow").replace(",", " ").split()
        operator = operator or typer.prompt("Your own Reddit name")
        approved = approved or typer.confirm("Has Reddit approved your use of its Data API?")
        permitted = permitted or typer.confirm("Do you have permission to train a model on its content?")
    values = {
        "operator": operator,
        "api_access_approved": approved,
        "training_permitted": permitted,
        "data_dir": data_dir and os.path.relpath(data_dir, path.parent),
    }
    text = _filled(template, {key: value for key, value in values.items() if value}, subreddits or [])
    if existed and not force and text == template:
        raise refusal
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UpdraftError(f"Cannot write {path}: {error.strerror}.") from None
    typer.echo(
        f"{'Updated' if existed else 'Wrote'} {path}. Its comments describe the flair, replies and alerts.\n"
        "Next, set the secrets that it lists, and run `updraft doctor` to see what is still needed."
    )


def _filled(template: str, values: dict[str, object], subreddits: list[str]) -> str:
    """The first subreddit takes over the example's sections, so that uncommenting a key just works."""
    import tomllib

    from pydantic import ValidationError

    from bot.config.root import Config

    try:
        given = Config.model_validate(
            {
                "reddit": {"operator": values.get("operator", "")},
                "subreddits": {name: {} for name in subreddits},
            }
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise UpdraftError(f"{problem['loc'][-1]}: {problem['msg'].removeprefix('Value error, ')}.") from None
    lines = template.splitlines()
    for key, value in values.items():
        setting = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        pattern = re.compile(rf'(?:# )?{key} = (?:"[^"]*"|\w+)\s*(.*)')
        lines = [
            f"{setting:30}  {found[1]}".rstrip() if (found := pattern.match(line)) else line for line in lines
        ]
    text = "\n".join(lines) + "\n"
    for name in (
        name for name in given.subreddits if name not in tomllib.loads(template).get("subreddits", {})
    ):
        key = f'"{name}"' if "." in name else name
        text, examples = re.subn(r"(?m)^# \[subreddits\.example\b", f"[subreddits.{key}", text)
        text += "" if examples else f"\n[subreddits.{key}]\n"
    return text
