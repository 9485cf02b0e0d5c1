"""Purges text whose retention has ended, and within 48 hours what has been deleted on its forum.

Kept text is looked up again after 36 hours, with requests that nothing else wants. What is still
unconfirmed after 41 is dropped unseen. Within six more, its bytes have left the ledger's and Redis's files.
These jobs need no lease, and go on while Redis or a forum cannot be reached.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial

import structlog

from bot.daemon.context import Context, FollowedForum
from bot.daemon.scheduler import PeriodicJob
from bot.daemon.screening import as_posted
from bot.forums.base import Forum, Priority, Snapshot
from pipeline import forgetting, retention, scratch
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger import Ledger, intake, meta, rechecks, scrubbing

log = structlog.get_logger()

_RECHECK_AFTER_S = 36 * HOUR
_DROP_AFTER_S = 41 * HOUR
_SCRUB_EVERY_S = 5 * HOUR  # Which leaves an hour for the scrub itself.
_GRACE_S = 45 * MINUTE  # After downtime everything is overdue, and first gets its chance to be confirmed.
_SCRUBS_APART_S = 30  # Of real time, however fast the clock runs.


class Janitor:
    def __init__(self, context: Context, forums: Sequence[FollowedForum]) -> None:
        self._context = context
        self._forums = forums
        self._grace_from: float | None = None
        self._next_scrub: dict[str, float] = {}
        self._rewritten_at = 0.0

    def jobs(self) -> list[PeriodicJob]:
        job = partial(PeriodicJob, survives_outage=True)
        return [
            job("retention", HOUR, self._expire),
            job("compaction", DAY, self._compact),
            *(job(each.part("deletions"), 30, partial(self._recheck, each)) for each in self._forums),
            job("other forums' text", 10 * MINUTE, self._drop_unfollowed),
            job("redis files", MINUTE, partial(self._scrub, "redis_scrubbed_at", self._context.queue.scrub)),
            job("scrubbing", 10 * MINUTE, partial(self._scrub, "scrubbed_at", self._scrub_ledger)),
        ]

    async def _expire(self) -> None:
        context, now = self._context, self._context.clock.now()
        context.engine.expire(now)
        intake.drop_dead_letters(context.ledger, before=now - context.config.forecast.retention_days * DAY)
        scratch.remove_abandoned(context.config.data_dir)

    async def _compact(self) -> None:
        context = self._context
        retention_s = context.config.forecast.retention_days * DAY
        for _ in retention.compact(context.ledger, context.clock.now(), retention_s):
            await asyncio.sleep(0)

    async def _recheck(self, followed: FollowedForum) -> None:
        now = self._context.clock.now()
        await self._add_ranges(now)
        # While sign-in is at fault, each request would be another attempt at it.
        signed_in = (
            followed.signed_in.is_set() and followed.part("sign-in") not in self._context.health.faults
        )
        try:
            if signed_in:
                await self._confirm(followed.forum, now)
        finally:
            await self._drop_unconfirmed(followed.forum.name, now)

    async def _confirm(self, forum: Forum, now: float) -> None:
        """Look texts up again, newest first, so that a short quota drops the oldest."""
        ledger = self._context.ledger
        while not forum.wait_s(Priority.IDLE):
            due = rechecks.newest(ledger, now - _RECHECK_AFTER_S, forum.name)
            if due is None:
                return
            kept = rechecks.kept_items(ledger, due)
            if not kept:
                rechecks.drop(ledger, due)
                continue
            snapshots = await forum.reread(kept, Priority.IDLE)
            with ledger.transaction():
                purge_changes(ledger, (item.name for item in kept), snapshots)
                rechecks.confirm(ledger, due, now)

    async def _add_ranges(self, now: float) -> None:
        sizes = {each.forum.name: each.forum.limits.reread_size for each in self._forums}
        while rechecks.add_ranges(self._context.ledger, now - _RECHECK_AFTER_S, sizes):  # noqa: ASYNC110
            await asyncio.sleep(0)

    async def _drop_unfollowed(self) -> None:
        """Text from a forum that is not followed, such as a replayed file's, can never be confirmed."""
        followed = {each.forum.name for each in self._forums}
        for forum in rechecks.forums(self._context.ledger) - followed:
            await self._drop_unconfirmed(forum, self._context.clock.now())

    async def _drop_unconfirmed(self, forum: str, now: float) -> None:
        if not self._is_past_grace(now):
            return
        ledger, dropped = self._context.ledger, 0
        while overdue := rechecks.newest(ledger, now - _DROP_AFTER_S, forum):
            names = [item.name for item in rechecks.kept_items(ledger, overdue)]
            with ledger.transaction():
                forgetting.forget_texts(ledger, names)
                rechecks.drop(ledger, overdue)
            dropped += len(names)
            await asyncio.sleep(0)
        if dropped:
            log.info("texts.expired_early", items=dropped)

    def _is_past_grace(self, now: float) -> bool:
        """The start of an unfinished grace is in the ledger, so that frequent restarts cannot prolong it."""
        ledger = self._context.ledger
        if self._grace_from is None:
            self._grace_from = float(meta.get(ledger, "grace_from") or now)
            meta.put(ledger, "grace_from", self._grace_from)
        if abs(now - self._grace_from) < _GRACE_S:
            return False
        meta.delete(ledger, "grace_from")
        return True

    async def _scrub(self, key: str, scrub: Callable[[], Awaitable[None]]) -> None:
        """Scrub if it is due. The ledger notes under `key` when the last one that succeeded began."""
        ledger, now = self._context.ledger, self._context.clock.now()
        scrubbed_at = meta.get(ledger, key) or 0
        if abs(now - scrubbed_at) >= _SCRUB_EVERY_S and time.monotonic() >= self._next_scrub.get(key, 0):
            await scrub()
            meta.put(ledger, key, now)
            self._next_scrub[key] = time.monotonic() + _SCRUBS_APART_S

    async def _scrub_ledger(self) -> None:
        """A long reader can keep the write-ahead log from being emptied. That alone is then tried again."""
        now = self._context.clock.now()
        if abs(now - self._rewritten_at) >= _SCRUB_EVERY_S:
            for rest_s in scrubbing.rewrite(self._context.ledger):
                await asyncio.sleep(rest_s)
            self._rewritten_at = now
        await asyncio.to_thread(scrubbing.empty_log, self._context.config.data_dir)


def purge_changes(ledger: Ledger, names: Iterable[str], snapshots: Mapping[str, Snapshot]) -> None:
    """Purge what was deleted or edited. An item with no snapshot, as in a closed community, is gone."""
    shown = {name: as_posted(seen) for name, seen in snapshots.items() if not seen.gone}
    # An instance goes on serving a deleted account's items. Its author's records go before the items do.
    forgetting.reconcile(ledger, {name: seen.item for name, seen in snapshots.items() if seen.author_deleted})
    forgetting.reconcile(ledger, {name: shown.get(name) for name in names})
