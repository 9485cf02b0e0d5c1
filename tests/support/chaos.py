"""Kill the daemon, break Redis and fail requests, then ask the sandbox what was lost or done twice.

The traffic is generated. The seed fixes it, and the order of mishaps; their exact timing is the machine's.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.generated import START, generate
from pipeline.items import Record
from pipeline.ledger import Ledger, intake
from pipeline.ledger.items import known
from pipeline.ledger.tally import tally
from pipeline.replay import play
from pipeline.settings import ForecastSettings
from pipeline.signals.comparison import is_unshown
from tests.support.redis_server import RedisServer
from tests.support.rig import Process, Rig, rigged

SPEED = 40
FAILING = 0.05
LAG_S = 10  # For one item in ten. At full pace that puts it 250 places down its listing.
_HISTORY_DAYS = 16
_ITEMS_PER_S = 25  # Of simulated time.
_DEEPEST_UNREAD = 700  # A listing holds 1,000. Beyond that the daemon would rightly report a gap.
_LONGEST_END_S = 300
_SETTLE_AFTER_S = 600
_CONFIG = 'forecast = { settle_after = "10m", read_at = ["3m"], encoder = "" }\n'
_SUBREDDIT = """
    [subreddits.NAME]
    public_without_encoder = true
    flair = { enabled = true, threshold = 0, stale_after = "7d" }
    reply = { enabled = true, threshold = 0, stale_after = "7d" }
    breakout = { EAGER, per_hour = 100 }
    trouble = { EAGER, per_hour = 30 }
