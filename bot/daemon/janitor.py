"""Purges text whose retention has ended, and within 48 hours what has been deleted on the forum.

Kept text is looked up again after 36 hours, with requests that nothing else wants. What is still
unconfirmed after 41 is dropped unseen. Within six more, its bytes have left the ledger's and Redis's files.
It works apart from the shift, so it waits for neither Redis, the lease nor the forum.
"""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial

import structlog
from redis.exceptions import RedisError

from bot.daemon.context import Context
from bot.daemon.sweeps import Sweep
from bot.forums.base import PAGE_SIZE, Priority, Snapshot
from pipeline import forgetting
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger import Ledger, intake, rechecks, scrubbing

log = structlog.get_logger()

_TURN_S = 30
_RECHECK_S = 36 * HOUR
_OVERDUE_S = 41 * HOUR
_SCRUB_S = 5 * HOUR  # Which leaves an hour for the scrub itself.
_GRACE_S = 45 * MINUTE  # After downtime everything is overdue, and first gets its chance to be confirmed.
_SCRUBS_APART_S = 30  # Of real time, however fast the clock runs.


class Janitor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._grace_from: float | None = None
        self._next_scrub: dict[str, float] = {}
        self._rewritten_at = 0.0
        self.due_at = 0.0

    async def run(self) -> None:
        clock, health, queue = self._context.clock, self._context.health, self._context.queue
        sweeps = (
            Sweep("retention", HOUR, self._expire),
            Sweep("deletions", _TURN_S, self._recheck),
            Sweep("redis files", MINUTE, partial(self._scrub, "redis_scrubbed_at", queue.scrub)),
            Sweep("scrubbing", 10 * MINUTE, partial(self._scrub, "scrubbed_at", self._scrub_ledger)),
        )
        while True:
            began = clock.now()
            for sweep in (sweep for sweep in sweeps if sweep.is_due(began)):
                sweep.began_at = began
                try:
                    await sweep.attempt(health)
                except (RedisError, sqlite3.Error) as error:
                    health.fail(sweep.name, f"old text stays for now: {error}")
            self.due_at = began + _TURN_S
            await clock.sleep(self.due_at - clock.now())

    async def _expire(self) -> None:
        context, now = self._context, self._context.clock.now()
        context.engine.expire(now)
        intake.drop_dead_letters(context.ledger, before=now - context.config.forecast.retention_days * DAY)

    async def _recheck(self) -> None:
        ledger, now = self._context.ledger, self._context.clock.now()
        while rechecks.enrol(ledger, now - _RECHECK_S, PAGE_SIZE):  # noqa: ASYNC110 (it yields, not waits)
            await asyncio.sleep(0)
        try:
            if "sign-in" not in self._context.health.faults:  # Or each request would be another try.
                await self._confirm(now)
        finally:
            if self._is_past_grace(now):
                await self._drop_unconfirmed(now)

    async def _confirm(self, now: float) -> None:
        """Newest first, so that a short quota shortens the retention window from its far end."""
        context, ledger = self._context, self._context.ledger
        while not context.forum.wait_s(Priority.IDLE) and (due := rechecks.newest(ledger, now - _RECHECK_S)):
            last, names = due
            if not names:
                rechecks.drop(ledger, last)
                continue
            snapshots = await context.forum.look_up(names, Priority.IDLE)
            with ledger.transaction():
                reconcile(ledger, names, snapshots)
                rechecks.confirm(ledger, last, now)

    def _is_past_grace(self, now: float) -> bool:
        """An unfinished grace is in the ledger, so that frequent restarts cannot prolong it."""
        ledger = self._context.ledger
        if self._grace_from is None:
            ledger.run("INSERT OR IGNORE INTO meta VALUES ('grace_from', ?)", [now])
            self._grace_from = float(ledger.value("SELECT value FROM meta WHERE key = 'grace_from'"))
        if over := abs(now - self._grace_from) >= _GRACE_S:
            ledger.run("DELETE FROM meta WHERE key = 'grace_from'")
        return over

    async def _drop_unconfirmed(self, now: float) -> None:
        ledger, dropped = self._context.ledger, 0
        while overdue := rechecks.newest(ledger, now - _OVERDUE_S):
            with ledger.transaction():
                forgetting.forget_texts(ledger, overdue[1])
                rechecks.drop(ledger, overdue[0])
            dropped += len(overdue[1])
            await asyncio.sleep(0)
        if dropped:
            log.info("texts.expired_early", items=dropped)

    async def _scrub(self, key: str, scrub: Callable[[], Awaitable[None]]) -> None:
        """The ledger notes under `key` when one last began that succeeded."""
        ledger, now = self._context.ledger, self._context.clock.now()
        scrubbed_at = ledger.value("SELECT value FROM meta WHERE key = ?", [key]) or 0
        if abs(now - scrubbed_at) >= _SCRUB_S and time.monotonic() >= self._next_scrub.get(key, 0):
            await scrub()
            ledger.run("REPLACE INTO meta VALUES (?, ?)", [key, now])
            self._next_scrub[key] = time.monotonic() + _SCRUBS_APART_S

    async def _scrub_ledger(self) -> None:
        """A long reader can keep the log from being emptied. That alone is then tried again."""
        if abs((now := self._context.clock.now()) - self._rewritten_at) >= _SCRUB_S:
            for rest_s in scrubbing.rewrite(self._context.ledger):
                await asyncio.sleep(rest_s)
            self._rewritten_at = now
        await asyncio.to_thread(scrubbing.empty_log, self._context.config.data_dir)


def reconcile(ledger: Ledger, names: Iterable[str], snapshots: Mapping[str, Snapshot]) -> None:
    """An item that the forum no longer shows, as when its community goes private, counts as gone."""
    shown = {name: seen.item if (seen := snapshots.get(name)) and not seen.gone else None for name in names}
    forgetting.reconcile(ledger, shown)
