"""How long each page of the dashboard takes, on the ledgers of replayed communities.

python -m benchmarks.pages DATA_DIR...

Each figure is the median CPU time in milliseconds of five requests, after one that warms the caches. The
client runs in the same process, so its time is included.
"""

import asyncio
import statistics
import time
from pathlib import Path

import aiohttp
import typer

from bot.config.root import Config
from bot.dashboard.server import serving
from pipeline.engine import Engine
from pipeline.ledger import Ledger
from tests.support.dashboard import PAGES, html, listed

MORE_PAGES = [
    "/?show=comments",
    "/record?of=comment&days=365",
    "/what-if?signal=trouble",
    "/actions?status=failed",
    "/actions?q=nothing+matches+this",
    "/draft?title=What+should+I+read+first",
]


async def time_pages(data_dir: Path) -> None:
    config = Config(data_dir=data_dir)
    with Ledger(data_dir, create=False) as ledger:
        async with (
            serving(config, Engine(ledger, config.forecast), "127.0.0.1") as server,
            aiohttp.ClientSession(await server.listen(0)) as client,
        ):
            item_pages = [f"/item/{name}" for name in (await listed(client, "/"))[:1]]
            for path in sorted([*PAGES, *MORE_PAGES, *item_pages]):
                times_s = []
                for _ in range(6):
                    began = time.process_time()
                    await html(client, path)
                    times_s.append(time.process_time() - began)
                typer.echo(f"{data_dir.name:14} {path:42} {1000 * statistics.median(times_s[1:]):7.0f}")


def main(data_dirs: list[Path]) -> None:
    for data_dir in data_dirs:
        asyncio.run(time_pages(data_dir))


if __name__ == "__main__":
    typer.run(main)
