"""The daemon for a long time, under a heavy load, and with many communities. The traffic is generated.

python -m benchmarks.soak months [--days 90] [--posts-per-day 300]
python -m benchmarks.soak load [--items-per-s 70]
python -m benchmarks.soak quiet [--communities 500]
"""

import asyncio
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec
import typer
from msgspec import Struct

from bot.daemon.health import health_report
from bot.logs import configure_logging
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.engine import Engine
from pipeline.generated import START, generate
from pipeline.ledger import Ledger, intake, items
from pipeline.ledger.tally import tally
from pipeline.replay import play
from pipeline.settings import ForecastSettings
from tests.support.load import follow
from tests.support.redis_server import RedisServer
from tests.support.rig import Process, Rig, rigged

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_STEP_S = 3 * HOUR
_CONFIG = """
    [subreddits.sandbox]
    flair = { enabled = true, stale_after = "4h" }
    reply = { enabled = true, stale_after = "4h" }
    breakout.send_to = ["modmail"]
    trouble.send_to = ["report"]
"""


class Sample(Struct):
    day: int
    items: int
    texts: int
    daemon_mb: float  # Resident, without the trainer's process.
    redis_kb: int  # Of Updraft's keys.
    redis_files_kb: int
    ledger_mb: float
    models_mb: float


async def soak(folder: Path, *, days: int, posts_per_day: int) -> list[Sample]:
    """The daemon's own process and a real Redis, sampled every ten days. One item in fifty is deleted."""
    records, random = generate(days=days, posts_per_day=posts_per_day, comments_per_post=9), Random(0)
    (folder / "redis").mkdir()
    samples = []
    with RedisServer(folder / "redis") as redis:
        async with rigged(folder, redis.url, ["sandbox"], start=START, speed=200) as rig:
            rig.sandbox.add(records)
            daemon = await rig.daemon(_CONFIG)
            for day in range(1, days + 1):
                for _ in range(DAY // _STEP_S):
                    await _step(rig, daemon)
                    if posted := tally(rig.ledger).ingested:
                        for _ in range(round(len(records) / days / 50 * _STEP_S / DAY)):
                            rig.sandbox.people.delete(records[random.randrange(posted)].item.name)
                if day % 10 == 0 or day == days:
                    samples.append(_sample(day, rig.ledger, daemon, redis, folder / "redis"))
    return samples


async def _step(rig: Rig, daemon: Process) -> None:
    """Jump to the next step, and wait until every listing has been read and all that is due has settled."""
    now = START + ((rig.clock.now() - START) // _STEP_S + 1) * _STEP_S
    now += 5 * MINUTE  # Halfway through the quota's window, when what is unspent is released to all.
    rig.clock.jump(now - rig.clock.now())
    overdue = "SELECT 1 FROM pending JOIN items ON id = item WHERE created < ?"

    def caught_up() -> bool:
        beat = health_report(rig.ledger, now).heartbeat
        read = beat and all((listing.polled_at or 0) >= now for listing in beat.listings)
        return bool(read) and not rig.ledger.value(overdue, [now - DAY - 2 * _STEP_S])

    await daemon.until(caught_up)


async def follow_quiet(folder: Path, communities: int) -> dict[str, float]:
    """The daemon's own process, with the encoder. Each community gets a post and a comment, which settle.

    All have some history. The first fifty have enough for models, which is more than the daemon keeps loaded.
    """
    names = [f"quiet{number}" for number in range(communities)]
    async with rigged(folder, "", names, start=START, speed=40) as rig:
        engine = Engine(rig.ledger, ForecastSettings(borrow=False, encoder="", read_at=()))
        for number, name in enumerate(names):
            posts_per_day = 80 if number < 50 else 4
            history = generate(
                community=name,
                days=6,
                posts_per_day=posts_per_day,
                comments_per_post=1,
                start=START - 8 * DAY,
            )
            for _ in play(engine, history):
                pass
        daemon = await rig.daemon("".join(f"[subreddits.{name}]\n" for name in names))
        posts = [rig.sandbox.people.post(name) for name in names]
        posted = {*posts, *map(rig.sandbox.people.comment, posts)}
        await daemon.until(lambda: items.known(rig.ledger, posted) == posted)
        rig.clock.jump(DAY)
        await daemon.until(lambda: not intake.pending(rig.ledger, posted))
        return {
            "communities": communities,
            "models": rig.ledger.value("SELECT count(*) FROM models WHERE status = 'champion'"),
            "peak_mb": _memory_mb(daemon, "VmHWM"),
            "quota_peak": rig.sandbox.quota.peak,
        }


def _memory_mb(daemon: Process, field: str) -> float:
    status = Path(f"/proc/{daemon.child.pid}/status").read_text()
    return round(int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6, 1)


def _sample(day: int, ledger: Ledger, daemon: Process, redis: RedisServer, redis_dir: Path) -> Sample:
    with redis.client() as client:
        redis_bytes = sum(client.memory_usage(key, samples=0) or 0 for key in client.scan_iter())
    pages = ledger.value("PRAGMA page_count") - ledger.value("PRAGMA freelist_count")
    return Sample(
        day=day,
        items=tally(ledger).ingested,
        texts=ledger.value("SELECT count(*) FROM texts"),
        daemon_mb=_memory_mb(daemon, "VmRSS"),
        redis_kb=redis_bytes // 1000,
        redis_files_kb=sum(path.stat().st_size for path in redis_dir.rglob("*.aof")) // 1000,
        ledger_mb=round(pages * ledger.value("PRAGMA page_size") / 1e6, 2),
        models_mb=round(ledger.value("SELECT total(length(artefact)) FROM models") / 1e6, 2),
    )


@app.command()
def months(days: Annotated[int, typer.Option(min=20)] = 90, posts_per_day: int = 300) -> None:
    """Do memory and Redis level off, and how fast does the ledger grow?"""
    began = time.monotonic()
    with TemporaryDirectory(prefix="updraft-soak-") as folder:
        samples = asyncio.run(soak(Path(folder), days=days, posts_per_day=posts_per_day))
    first, last = samples[min(3, len(samples) - 2)], samples[-1]  # By day 40, text has levelled off.
    grown_mb = (last.ledger_mb - last.models_mb) - (first.ledger_mb - first.models_mb)
    per_item = round(1e6 * grown_mb / (last.items - first.items))
    _show({"samples": samples, "ledger_bytes_per_item": per_item, "real_s": round(time.monotonic() - began)})


@app.command()
def load(items_per_s: float = 70, minutes: int = 30) -> None:
    """Is this much traffic followed within the quota, and what is shed if not?"""
    configure_logging("error")
    with TemporaryDirectory(prefix="updraft-load-") as folder:
        _show(asyncio.run(follow(Path(folder), items_per_s=items_per_s, minutes=minutes)))


@app.command()
def quiet(communities: int = 500) -> None:
    """How much memory do many quiet communities take?"""
    configure_logging("error")
    with TemporaryDirectory(prefix="updraft-quiet-") as folder:
        _show(asyncio.run(follow_quiet(Path(folder), communities)))


def _show(document: object) -> None:
    typer.echo(msgspec.json.format(msgspec.json.encode(document)))


if __name__ == "__main__":
    app()
