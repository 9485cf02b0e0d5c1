"""Writes the heartbeat that `vitals` reads."""

import asyncio
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from redis.exceptions import RedisError

from bot.daemon.context import Context
from bot.daemon.pacing import Feed
from bot.daemon.vitals import BEAT_S, Heartbeat, Listing, beat


class Pulse:
    def __init__(self, context: Context, feeds: Sequence[Feed]) -> None:
        self._context, self._feeds = context, feeds
        self._started_at = context.clock.now()

    async def run(self) -> None:
        context = self._context
        while True:
            depths = {}
            with suppress(RedisError, TimeoutError):
                async with asyncio.timeout(BEAT_S):
                    depths = await context.queue.depths()
            context.health.save()
            began = self._beat(depths, stopped=False)
            await context.clock.sleep(began + BEAT_S - context.clock.now())

    def stop(self) -> None:
        self._beat({}, stopped=True)

    def _beat(self, depths: dict[str, int], *, stopped: bool) -> float:
        quota, left = self._context.forum.quota
        heartbeat = Heartbeat(
            at=self._context.clock.now(),
            started_at=self._started_at,
            stopped=stopped,
            quota=quota,
            quota_left=left,
            depths=depths,
            listings=[
                Listing(feed.community, feed.kind, feed.polled_at, feed.items_per_s, bool(feed.sampling))
                for feed in self._feeds
            ],
        )
        with suppress(sqlite3.Error):  # Then the missing heartbeat tells the tale.
            beat(self._context.ledger, heartbeat)
        return heartbeat.at