""".replace("EAGER", 'send_to = ["modmail", "report"], precision = 0, per_day = 2000, stale_after = "7d"')


class Verdict(Struct):
    items: int
    items_lost: int  # Posted, and not both recorded and closed with a score read.
    items_read_late: int  # Their score was read over an hour late by the fast clock, so they are not judged.
    items_counted_twice: int
    gaps: int  # From a listing that overflowed.
    lag_warnings: int  # Gaps reported because late items might have been missed.
    writes: dict[str, int]
    actions_doubled: int
    actions_missed: int  # Posts without their flair or distinguished reply, and alerts that never arrived.
    actions_given_up: int  # Not resent, since the forum never confirmed them. They are recorded as failed.
    quota: int
    quota_peak: int
    mishaps: dict[str, int]
    requests_failed: int
    simulated_s: int
    real_s: int

    @property
    def passed(self) -> bool:
        faults = self.items_lost, self.items_counted_twice, self.actions_doubled, self.actions_missed
        return not any(faults) and not self.gaps and self.quota_peak <= self.quota


class Storm:
    def __init__(self, rig: Rig, daemon: Process, redis: RedisServer) -> None:
        self._rig, self._daemon, self._redis = rig, daemon, redis
        self._before = tally(rig.ledger)
        self.posted: list[str] = []
        self._read_until = 0  # The place in `posted` before which every item is recorded.
        self.mishaps: Counter[str] = Counter()

    async def post(self, records: Sequence[Record]) -> None:
        """At the usual pace, or slower if the machine needs it."""
        rig = self._rig
        for start in range(0, len(records), 100):
            await self._daemon.until(lambda: self._deepest_unread() < _DEEPEST_UNREAD)
            chunk = records[start : start + 100]
            rig.sandbox.add(replace(r, item=replace(r.item, created=rig.clock.now())) for r in chunk)
            self.posted += [record.item.name for record in chunk]
            await rig.clock.sleep(len(chunk) / _ITEMS_PER_S)

    async def strike(self, mishap: str, community: str) -> None:
        sandbox, daemon = self._rig.sandbox, self._daemon
        self.mishaps[mishap] += 1
        if mishap.startswith("redis"):
            await asyncio.to_thread(self._redis.flush if mishap == "redis flush" else self._redis.restart)
            return
        if mishap == "kill during a write":  # The sandbox has stored it, and the daemon has not heard.
            struck = sandbox.faults.counts["stored_then_hang"]
            sandbox.faults.inject("stored_then_hang")
            while is_unshown(name := sandbox.people.post(community)):
                self.posted.append(name)
            self.posted.append(name)
            await daemon.until(lambda: sandbox.faults.counts["stored_then_hang"] > struck)
        daemon.check_alive()
        await daemon.kill()
        await daemon.start()
        starts = self.mishaps["kill"] + self.mishaps["kill during a write"] + 1
        await daemon.until(lambda: daemon.log.count('"daemon.started"') >= starts)

    async def blow_over(self) -> None:
        """Until nothing is left to do. If that never comes, the verdict shows what is missing."""
        ledger, deadline = self._rig.ledger, time.monotonic() + _LONGEST_END_S
        busy = """SELECT EXISTS (SELECT 1 FROM pending JOIN items ON id = item WHERE created >= ?)
                      OR EXISTS (SELECT 1 FROM actions WHERE status = 'intended' OR awaiting)"""
        overdue = "SELECT 1 FROM pending JOIN items ON id = item WHERE created BETWEEN ? AND ?"
        while (self._unread() > 0 or ledger.value(busy, [START])) and time.monotonic() < deadline:
            self._daemon.check_alive()
            if not ledger.value(overdue, [START, self._rig.clock.now() - _SETTLE_AFTER_S]):
                self._rig.clock.jump(10)
            await asyncio.sleep(0.1)

    def verdict(self, real_s: float) -> Verdict:
        sandbox, ledger = self._rig.sandbox, self._rig.ledger
        states = dict(ledger.rows("SELECT name, state FROM items WHERE created >= ?", [START]))
        writes = {
            "flair": [(flair.name, flair.text) for flair in sandbox.flairs],
            "reply": [reply.item.parent for reply in sandbox.replies],
            "modmail": [(mail.subreddit, mail.subject) for mail in sandbox.modmail],
            "report": [report.name for report in sandbox.reports],
        }
        shown = {name for name in self.posted if name.startswith("t3_") and not is_unshown(name)}
        query = "SELECT a.channel, i.name FROM actions a JOIN items i ON i.id = a.item WHERE a.status = ?"
        given_up = ledger.rows(f"{query} AND a.why LIKE '%did not confirm%'", ["failed"])
        unreplied = {name for channel, name in given_up if channel == "reply"}
        missed = [
            len(shown - {flair.name for flair in sandbox.flairs}),
            len(shown - unreplied - {reply.item.parent for reply in sandbox.replies if reply.distinguished}),
        ]
        query = "SELECT count(*) FROM actions WHERE channel = ? AND status != 'withheld'"
        for name in ("modmail", "report"):
            short = ledger.value(query, [name]) - len(set(writes[name]))
            excused = sum(channel == name for channel, _ in given_up)
            missed.append(short if short < 0 else max(0, short - excused))
        return Verdict(
            items=len(self.posted),
            items_lost=sum(states.get(name) not in ("settled", "late") for name in self.posted),
            items_read_late=sum(state == "late" for state in states.values()),
            items_counted_twice=tally(ledger).ingested - self._before.ingested - len(states),
            gaps=sum(gap.cause != "late" for gap in intake.gaps(ledger)),
            lag_warnings=sum(gap.cause == "late" for gap in intake.gaps(ledger)),
            writes={channel: len(made) for channel, made in writes.items()},
            actions_doubled=sum(len(made) - len(set(made)) for made in writes.values()),
            actions_missed=sum(map(abs, missed)),
            actions_given_up=len(given_up),
            quota=sandbox.quota.limit,
            quota_peak=sandbox.quota.peak,
            mishaps=dict(self.mishaps),
            requests_failed=sandbox.faults.counts.total(),
            simulated_s=round(self._rig.clock.now() - START),
            real_s=round(real_s),
        )

    def _deepest_unread(self) -> int:
        rest = self.posted[self._read_until :]
        recorded = known(self._rig.ledger, rest)
        self._read_until += next((n for n, name in enumerate(rest) if name not in recorded), len(rest))
        return len(self.posted) - self._read_until

    def _unread(self) -> int:
        return len(self.posted) - (tally(self._rig.ledger).ingested - self._before.ingested)


async def run(folder: Path, *, items: int, kills: int, communities: int = 2, seed: int = 0) -> Verdict:
    names, began = [f"chaos{number}" for number in range(communities)], time.monotonic()
    history = await asyncio.to_thread(_train, folder / "data", names)
    records = _traffic(names, items, seed)
    mishaps = _mishaps(kills, Random(seed))
    (folder / "redis").mkdir()
    with RedisServer(folder / "redis") as redis:
        async with rigged(folder, redis.url, names, start=START, speed=SPEED, seed=seed) as rig:
            rig.sandbox.add(history)
            rig.sandbox.faults.at_random(FAILING)
            rig.sandbox.faults.lag_listings(LAG_S, every=10)
            daemon = await rig.daemon(_CONFIG + "".join(_SUBREDDIT.replace("NAME", name) for name in names))
            await daemon.until(lambda: daemon.events("threshold.changed"))
            storm = Storm(rig, daemon, redis)
            cuts = [0, *sorted(Random(seed).sample(range(items), len(mishaps))), items]
            for leg, mishap in enumerate(mishaps):
                await storm.post(records[cuts[leg] : cuts[leg + 1]])
                await storm.strike(mishap, names[leg % communities])
            await storm.post(records[cuts[-2] :])
            await storm.blow_over()
            return storm.verdict(time.monotonic() - began)


def _train(data_dir: Path, names: Sequence[str]) -> list[Record]:
    """Models, and a settled record from which the alerts can find their thresholds."""
    start = START - (_HISTORY_DAYS + 2) * DAY
    history = _merged(
        generate(community=name, days=_HISTORY_DAYS, posts_per_day=100, comments_per_post=1.5, start=start)
        for name in names
    )
    with Ledger(data_dir) as ledger:
        for _ in play(Engine(ledger, ForecastSettings(read_at=(), encoder="")), history):
            pass
    return history


def _traffic(names: Sequence[str], items: int, seed: int) -> list[Record]:
    posts = max(30, items // 200 // len(names))
    replies = 1.5 * items / len(names) / posts
    return _merged(
        generate(community=name, days=10, posts_per_day=posts / 10, comments_per_post=replies, seed=seed + 1)
        for name in names
    )[:items]


def _merged(communities: Iterable[list[Record]]) -> list[Record]:
    return sorted((record for own in communities for record in own), key=lambda record: record.item.created)


def _mishaps(kills: int, random: Random) -> list[str]:
    mishaps = [("kill during a write", "kill")[number % 2] for number in range(kills)]
    mishaps += ["redis restart", "redis flush"] * max(1, kills // 5)
    return random.sample(mishaps, len(mishaps))
