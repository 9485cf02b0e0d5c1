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
from bot.daemon.tasks import firmly
from bot.forum import ForumError, UnavailableError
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
            scheduler.start()
            try:
                await asyncio.Future()
            finally:
                self._group = None
                scheduler.shutdown()

    async def start_overdue(self) -> None:
        """For a clock that has jumped, since APScheduler follows only the wall."""
        for sweep in self._sweeps:
            if self._context.clock.now() >= sweep.began_at + sweep.every_s:
                await self._start(sweep)

    async def _start(self, sweep: Sweep) -> None:
        if self._group and not sweep.running:
            sweep.began_at = self._context.clock.now()
            sweep.task = self._group.create_task(firmly(partial(self._sweep, sweep)))

    async def _sweep(self, sweep: Sweep) -> None:
        """A sweep that fails is named and tried again. Only the loss of Redis or the disk ends the shift."""
        health = self._context.health
        try:
            try:
                await sweep.work()
            except UnavailableError:  # Reddit drops a request now and then.
                await sweep.work()
        except (ForumError, UpdraftError) as error:
            health.fail(sweep.name, str(error))
        except Exception as error:
            if isinstance(error, RedisError) or is_outage(error):
                raise
            if sweep.name not in health.faults:
                log.exception("sweep.crashed", sweep=sweep.name)
            health.fail(sweep.name, f"{type(error).__name__}, see the log")
        else:
            health.recover(sweep.name)
