"""Updraft beside the alternatives, in one run, on any dump. Prints one Markdown row for each measure.

    make bench ARGS="FILE... [--only PART] [--earlier CHECKOUT]"

`--earlier` also replays with a checkout of an earlier release, and migrates the ledger that it makes.
Without files it uses a generated community. Run it on an idle machine.
"""

import asyncio
from enum import StrEnum, auto
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks import commands, hot_path, many
from bot.logs import configure_logging
from pipeline.generated import generate, write_dump
from tests.support.redis_server import RedisServer


class Part(StrEnum):
    REPLAY = auto()
    RIVER = auto()
    HOT_PATH = auto()
    COMMANDS = auto()
    SCALING = auto()
    MANY = auto()


def main(
    files: Annotated[list[Path] | None, typer.Argument(exists=True, resolve_path=True)] = None,
    only: Annotated[list[Part] | None, typer.Option()] = None,
    earlier: Annotated[Path | None, typer.Option(exists=True, file_okay=False, resolve_path=True)] = None,
) -> None:
    configure_logging("warning")
    parts = only or list(Part)
    with TemporaryDirectory(prefix="updraft-bench-") as scratch, RedisServer(Path(scratch)) as redis:
        folder, data_dir = Path(scratch), Path(scratch, "replayed")
        if not files:
            files = [folder / "generated.jsonl"]
            write_dump(generate(days=90, posts_per_day=60, comments_per_post=10), files[0])
            typer.echo("The data is generated.")
        typer.echo("| Measure | Result |\n| --- | --- |")
        rivals = {}
        if Part.RIVER in parts:
            rivals["River's delayed validation"] = commands.run("benchmarks.rivals", *files)
        if earlier:
            rivals["the earlier release"] = commands.replay(files, folder / "earlier", checkout=earlier)
            show(commands.migration(folder / "earlier"))
        if rivals or Part.REPLAY in parts:
            show(commands.replays(files, data_dir, rivals))
            show(commands.storage(data_dir))
        elif Part.HOT_PATH in parts or Part.COMMANDS in parts:
            commands.replay(files, data_dir)
        if Part.COMMANDS in parts:
            show(commands.everyday(data_dir))
            show(commands.exports(data_dir))
            show(asyncio.run(commands.pages(data_dir)))
            show(commands.formats(files, folder))
        if Part.HOT_PATH in parts:
            show(asyncio.run(hot_path.measure(files, data_dir, redis.url)))
        if Part.SCALING in parts:
            show(commands.scaling(folder))
        if Part.MANY in parts:
            show(asyncio.run(many.measure(folder / "many", redis.url)))


def show(figures: dict[str, str]) -> None:
    for measure, result in figures.items():
        typer.echo(f"| {measure} | {result} |")


if __name__ == "__main__":
    typer.run(main)
