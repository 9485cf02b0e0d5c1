"""Whole commands and pages, timed from outside as a user meets them."""

import asyncio
import gzip
import os
import socket
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp
import polars
from xlsxwriter import Workbook

from pipeline.files.history import open_history
from pipeline.generated import generate, write_dump
from pipeline.ledger import Ledger, items
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.tally import tally

FORMAT_ITEMS = (1000, 100_000)
_ROOT = Path(__file__).resolve().parents[1]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # The peak of its largest process.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.megabytes:.0f} MB"


# A child's peak memory starts at its parent's size, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def run(module: str, *words: object, checkout: Path = _ROOT, exit_codes: tuple[int, ...] = (0,)) -> Cost:
    """Time a checkout's module. It runs in an empty folder, so that it finds no config."""
    command = [sys.executable, "-m", module, *map(str, words)]
    with TemporaryDirectory() as folder:
        metered = subprocess.run(
            [sys.executable, "-c", _METER, *command],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(checkout)},
            capture_output=True,
            text=True,
            check=True,
        )
    status, *cost = map(float, metered.stdout.split())
    if status not in exit_codes:
        raise RuntimeError(f"{command} failed:\n{metered.stderr}")
    return Cost(*cost)


def replay(files: list[Path], data_dir: Path, *options: object, checkout: Path = _ROOT) -> Cost:
    output = ("--data-dir", data_dir, "--forecasts", f"{data_dir}.jsonl")
    return run("bot", "replay", *files, *output, *options, checkout=checkout)


def replays(files: list[Path], data_dir: Path, rivals: dict[str, Cost]) -> dict[str, str]:
    """Replay the files with and without the encoder, and compare each with the rivals' times."""
    config = data_dir.with_name("no-encoder.toml")
    config.write_text('[forecast]\nencoder = ""\n')
    ours = {
        "without the encoder": replay(files, data_dir.with_name("no-encoder"), "--config", config),
        "with the encoder": replay(files, data_dir),
    }
    with Ledger(data_dir) as ledger:
        counts = tally(ledger)
    figures = {name: str(cost) for name, cost in rivals.items()}
    for how, cost in ours.items():
        ratios = [
            f"{rival.seconds / cost.seconds:.2f} times as fast as {name}" for name, rival in rivals.items()
        ]
        figures[f"`replay` of {counts.ingested:,} items, {how}"] = "; ".join([str(cost), *ratios])
    return figures | {"Trainings in that replay": str(counts.trainings)}


def migration(data_dir: Path) -> dict[str, str]:
    """Time the first command on an earlier release's ledger, and the next, which has nothing to migrate."""
    megabytes = (data_dir / FILE_NAME).stat().st_size / 1e6
    first, second = (run("bot", "status", "--data-dir", data_dir, exit_codes=(0, 1)) for _ in range(2))
    return {f"Migrating a ledger of {megabytes:.0f} MB": f"{first.seconds - second.seconds:.1f} s"}


def storage(data_dir: Path) -> dict[str, str]:
    with Ledger(data_dir) as ledger:
        ingested = tally(ledger).ingested
        archived = ingested - ledger.value("SELECT count(*) FROM items")
        archive_bytes = ledger.value("SELECT total(length(columns)) FROM archive")
        size = ledger.path.stat().st_size
    figures = {"The ledger after the replay": f"{size / 1e6:.0f} MB, {size / ingested:.0f} bytes an item"}
    if archived:
        figures[f"Its {archived:,} archived items"] = f"{archive_bytes / archived:.0f} bytes each"
    return figures


def exports(data_dir: Path) -> dict[str, str]:
    out = data_dir.with_name("export")
    commands = {f"`export`, {suffix}": [out.with_suffix(suffix)] for suffix in (".csv", ".jsonl", ".parquet")}
    commands["`export --actions`, .csv"] = [out.with_suffix(".csv"), "--actions"]
    return {
        name: str(run("bot", "export", *words, "--data-dir", data_dir)) for name, words in commands.items()
    }


