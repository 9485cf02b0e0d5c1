"""The real daemon on a replay's ledger and a real Redis: start-up, draining a backlog, and latency.

The backlog is the dump's last items once more, under new names and moved to just after its end.
"""

import asyncio
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

from msgspec.structs import replace

from benchmarks import rivals
from bot.config.root import Config
from bot.daemon import due_times
from bot.demo.simulation import simulate
from bot.forums.reddit.sandbox import Sandbox
from bot.simulated_clock import SimulatedClock
from pipeline.clock import DAY
from pipeline.files.history import open_history
from pipeline.items import Item, Record
from pipeline.ledger import intake
from pipeline.ledger.tally import tally
from pipeline.queue import EventBatch, Queue, connect

PAGE_SIZE = 100  # As on Reddit.
BACKLOG_ITEMS = 40_000
USUAL_BOT_ITEMS = 4000
ITEMS_PER_S, ITEMS_PER_POLL, LATENCY_S = 50, 5, 20


def again(records: Sequence[Record], after: float) -> Iterator[Item]:
    """The records' items, repeated for ever."""
    first, span_s = records[0].item.created, records[-1].item.created - records[0].item.created + 1
    for turn in range(sys.maxsize):
        for item in (record.item for record in records):
            names = {
                key: f"{name}x{turn}" for key in ("name", "post", "parent") if (name := getattr(item, key))
            }
            yield replace(item, created=item.created - first + after + turn * span_s, **names)


async def enqueue(redis_url: str, pages: Sequence[EventBatch]) -> None:
    async with connect(redis_url) as queue:
        for page in pages:
            await queue.events.add(page)


async def drained(queue: Queue) -> None:
    while await queue.events.depth():  # noqa: ASYNC110 (the depth is in Redis, which sends no event)
        await asyncio.sleep(0.0005)


async def latencies_ms(queue: Queue, supply: Iterator[Item], going: Callable[[], bool]) -> str:
    """From handing a poll's items to the queue until their forecasts are committed and acknowledged."""
    times = []
    while going():
        began = time.perf_counter()
        await queue.events.add(EventBatch(items=[next(supply) for _ in range(ITEMS_PER_POLL)]))
        await drained(queue)
        times.append(1000 * (time.perf_counter() - began))
        await asyncio.sleep(began + ITEMS_PER_POLL / ITEMS_PER_S - time.perf_counter())
    cuts = quantiles(times, n=100, method="inclusive")
    return f"median {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms, over {len(times)} polls"


async def measure(files: list[Path], data_dir: Path, redis_url: str) -> dict[str, str]:
    with open_history(files) as history:
        last, communities = list(deque(history, maxlen=2 * BACKLOG_ITEMS)), history.communities
    past, backlog = last[: len(last) // 2], last[len(last) // 2 :]
    clock = SimulatedClock(backlog[-1].item.created + 2 * DAY)
    supply, figures = again(backlog, clock.now()), {}
    config = Config(data_dir=data_dir, subreddits={name: {} for name in communities})
    began = time.perf_counter()
    async with (
        Sandbox([], clock, communities=communities) as sandbox,
        connect(redis_url) as queue,
        simulate(config, sandbox, queue, clock) as simulation,
    ):
        await queue.events.add(EventBatch(items=[next(supply)]))
        await drained(queue)
        figures["Start-up to the first forecast, after imports"] = f"{time.perf_counter() - began:.1f} s"

        trainer, before = simulation.daemon.trainer, tally(simulation.daemon.context.ledger).trainings
        if trainer.is_training:  # As it is, unless the dump ends just after a training.
            busy = await latencies_ms(queue, supply, lambda: trainer.is_training)
            trainings = tally(simulation.daemon.context.ledger).trainings - before
            figures[f"Fetched to recorded, at {ITEMS_PER_S} a second, during {trainings} trainings"] = busy
        until = time.perf_counter() + LATENCY_S
        quiet = await latencies_ms(queue, supply, lambda: time.perf_counter() < until)
        figures[f"Fetched to recorded, at {ITEMS_PER_S} a second"] = quiet

        pages = [
            EventBatch(items=[next(supply) for _ in range(PAGE_SIZE)])
            for _ in range(len(backlog) // PAGE_SIZE)
        ]
        with ThreadPoolExecutor() as pool:  # Holds up the daemon's loop, so that the pages pile up.
            pool.submit(asyncio.run, enqueue(redis_url, pages)).result()
        began = time.perf_counter()
        await drained(queue)
        ours = len(pages) * PAGE_SIZE / (time.perf_counter() - began)

        context, began = simulation.daemon.context, time.perf_counter()
        await due_times.rebuild(context)
        took_s, waiting = time.perf_counter() - began, len(list(intake.all_pending(context.ledger)))
        figures[f"Rebuilding Redis for {waiting:,} unsettled items"] = f"{took_s:.2f} s"
    async with connect(redis_url) as queue:
        await queue.erase()

    few = backlog[:USUAL_BOT_ITEMS]
    others = {
        "The usual bot, one item at a time": len(few) / rivals.usual_bot(past, few, redis_url),
        "River, predicting and learning": len(backlog) / rivals.river_online(past, backlog),
        "A batched TF-IDF SVM, with no queue or storage": len(backlog) / rivals.batched_svm(past, backlog),
    }
    figures["Draining a backlog: Redis, features, forecast, ledger"] = f"{ours:,.0f} items a second"
    return figures | {
        label: f"{rate:,.0f} a second; Updraft is {ours / rate:.2f} times as fast"
        for label, rate in others.items()
    }
