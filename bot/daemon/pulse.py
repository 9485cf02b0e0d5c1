"""Writes the heartbeat that `vitals` reads."""

import asyncio
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from redis.exceptions import RedisError

from bot.daemon.context import Context
from bot.daemon.health import BEAT_S, Heartbeat, Listing, beat
from bot.daemon.pacing import Feed
from pipeline.clock import MINUTE

_STUCK_S = 5 * MINUTE


class Pulse:
    def __init__(self, context: Context, feeds: Sequence[Feed]) -> None:
        self._context, self._feeds = context, feeds
        self._started_at = context.clock.now()
        self._stuck_since: float | None = None
        self._finished = 0

    async def run(self) -> None:
        context = self._context
        while True:
            depths = {}
            with suppress(RedisError, TimeoutError):
                async with asyncio.timeout(BEAT_S):
                    depths = await context.queue.depths()
            self._watch(depths.get("events", 0))
            context.health.save()
            began = self._beat(depths, stopped=False)
            await context.clock.sleep(began + BEAT_S - context.clock.now())

    def stop(self) -> None:
        self._beat({}, stopped=True)

    def _watch(self, waiting: int) -> None:
        """Listings can be read on time while nothing gets recorded."""
        context, now = self._context, self._context.clock.now()
        if not waiting or context.queue.events.finished != self._finished:
            self._stuck_since, self._finished = None, context.queue.events.finished
            context.health.recover("queue")
        elif self._stuck_since is None:
            self._stuck_since = now
        elif now - self._stuck_since > _STUCK_S and not context.health.faults.keys() & {"lease", "ledger"}:
            context.health.fail("queue", "items are waiting, and none is being recorded")

    def _beat(self, depths: dict[str, int], *, stopped: bool) -> float:
        limits = self._context.forum.limits
        heartbeat = Heartbeat(
            at=self._context.clock.now(),
            started_at=self._started_at,
            stopped=stopped,
            quota=limits.quota,
            quota_left=limits.quota_left,
            depths=depths,
            listings=[
                Listing(feed.community, feed.kind, feed.polled_at, feed.items_per_s, bool(feed.sampling))
                for feed in self._feeds
            ],
        )
        with suppress(sqlite3.Error):  # Then the missing heartbeat tells the tale.
            beat(self._context.ledger, heartbeat)
        return heartbeat.at