def everyday(data_dir: Path) -> dict[str, str]:
    with Ledger(data_dir) as ledger:
        community = items.communities(ledger)[0]
        name = ledger.value("SELECT name FROM items WHERE id = (SELECT max(item) FROM forecasts)")
    where = ("--data-dir", data_dir)
    commands = {
        "`--help`": ("--help",),
        "`status`": ("status", *where),
        "`models`": ("models", *where),
        "`explain`, a recorded item": ("explain", name, *where),
        "`explain`, a draft": ("explain", "--community", community, "--title", "A draft title", *where),
    }
    exit_codes = {"`status`": (0, 1)}  # It exits with 1 here, since no daemon is running.
    figures = {}
    for label, words in commands.items():
        costs = [run("bot", *words, exit_codes=exit_codes.get(label, (0,))) for _ in range(5)]
        figures[label] = f"{median(cost.seconds for cost in costs):.2f} s"
    return figures | {"`report`": str(run("bot", "report", *where))}


async def pages(data_dir: Path) -> dict[str, str]:
    """The slowest of three visits to each page, the first included."""
    with Ledger(data_dir) as ledger, socket.socket() as probe:
        name = ledger.value("SELECT max(name) FROM items WHERE kind = 'post'")
        community = items.communities(ledger)[0]
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    paths = [
        "/",
        f"/item/{name}",
        "/record",
        "/what-if",
        f"/draft?r={community}&title=A",
        "/actions",
        "/health",
    ]
    words = ("-m", "bot", "dashboard", "--data-dir", str(data_dir), "--port", str(port))
    server = await asyncio.create_subprocess_exec(
        sys.executable, *words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    try:
        await asyncio.wait_for(server.stdout.readline(), 60)  # It prints its address once it is ready.
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as session:

            async def visit_ms(path: str) -> float:
                began = time.perf_counter()
                await (await session.get(path)).read()
                return 1000 * (time.perf_counter() - began)

            slowest = {path: max([await visit_ms(path) for _ in range(3)]) for path in paths}
    finally:
        server.terminate()
        await server.wait()
    return {
        "Dashboard pages": ", ".join(
            f"{path.split('?')[0].replace(name, '…')} {ms:.0f} ms" for path, ms in slowest.items()
        )
    }


def formats(files: list[Path], folder: Path) -> dict[str, str]:
    figures = {}
    for size in FORMAT_ITEMS:
        plain = folder / "format.jsonl"
        with open_history(files) as history:
            write_dump(records := list(islice(history, size)), plain)
        table = polars.read_ndjson(plain, infer_schema_length=None).drop("readings", strict=False)
        plain.with_suffix(".jsonl.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
        table.write_csv(plain.with_suffix(".csv"))
        table.write_parquet(plain.with_suffix(".parquet"))
        with Workbook(
            plain.with_suffix(".xlsx"), {"strings_to_urls": False, "strings_to_formulas": False}
        ) as book:
            table.write_excel(book)
        times = []
        for suffix in (".jsonl", ".jsonl.gz", ".csv", ".parquet", ".xlsx"):
            began = time.perf_counter()
            with open_history([plain.with_suffix(suffix)]) as history:
                read = sum(1 for _ in history)
            times.append(
                f"{suffix} {time.perf_counter() - began:.2f} s" + f" (only {read:,})" * (read < len(records))
            )
        figures[f"Reading {len(records):,} items"] = ", ".join(times)
    return figures


def scaling(folder: Path) -> dict[str, str]:
    """On generated communities, since a real dump has only the one size."""

    def cost(label: str, *, days: int = 30, busier: int = 1, communities: int = 1, jobs: int = 1) -> Cost:
        dump = folder / f"{label}.jsonl"
        each = (
            generate(community=f"c{number}", days=days, posts_per_day=60 * busier, comments_per_post=6)
            for number in range(communities)
        )
        write_dump((record for records in each for record in records), dump)
        return run("bot", "replay", dump, "--data-dir", folder / label, "--jobs", jobs)

    base = cost("base")
    larger = {
        "Ten times as long": cost("long", days=300),
        "Ten times as busy": cost("busy", busier=10),
        "Ten communities": cost("ten", communities=10),
        "Ten communities, `--jobs 2`": cost("jobs", communities=10, jobs=2),
    }
    return {"`replay` of a generated month": str(base)} | {
        label: f"{each}; {each.seconds / base.seconds:.1f} times the time" for label, each in larger.items()
    }
