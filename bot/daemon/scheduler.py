"""The periodic jobs, scheduled by APScheduler.

What is due is stored in the ledger and the due sets, so a run that is late, skipped or repeated does no harm.
"""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import structlog
from apscheduler.executors.debug import DebugExecutor
from apscheduler.job import Job
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from redis.exceptions import RedisError

from bot.daemon.health import Health
from bot.daemon.shutdown import run_together
from bot.forums.base import ForumError, UnavailableError
from pipeline.clock import Clock, WallClock
from pipeline.errors import UpdraftError
from pipeline.ledger.connection import is_outage

log = structlog.get_logger()

_CLOCK_CHECK_S = 10


@dataclass(frozen=True)
class PeriodicJob:
    name: str  # Also the name of the fault that is reported when the job fails.
    every_s: float
    work: Callable[[], Awaitable[None]]
    survives_outage: bool = False  # If False, the loss of Redis or the ledger is raised, and not reported.


class Scheduler:
    """APScheduler only sets an event when a job is due. The job runs in the caller's task, where its
    errors can be raised, and where it cannot overlap with itself.
    """

    def __init__(self, clock: Clock, health: Health) -> None:
        self._clock = clock
        self._health = health
        self._due_events: dict[str, asyncio.Event] = {}  # By APScheduler's id. Set until the run has ended.
        self._apscheduler = AsyncIOScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},  # Calls a function at once, on the event loop.
            job_defaults={"misfire_grace_time": None},
        )

    @property
    def is_idle(self) -> bool:
        return not any(due.is_set() for due in self._due_events.values())

    async def run(self) -> None:
        """Keep time until cancelled. On any clock but the wall's, call `start_due` as that clock moves."""
        self._apscheduler.start(paused=not isinstance(self._clock, WallClock))
        try:
            while True:
                await asyncio.sleep(_CLOCK_CHECK_S)
                self._recover_from_clock_set_back()
        finally:
            self._apscheduler.shutdown()

    async def repeat(self, jobs: Iterable[PeriodicJob]) -> None:
        """Run each job now and then at its interval, until cancelled or until one of them raises."""
        await run_together(partial(self._repeat_one, job) for job in jobs)

    def start_due(self) -> None:
        """Start the jobs that are due by a simulated clock, which APScheduler cannot follow by itself."""
        now = self._now()
        for scheduled in self._apscheduler.get_jobs():
            due = self._due_events[scheduled.id]
            is_due = scheduled.next_run_time <= now or _is_left_ahead(scheduled, now)
            if is_due and not due.is_set():
                due.set()
                scheduled.modify(next_run_time=now + scheduled.trigger.interval)

    async def _repeat_one(self, job: PeriodicJob) -> None:
        due = asyncio.Event()
        scheduled = self._apscheduler.add_job(
            due.set, "interval", name=job.name, seconds=job.every_s, next_run_time=self._now()
        )
        self._due_events[scheduled.id] = due
        try:
            while True:
                await due.wait()
                await self._attempt(job)
                due.clear()
        finally:
            del self._due_events[scheduled.id]
            with suppress(JobLookupError):  # APScheduler may have shut down first.
                scheduled.remove()

    async def _attempt(self, job: PeriodicJob) -> None:
        """Run the job once. A failure becomes a fault, which the next run that succeeds clears."""
        try:
            try:
                await job.work()
            except UnavailableError:  # Forums drop a request now and then.
                await job.work()
        except (ForumError, UpdraftError) as error:
            self._health.fail(job.name, str(error))
        except Exception as error:
            if not (isinstance(error, RedisError) or is_outage(error)):
                self._report_crash(job, error)
            elif job.survives_outage:
                source = "the ledger" if isinstance(error, sqlite3.Error) else "Redis"
                self._health.fail(job.name, f"waiting for {source}: {error}")
            else:
                raise
        else:
            self._health.recover(job.name)

    def _report_crash(self, job: PeriodicJob, error: Exception) -> None:
        if job.name not in self._health.faults:
            log.error("job.crashed", job=job.name, exc_info=error)
        self._health.fail(job.name, f"{type(error).__name__}, see the log")

    def _recover_from_clock_set_back(self) -> None:
        """APScheduler would wait until the clock had reached its old time again."""
        now = self._now()
        for scheduled in self._apscheduler.get_jobs():
            if _is_left_ahead(scheduled, now):
                scheduled.modify(next_run_time=now)

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._clock.now(), UTC)


def _is_left_ahead(scheduled: Job, now: datetime) -> bool:
    """Return whether the job is more than its interval away, as happens when the clock is set back."""
    return bool(scheduled.next_run_time > now + scheduled.trigger.interval)
