"""Kill the daemon, break Redis and fail requests, then report what was lost or done twice.

python -m benchmarks.chaos [--items 100000] [--kills 50] [--seed 0]
"""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import typer

from bot.logs import configure_logging
from tests.support import chaos


def main(items: int = 100_000, kills: int = 50, seed: int = 0) -> None:
    configure_logging("warning")
    with TemporaryDirectory(prefix="updraft-chaos-") as folder:
        verdict = asyncio.run(chaos.run(Path(folder), items=items, kills=kills, seed=seed))
    typer.echo(msgspec.json.format(msgspec.json.encode(verdict)))
    raise typer.Exit(0 if verdict.passed else 1)


if __name__ == "__main__":
    typer.run(main)
