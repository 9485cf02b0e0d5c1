"""`updraft dead-letters`."""

import time
from typing import Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from pipeline.errors import UpdraftError


def dead_letters(
    names: Annotated[
        list[str] | None, typer.Argument(help="Only these items, such as t3_abc123.", show_default=False)
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Have the daemon try them again.")] = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the items that raised an error and were set aside, or retry them."""
    from bot.config.root import load_config
    from bot.forums.naming import community_label
    from pipeline.ledger import Ledger, intake

    with Ledger(load_config(config_path, data_dir).data_dir, create=False) as ledger:
        held = {letter.name for letter in intake.dead_letters(ledger)}
        if unknown := sorted(set(names or ()) - held):
            raise UpdraftError(f"Not among the dead letters: {', '.join(unknown)}.")
        chosen = set(names or held)
        if retry:
            intake.ask_retry(ledger, chosen)
        letters = [letter for letter in intake.dead_letters(ledger) if letter.name in chosen]
    if as_json:
        print_json({"dead_letters": letters})
        return
    for letter in letters:
        when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(letter.failed_at))
        state = "  (to be retried)" * letter.retry
        where = community_label(letter.community)
        typer.echo(f"{letter.name}  {where}  {when}  {letter.step}: {letter.error}{state}")
    if not letters:
        typer.echo("No item is set aside.")
    elif retry:
        typer.echo("A running daemon tries them within a minute. Those that fail again stay listed.")
