"""`updraft replay`."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.file_input import Columns, print_summary, summary_json
from bot.cli.options import AsJson, Communities, ConfigPath, DataDir, print_json
from bot.cli.output import check_output, replacing
from pipeline.errors import UpdraftError
from pipeline.formatting import count

if TYPE_CHECKING:
    from rich.progress import Progress

    from bot.config.root import Config
    from pipeline.engine import Engine
    from pipeline.replay import Replayed, StepHook

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE", help="Files of posts or comments, folders or globs.")
]
ForecastsPath = Annotated[
    Path | None, typer.Option("--forecasts", dir_okay=False, help="Write one JSON line per forecast here.")
]
Jobs = Annotated[
    int,
    typer.Option(
        min=1, metavar="N", help="Replay so many communities at once. Above 1, none borrows from another."
    ),
]


def replay(
    files: Files,
    forecasts_path: ForecastsPath = None,
    communities: Communities = None,
    columns: Columns = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Learn from history, and report how the forecasts did.

    Items are played in time order, and each score is revealed only once it had settled.
    """
    from bot.config.root import load_config
    from bot.logs import configure_logging
    from pipeline.files.history import open_history
    from pipeline.files.sources import find_files
    from pipeline.ledger import origin

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    if origin.of(config.data_dir):
        raise UpdraftError(f"{config.data_dir} holds a demo's ledger. Give the replay another --data-dir.")
    if forecasts_path:
        check_output(forecasts_path, config.data_dir, [*find_files(files), config_path])
    with ExitStack() as stack:
        lines = stack.enter_context(replacing(forecasts_path)) if forecasts_path else None
        with _progress_bars() as bars:
            reading = bars.add_task("Reading")
            history = open_history(
                files,
                communities or [],
                columns=columns or [],
                progress=lambda done, total: bars.update(reading, completed=done, total=total),
            )
        stack.enter_context(history)
        print_summary(history.summary)
        bars = stack.enter_context(_progress_bars())
        playing = bars.add_task("Replaying", total=len(history))
        import pipeline.replay  # Slow to load, so bad files are refused first.

        report = pipeline.replay.replay(
            history,
            config.data_dir,
            config.forecast,
            forecasts=lines,
            jobs=jobs,
            progress=lambda n: bars.advance(playing, n),
            hook_for=_dry_run(config, history.communities),
        )
    _update_thresholds(config, [replayed.community for replayed in report if replayed.kept])
    if as_json:
        print_json({"communities": report, **summary_json(history.summary)})
    else:
        from bot.cli.scorecard import show_scorecards

        show_scorecards([evaluation for replayed in report for evaluation in replayed.evaluations])
        for replayed in report:
            _print(replayed, config.data_dir)
        if any(replayed.kept and replayed.tally.forecast for replayed in report):
            typer.echo("To see what the bot would have said, run `updraft report` or `updraft dashboard`.")


def _dry_run(config: "Config", communities: Iterable[str]) -> Callable[["Engine"], "StepHook"]:
    """Return what records the alerts, flair and replies that the present settings would have produced."""
    from bot.actions.dry_run import DryRun
    from bot.config.overrides import effective_settings
    from pipeline.ledger import Ledger

    with Ledger(config.data_dir) as ledger:
        settings = {name: effective_settings(config, ledger, name) for name in communities}
    return partial(DryRun, settings=settings)


def _update_thresholds(config: "Config", communities: Iterable[str]) -> None:
    """Set the thresholds from the whole history, as a daemon would at its start, so that reports agree."""
    from bot.actions.alerts import current_threshold
    from bot.config.overrides import effective_settings
    from pipeline.ledger import Ledger, thresholds
    from pipeline.signals.definitions import SIGNALS

    with Ledger(config.data_dir) as ledger:
        for community in communities:
            for name, alerts in effective_settings(config, ledger, community).alerts.items():
                threshold = current_threshold(ledger, community, SIGNALS[name], alerts)
                thresholds.record(ledger, community, name, threshold)


def _progress_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def _print(replayed: "Replayed", data_dir: Path) -> None:
    from rich.console import Console

    from bot.forums.naming import community_label
    from pipeline.models.fitting import MIN_ITEMS

    console = Console(markup=False, highlight=False)
    name, counts = community_label(replayed.community), replayed.tally
    console.print(
        f"{name}: {count(counts.ingested, 'item')}, {counts.forecast:,} forecast at posting, "
        f"{counts.settled:,} settled, {count(counts.trainings, 'training')}."
    )
    if not counts.forecast:
        console.print(
            f"No model went into service in time. One needs at least {MIN_ITEMS} settled posts or comments, "
            "and must beat guessing."
        )
    if replayed.kept:
        console.print(f"What was learned is in {data_dir}, in place of any earlier replay of {name}.")
    else:
        console.print(f"{data_dir} already follows {name} live, so it was left as it was.")
