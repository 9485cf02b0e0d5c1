"""`updraft replay`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, Subreddits, print_json
from bot.forums.naming import community_label
from pipeline.errors import UpdraftError

if TYPE_CHECKING:
    from pipeline.replay import Replayed

Files = Annotated[list[Path], typer.Argument(metavar="FILE", help="Dump files, folders or globs.")]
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
    subreddits: Subreddits = None,
    jobs: Jobs = 1,
    as_json: AsJson = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
) -> None:
    """Learn from history, and report how the forecasts did.

    Items are played in time order, and each score is revealed only once it had settled.
    """
    from rich.console import Console
    from rich.progress import Progress

    from bot.config.root import load_config
    from bot.logs import configure_logging
    from pipeline.files import open_history
    from pipeline.files.sources import find_files
    from pipeline.ledger import origin
    from pipeline.ledger.connection import FILE_NAME

    config = load_config(config_path, data_dir)
    configure_logging("warning")
    if origin.of(config.data_dir):
        raise UpdraftError(f"{config.data_dir} holds a demo's ledger. Give the replay another --data-dir.")
    inputs = [*find_files(files), config.data_dir / FILE_NAME]
    if forecasts_path and forecasts_path.resolve() in map(Path.resolve, inputs):
        raise UpdraftError(f"--forecasts would overwrite {forecasts_path}, which is one of the inputs.")
    with ExitStack() as stack:
        lines = stack.enter_context(_replacing(forecasts_path)) if forecasts_path else None
        bars = stack.enter_context(Progress(console=Console(stderr=True)))
        reading = bars.add_task("Reading")
        history = stack.enter_context(
            open_history(
                files,
                subreddits or [],
                progress=lambda done, total: bars.update(reading, completed=done, total=total),
            )
        )
        if history.problems:
            typer.echo(f"Skipped: {history.problems}", err=True)
        playing = bars.add_task("Replaying", total=len(history))
        import pipeline.replay  # Slow to load, so bad files are refused first.

        report = pipeline.replay.replay(
            history,
            config.data_dir,
            config.forecast,
            forecasts=lines,
            jobs=jobs,
            progress=lambda n: bars.advance(playing, n),
        )
    if as_json:
        print_json(
            {"communities": report, "bad_rows": history.problems.count, "duplicates": history.duplicates}
        )
    else:
        from bot.cli.scorecard import show_scorecards

        show_scorecards([evaluation for replayed in report for evaluation in replayed.evaluations])
        for replayed in report:
            _print(replayed, config.data_dir)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An earlier file stays whole until all of the new one is written. A pipe is written directly."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.part") if path.is_file() or not path.exists() else None
    try:
        file = (draft or path).open("wb")
    except OSError as error:
        raise UpdraftError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        with file:
            yield file
        if draft:
            draft.replace(target)
    finally:
        if draft:
            draft.unlink(missing_ok=True)


def _print(replayed: "Replayed", data_dir: Path) -> None:
    from rich.console import Console

    from pipeline.models.fitting import MIN_ITEMS

    console = Console(markup=False, highlight=False)
    name, counts = community_label(replayed.community), replayed.tally
    console.print(
        f"{name}: {counts.ingested:,} items, {counts.forecast:,} forecast at posting, "
        f"{counts.settled:,} settled, {counts.trainings:,} trainings."
    )
    if not counts.forecast:
        console.print(
            f"No model went into service in time. One needs {MIN_ITEMS} settled items "
            "after the first two days, and must beat guessing."
        )
    if replayed.kept:
        console.print(f"What was learned is in {data_dir}, in place of any earlier replay of {name}.")
    else:
        console.print(f"{data_dir} already follows {name} live, so it was left as it was.")
