"""Purges what has been deleted on the forum, within 48 hours.

Kept text is looked up again after 36 hours, with requests that nothing else wants. What is still
unconfirmed after 41 is dropped unseen. Within six more, its bytes have left the ledger's and Redis's files.
"""

import asyncio
import time
from collections.abc import Iterable, Mapping

import structlog
from redis.exceptions import ResponseError

from bot.daemon.context import Context
from bot.forum import PAGE_SIZE, Priority, Snapshot
from pipeline import forgetting
from pipeline.clock import HOUR, MINUTE
from pipeline.ledger import Ledger, rechecks
from pipeline.ledger.scrubbing import scrub

log = structlog.get_logger()

_RECHECK_S = 36 * HOUR
_OVERDUE_S = 41 * HOUR
_SCRUB_S = 6 * HOUR
_GRACE_S = 45 * MINUTE  # After downtime everything is overdue, and first gets its chance to be confirmed.
_SCRUBS_APART_S = 30  # Of real time, however fast the clock runs.
_MOST_REWRITTEN = 500_000  # Rows of a table, which hold up ingestion for a few seconds.


class Janitor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._began_at = context.clock.now()
        self._next_scrub = 0.0

    async def recheck(self) -> None:
        ledger, now = self._context.ledger, self._context.clock.now()
        while rechecks.enrol(ledger, now - _RECHECK_S, PAGE_SIZE):  # noqa: ASYNC110 (it yields, not waits)
            await asyncio.sleep(0)
        try:
            await self._confirm(now)
        finally:
            if now - self._began_at >= _GRACE_S:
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

    async def scrub(self) -> None:
        context, now = self._context, self._context.clock.now()
        scrubbed_at = context.ledger.value("SELECT value FROM meta WHERE key = 'scrubbed_at'") or 0
        if abs(now - scrubbed_at) < _SCRUB_S or time.monotonic() < self._next_scrub:
            return
        await asyncio.to_thread(scrub, context.config.data_dir, most_rows=_MOST_REWRITTEN)
        try:
            await context.queue.scrub()
        except ResponseError as error:
            context.health.fail("redis files", f"old text stays in the append-only file: {error}")
        else:
            context.health.recover("redis files")
        context.ledger.run("REPLACE INTO meta VALUES ('scrubbed_at', ?)", [now])
        self._next_scrub = time.monotonic() + _SCRUBS_APART_S


def reconcile(ledger: Ledger, names: Iterable[str], snapshots: Mapping[str, Snapshot]) -> None:
    """An item that the forum no longer shows, as when its community goes private, counts as gone."""
    shown = {name: seen.item if (seen := snapshots.get(name)) and not seen.gone else None for name in names}
    forgetting.reconcile(ledger, shown)
