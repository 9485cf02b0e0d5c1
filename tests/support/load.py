"""The daemon under a steady load of generated traffic, on a simulated clock."""

import asyncio
from pathlib import Path
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from bot.config.root import Config
from bot.demo.simulation import Simulation, simulate
from bot.forums.reddit.sandbox import Sandbox
from bot.simulated_clock import SimulatedClock
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.generated import START, generate
from pipeline.items import Record
from pipeline.ledger import Ledger, faults, intake
from pipeline.queue import connect


class Load(Struct):
    posted: int
    lost: int  # Neither recorded nor within a reported gap.
    recorded: int
    others_missed: int  # Of all but the busy subreddit's comments.
    sampled: bool
    overflows: int
    settled: int
    readings: int
    rechecks: int  # Requests made by the deletion sweep.
    quota_peak: int
    faults: dict[str, str]


async def follow(
    data_dir: Path, *, items_per_s: float = 70, minutes: int = 30, quota: int = 1000, step_s: int = 1
) -> Load:
    """A busy subreddit beside a quiet one, a second at a time, while the deletion sweep has a backlog.

    Items settle after five minutes, so that from then on settling costs what it would after a day.
    """
    clock, end = SimulatedClock(START), START + minutes * MINUTE
    old = generate(community="busy", days=10, posts_per_day=quota / 10, start=START - 12 * DAY, seed=1)
    new = _steady("busy", items_per_s - 0.1, minutes) + _steady("quiet", 0.1, minutes)
    forecast = {"settle_after": "5m", "read_at": ["1m"], "encoder": ""}
    subreddits: dict[str, object] = {"busy": {}, "quiet": {}}
    config = Config.model_validate({"data_dir": data_dir, "forecast": forecast, "subreddits": subreddits})
    async with (
        connect() as queue,
        Sandbox(old + new, clock, quota=quota) as sandbox,
        simulate(config, sandbox, queue, clock) as simulation,
    ):
        ledger, seen = simulation.daemon.context.ledger, {}
        for second in range(0, round(end + 6 * MINUTE - START), step_s):
            await tick(simulation, START + second)
            if second % 10 == 0:  # As if a day and a half had passed, so that the sweep never runs out.
                ledger.run("UPDATE rechecks SET checked_at = ?", [clock.now() - 37 * HOUR])
            seen |= faults.current(ledger)
        return _load(ledger, sandbox, new, seen)


async def tick(simulation: Simulation, until: float) -> None:
    """Unlike `advance`, this lets the clock go on at its own pace while a request waits for the quota."""
    clock, daemon, budget = simulation.clock, simulation.daemon, simulation.reddit.budget
    clock.advance(until - clock.now())
    while True:
        await asyncio.sleep(0.001)
        if await daemon.catch_up():
            return
        if budget.waiting and not budget.in_flight and not await daemon.context.queue.events.depth():
            daemon.scheduler.start_due()
            return


def _steady(community: str, items_per_s: float, minutes: int) -> list[Record]:
    """One item in fifty is a post, and they arrive at random moments."""
    total, random = round(items_per_s * minutes * MINUTE), Random(community)
    made = generate(community=community, days=100, posts_per_day=1 + total / 4000, comments_per_post=49)
    times = sorted(START + 1 + random.randrange(minutes * MINUTE) for _ in range(total))
    return [replace(r, item=replace(r.item, created=at)) for r, at in zip(made[:total], times, strict=True)]


def _load(ledger: Ledger, sandbox: Sandbox, new: list[Record], seen: dict[str, str]) -> Load:
    states = dict(ledger.rows("SELECT name, state FROM items WHERE created > ?", [START]))
    missed, gaps = [record.item for record in new if record.item.name not in states], intake.gaps(ledger)
    asked = [request.params["id"].split(",")[0] for request in sandbox.requests if "info" in request.path]
    return Load(
        posted=len(new),
        recorded=len(states),
        lost=sum(
            not any(
                (g.community, g.kind) == (i.community, i.kind) and g.since <= i.created <= g.until
                for g in gaps
            )
            for i in missed
        ),
        others_missed=sum((item.community, item.kind) != ("busy", "comment") for item in missed),
        sampled=any(gap.cause == "sampling" for gap in gaps),
        overflows=sum(gap.cause == "overflow" for gap in gaps),
        settled=sum(state == "settled" for state in states.values()),
        readings=ledger.value("SELECT count(*) FROM readings"),
        rechecks=sum(sandbox.things[name].item.created < START - DAY for name in asked),
        quota_peak=sandbox.quota.peak,
        faults=seen,
    )
