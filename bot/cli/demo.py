"""`updraft demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.file_input import Columns, print_summary
from bot.cli.options import AsJson, Communities, ConfigPath, print_json
from pipeline.errors import UpdraftError
from pipeline.ledger.connection import FILE_NAME

if TYPE_CHECKING:
    from bot.demo.scenario import Scenario

Files = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE", help="Dumps to serve. Without any, a community is generated."),
]
Exit = Annotated[bool, typer.Option("--exit", help="Run at full speed, and stop when all has settled.")]
KeptIn = Annotated[
    Path | None,
    typer.Option("--data-dir", help="A new directory to keep the ledger in. [default: a temporary one]"),
]
RedisUrl = Annotated[
    str,
    typer.Option(envvar="UPDRAFT_REDIS_URL", help="Use this Redis for the queue.", show_default=False),
]


def demo(
    files: Files = None,
    exit_at_end: Exit = False,
    as_json: AsJson = False,
    subreddits: Communities = None,
    columns: Columns = None,
    redis_url: RedisUrl = "",
    config_path: ConfigPath = None,
    data_dir: KeptIn = None,
) -> None:
    """Watch the bot work, fast, on a local stand-in for Reddit."""
    if data_dir and (data_dir / FILE_NAME).exists():
        raise UpdraftError(f"{data_dir} already holds a ledger. Give the demo a directory of its own.")

    from bot.config.root import Config, load_config
    from bot.config.secrets import conceal_password_in
    from bot.daemon.shutdown import run_until_stopped
    from bot.demo.runner import DemoRunner
    from bot.demo.view import accuracy, counts
    from bot.logs import configure_logging
    from pipeline.scratch import temporary_folder

    settings = (load_config(config_path) if config_path else Config()).forecast
    configure_logging("warning")
    conceal_password_in(redis_url)
    scenario = _scenario(files or [], subreddits or [], columns or [], continue_after=not exit_at_end)
    with temporary_folder("updraft-demo-") as scratch:
        config = scenario.config(data_dir or scratch, settings)
        runner = DemoRunner(scenario, config, redis_url=redis_url, exit_at_end=exit_at_end)
        run_until_stopped(runner.play())
    if runner.summary and as_json:
        print_json(runner.summary)
    elif runner.summary:
        typer.echo(f"{counts(runner.summary)}.\n{accuracy(runner.summary)}")
    if exit_at_end and not runner.finished:
        raise typer.Exit(130)


def _scenario(
    files: list[Path], subreddits: list[str], columns: list[str], *, continue_after: bool
) -> "Scenario":
    from bot.demo.scenario import Scenario
    from pipeline.files.history import open_history
    from pipeline.generated import as_if_on_reddit

    if not files:
        if subreddits:
            raise UpdraftError("--community chooses among the items of files, and no file was given.")
        return Scenario.generate(continue_after=continue_after)
    with open_history(files, subreddits, columns=columns) as history:
        print_summary(history.summary)
        return Scenario.of(as_if_on_reddit(list(history)))
