"""Trains in another process, one model at a time. The engine finds a new champion in the ledger."""

import asyncio
import multiprocessing
import sqlite3
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import structlog

from bot.config.community import CommunitySettings
from bot.daemon import training_process
from bot.daemon.context import Context
from bot.forums.naming import community_label
from pipeline.clock import HOUR
from pipeline.items import Record
from pipeline.ledger import Ledger, communities, erasures, trainings
from pipeline.ledger.registry import TrainingJob, record_failure
from pipeline.models import schedule

log = structlog.get_logger()

T = TypeVar("T")

_IDLE_TIMEOUT_S = 30  # Then the idle process ends, and gives its memory back.
_TRAINING_TIMEOUT_S = HOUR


class Trainer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._jobs: asyncio.Queue[TrainingJob] = asyncio.Queue()
        self._pool: ProcessPoolExecutor | None = None
        self._stop_pipe: Connection | None = None  # Closing it ends the pool's process.
        self._in_use = asyncio.Lock()  # Held by the training or backfill that has the process.
        self.job: TrainingJob | None = None  # The one in training.

    @property
    def is_training(self) -> bool:
        return self.job is not None or self._in_use.locked() or not self._jobs.empty()

    async def plan(self) -> None:
        """Queue the trainings that are due, unless earlier ones have yet to finish."""
        if not self.is_training:
            for job in await asyncio.to_thread(self._due, self._context.clock.now()):
                if job.community in self._context.config.followed:
                    self._jobs.put_nowait(job)

    def warm_up(self) -> None:
        """Start the process and load its libraries, for a caller that knows a training is near."""
        (self._pool or self._start_process()).submit(training_process.load_libraries)

    async def play_history(self, records: list[Record], settings: CommunitySettings) -> None:
        """Play one community's settled history, training as a replay would."""
        context, config, community = self._context, self._context.config, records[0].item.community
        erased = erasures.count(context.ledger)
        try:
            await self._in_process(
                training_process.play_history,
                config.data_dir,
                records,
                config.forecast,
                settings,
                context.clock.now(),
            )
        finally:
            context.engine.unload(community)  # What it had loaded of the community is now out of date.
            if erasures.happened(context.ledger, community, after_count=erased):
                communities.erase(context.ledger, community)

    def _due(self, now: float) -> list[TrainingJob]:
        """Runs in a thread, since checking every model's recent record would hold up forecasts."""
        config = self._context.config
        with Ledger(config.data_dir) as ledger:
            return schedule.trainings_due(ledger, config.forecast, now)

    async def run(self) -> None:
        try:
            while True:
                try:
                    async with asyncio.timeout(_IDLE_TIMEOUT_S):
                        self.job = await self._jobs.get()
                except TimeoutError:
                    if not self._in_use.locked():
                        self._end_process()
                else:
                    with suppress(sqlite3.Error):  # The workers report the ledger's faults.
                        await self._train(self.job)
                    self.job = None
        finally:
            self._end_process()  # A training records nothing until it ends, so it is simply due again.

    async def _train(self, job: TrainingJob) -> None:
        context, config = self._context, self._context.config
        log.info("training.began", community=job.community, stage=job.stage, cause=job.cause)
        erased = erasures.count(context.ledger)
        try:
            card = await self._in_process(training_process.train, config.data_dir, job, config.forecast)
        except Exception as error:
            log.exception("training.crashed", community=job.community, stage=job.stage)
            card = record_failure(context.ledger, job, type(error).__name__)
        if erasures.happened(context.ledger, job.community, after_count=erased):
            trainings.discard(context.ledger, card.name)
            log.info("training.discarded", model=card.name, why="its community was forgotten meanwhile")
            return
        log.info("training.ended", model=card.name, status=card.status, note=card.note)
        part = f"{community_label(job.community)} {job.stage} training"
        if card.status == "failed":
            context.health.fail(part, card.note, job.community)
        else:
            context.health.recover(part)

    async def _in_process(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function in the process, in turn. If it fails or is cancelled, the process is ended."""
        async with self._in_use, asyncio.timeout(_TRAINING_TIMEOUT_S):
            pool = self._pool or self._start_process()
            try:
                return await asyncio.wrap_future(pool.submit(function, *arguments))
            except BaseException:
                self._end_process()
                raise

    def _start_process(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")
        child_end, self._stop_pipe = spawn.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(1, spawn, training_process.prepare, (child_end,))
        return self._pool

    def _end_process(self) -> None:
        if self._pool and self._stop_pipe:
            self._stop_pipe.close()
            self._pool.shutdown()
        self._pool = self._stop_pipe = None
