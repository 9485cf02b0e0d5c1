"""The workers, for as long as the lease and the connection to Redis last."""

import asyncio
import time

from bot.daemon import timetable
from bot.daemon.context import Context
from bot.daemon.digester import Digester
from bot.daemon.dispatcher import Dispatcher
from bot.daemon.forecaster import Forecaster
from bot.daemon.inbox import Inbox
from bot.daemon.pacing import Feed
from bot.daemon.poller import Poller
from bot.daemon.rereader import Rereader
from bot.daemon.sweeps import Sweep, Sweeps
from bot.daemon.trainer import Trainer
from bot.daemon.tuner import Tuner
from pipeline.clock import HOUR, MINUTE
from pipeline.queue import Lease

_CHECKPOINTS_APART_S = 30  # Of real time, however fast the clock runs.


class Shift:
    def __init__(self, context: Context, trainer: Trainer) -> None:
        self._context = context
        self._restored = False
        self._saved_at = time.monotonic()
        self.feeds = _feeds(context)
        self.dispatcher = Dispatcher(context)
        rereader = Rereader(context)
        self._sweeps = Sweeps(
            context,
            [
                Sweep("early readings", 30, rereader.read_early),
                Sweep("settling", 30, rereader.settle),
                Sweep("retries", 15, self.dispatcher.requeue),
                Sweep("outcomes", MINUTE, self.dispatcher.follow_up),
                Sweep("thresholds", 10 * MINUTE, Tuner(context).sweep),
                Sweep("inbox", 30, Inbox(context, self.dispatcher).sweep),
                Sweep("digest", 10 * MINUTE, Digester(context, self.dispatcher).sweep),
                Sweep("training", MINUTE, trainer.plan),
                Sweep("upkeep", HOUR, self._upkeep),
            ],
        )

    async def work(self, lease: Lease) -> None:
        """Runs until cancelled, or until any one task fails, which ends them all."""
        context = self._context
        await context.queue.open()
        context.health.recover("redis")
        async with asyncio.TaskGroup() as group:
            group.create_task(lease.keep())
            group.create_task(Forecaster(context).run())
            group.create_task(self.dispatcher.run())
            for community in context.config.subreddits:
                poller = Poller(context, community, self.feeds)
                group.create_task(poller.run())
                group.create_task(poller.look_deeper())
            group.create_task(self._sweeps.run())
            await timetable.restore(context)
            self._restored = True

    async def catch_up(self) -> bool:
        """Start what the clock has made due, and say whether all of it is done."""
        now, queue = self._context.clock.now(), self._context.queue
        if not self._restored or any(feed.due_at <= now for feed in self.feeds) or await queue.events.depth():
            return False
        await self._sweeps.start_overdue()
        return not (self._sweeps.running or await queue.events.depth() or await queue.actions.depth())

    async def _upkeep(self) -> None:
        self._context.engine.expire(self._context.clock.now())
        if time.monotonic() - self._saved_at >= _CHECKPOINTS_APART_S:
            self._context.engine.checkpoint()
            self._saved_at = time.monotonic()


def _feeds(context: Context) -> list[Feed]:
    feeds = []
    for name, subreddit in context.config.subreddits.items():
        acted_on = any(channel.enabled for channel in subreddit.channels.values())
        feeds.append(Feed(community=name, kind="post", acted_on=acted_on))
        if subreddit.comments:
            feeds.append(Feed(community=name, kind="comment"))
    return feeds
