"""The workers, for as long as the lease and the connection to Redis last."""

import asyncio
import time
from collections.abc import Sequence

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
from bot.daemon.tasks import firmly
from bot.daemon.trainer import Trainer
from bot.daemon.tuner import Tuner
from pipeline.clock import HOUR, MINUTE
from pipeline.queue import Lease

_CHECKPOINTS_APART_S = 30  # Of real time, however fast the clock runs.


class Shift:
    def __init__(self, context: Context, feeds: Sequence[Feed], trainer: Trainer) -> None:
        self._context = context
        self._restored = False
        self._saved_at = time.monotonic()
        self.feeds = feeds
        self.dispatcher = Dispatcher(context)
        rereader = Rereader(context, feeds)
        self.sweeps = Sweeps(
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
                Sweep("dead letters", MINUTE, rereader.retry_dead_letters),
                Sweep("saving weights", HOUR, self._checkpoint),
            ],
        )

    async def work(self, lease: Lease) -> None:
        """Runs until cancelled, or until any one task fails, which ends them all."""
        context = self._context
        await context.queue.open()
        context.health.recover("redis")
        workers = [lease.keep, Forecaster(context).run, self.dispatcher.run]
        for community in context.config.followed:
            poller = Poller(context, community, self.feeds)
            workers += [poller.run, poller.look_deeper]
        async with asyncio.TaskGroup() as group:
            for worker in (*workers, self.sweeps.run, self._restore):
                group.create_task(firmly(worker))

    async def _restore(self) -> None:
        context = self._context
        await timetable.restore(context)
        self._restored = True
        await context.clock.sleep(MINUTE)  # A ledger that takes one write may still fail the next.
        context.health.recover("ledger")

    async def catch_up(self) -> bool:
        """Start what the clock has made due, and say whether all of it is done."""
        now, queue = self._context.clock.now(), self._context.queue
        if not self._restored or any(feed.due_at <= now for feed in self.feeds) or await queue.events.depth():
            return False
        await self.sweeps.start_overdue()
        return not (self.sweeps.running or await queue.events.depth() or await queue.actions.depth())

    async def _checkpoint(self) -> None:
        if time.monotonic() - self._saved_at >= _CHECKPOINTS_APART_S:
            self._context.engine.checkpoint()
            self._saved_at = time.monotonic()
