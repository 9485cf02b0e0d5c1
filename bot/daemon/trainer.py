"""Trains in another process, one model at a time, and hands each result to the running engine."""

import asyncio
from typing import TYPE_CHECKING

import structlog
from joblib.externals.loky import ProcessPoolExecutor

from bot.daemon import training_process
from bot.daemon.context import Context
from pipeline.models.training import record_failure

if TYPE_CHECKING:
    from pipeline.models.training import Job

log = structlog.get_logger()

_LINGER_S = 30  # Then the idle process exits, and gives its memory back.
_LONGEST_S = 3600


class Trainer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._jobs: asyncio.Queue[Job] = asyncio.Queue()
        self._pool: ProcessPoolExecutor | None = None
        self.job: Job | None = None  # The one in training.

    @property
    def busy(self) -> bool:
        return self.job is not None or not self._jobs.empty()

    async def plan(self) -> None:
        context = self._context
        context.engine.refresh()  # Another process may have trained or rolled back.
        if not self.busy:
            for job in context.engine.trainings_due(context.clock.now()):
                if job.community in context.config.subreddits:
                    self._jobs.put_nowait(job)

    async def run(self) -> None:
        try:
            while True:
                self.job = await self._jobs.get()
                await self._train(self.job)
                self._context.engine.refresh()
                self.job = None
        finally:
            self._kill()  # A training records nothing until it ends, so it is simply due again.

    async def _train(self, job: "Job") -> None:
        context, config = self._context, self._context.config
        self._pool = self._pool or ProcessPoolExecutor(
            max_workers=1, timeout=_LINGER_S, initializer=training_process.prepare
        )
        log.info("training.began", community=job.community, stage=job.stage, cause=job.cause)
        try:
            async with asyncio.timeout(_LONGEST_S):
                work = self._pool.submit(training_process.train, config.data_dir, job, config.forecast)
                card = await asyncio.wrap_future(work)
        except Exception as error:
            log.exception("training.crashed", community=job.community, stage=job.stage)
            self._kill()
            card = record_failure(context.ledger, job, type(error).__name__)
        log.info("training.ended", model=card.name, status=card.status, note=card.note)
        part = f"r/{job.community} {job.stage} training"
        if card.status == "failed":
            context.health.fail(part, card.note)
        else:
            context.health.recover(part)

    def _kill(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
            self._pool = None
