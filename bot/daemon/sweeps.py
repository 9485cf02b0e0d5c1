"""The recurring jobs, driven by APScheduler.

What is due lives in the ledger and the due sets, so a sweep that is late, skipped or repeated does no harm.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from redis.exceptions import RedisError

from bot.daemon.context import Context
from bot.daemon.health import Health
from bot.daemon.tasks import firmly
from bot.forums.base import ForumError, UnavailableError
from pipeline.clock import WallClock
from pipeline.errors import UpdraftError
from pipeline.ledger.connection import is_outage

log = structlog.get_logger()


@dataclass
class Sweep:
    name: str
    every_s: float
    work: Callable[[], Awaitable[None]]
    task: asyncio.Task[None] | None = field(default=None, init=False)
    began_at: float = field(default=0, init=False)

    @property
    def running(self) -> bool:
        return self.task is not None and not self.task.done()

    def is_due(self, now: float) -> bool:
        return not self.began_at <= now < self.began_at + self.every_s  # A clock may be set back.

    async def attempt(self, health: Health) -> None:
        """A failure is named, and waits for the next turn. Only the loss of Redis or the disk is raised."""
        try:
            try:
                await self.work()
            except UnavailableError:  # Reddit drops a request now and then.
                await self.work()
        except (ForumError, UpdraftError) as error:
            health.fail(self.name, str(error))
        except Exception as error:
            if isinstance(error, RedisError) or is_outage(error):
                raise
            if self.name not in health.faults:
                log.exception("sweep.crashed", sweep=self.name)
            health.fail(self.name, f"{type(error).__name__}, see the log")
        else:
            health.recover(self.name)


class Sweeps:
    def __init__(self, context: Context, sweeps: Sequence[Sweep]) -> None:
        self._context, self._sweeps = context, sweeps
        self._group: asyncio.TaskGroup | None = None

    @property
    def running(self) -> bool:
        return any(sweep.running for sweep in self._sweeps)

    async def run(self) -> None:
        """The scheduler only starts sweeps. They run in this task group, so that a failure is not lost."""
        scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        for sweep in self._sweeps:
            scheduler.add_job(
                self._start, "interval", [sweep], seconds=sweep.every_s, next_run_time=datetime.now(UTC)
            )
        async with asyncio.TaskGroup() as self._group:
            scheduler.start(paused=not isinstance(self._context.clock, WallClock))
            try:
                await asyncio.Future()
            finally:
                self._group = None
                scheduler.shutdown()

    async def start_overdue(self) -> None:
        """APScheduler follows only the wall, so whoever moves another clock calls this in its place."""
        for sweep in self._sweeps:
            if sweep.is_due(self._context.clock.now()):
                await self._start(sweep)

    async def _start(self, sweep: Sweep) -> None:
        if self._group and not sweep.running:
            sweep.began_at = self._context.clock.now()
            sweep.task = self._group.create_task(firmly(partial(sweep.attempt, self._context.health)))
