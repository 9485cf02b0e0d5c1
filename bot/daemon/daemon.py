"""The daemon's life: take the lock, sign in, hold the lease, work, and stop cleanly."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

import structlog
from redis.exceptions import RedisError

from bot.config import Config
from bot.daemon.context import Context
from bot.daemon.health import Health
from bot.daemon.lock import sole_daemon
from bot.daemon.shift import Shift
from bot.daemon.trainer import Trainer
from bot.forum import Forum, ForumError, RefusedError, SignedOutError
from pipeline.clock import MINUTE, Clock
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger
from pipeline.queue import Lease, Queue

log = structlog.get_logger()

_GRACE_S = 5  # For a write under way. Docker allows ten seconds in all.
_AGAIN_S = 1


class Daemon:
    def __init__(self, context: Context, owner: str) -> None:
        self.context = context
        self.trainer = Trainer(context)
        self.shift: Shift | None = None  # None while waiting for the forum, Redis or the lease.
        self._lease = context.queue.lease(owner)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._serve()), group.create_task(self.trainer.run())]
                try:
                    yield
                finally:
                    if self.shift:
                        await self.shift.dispatcher.finish(_GRACE_S)
                    for task in tasks:
                        task.cancel()
        except ExceptionGroup as errors:
            raise _first(errors) from None
        finally:
            with suppress(RedisError, TimeoutError):
                async with asyncio.timeout(_AGAIN_S):
                    await self._lease.release()
            self.context.engine.checkpoint()
            log.info("daemon.stopped")

    async def catch_up(self) -> bool:
        """For a simulated clock: start what has become due, and say whether all of it is done."""
        try:
            return self.shift is not None and await self.shift.catch_up()
        except RedisError:
            return False

    async def _serve(self) -> None:
        await self._sign_in()
        while True:
            try:
                await self._wait_for(self._lease)
                self.shift = Shift(self.context, self.trainer)
                await self.shift.work(self._lease)
            except* RedisError as errors:  # The next shift refills Redis from the ledger.
                self.context.health.fail("redis", str(_first(errors)))
            self.shift = None
            await asyncio.sleep(_AGAIN_S)

    async def _sign_in(self) -> None:
        context = self.context
        for failures in count():
            try:
                account = await context.forum.sign_in()
                break
            except (RefusedError, SignedOutError) as error:
                raise UpdraftError(f"Cannot sign in: {error}. Check the UPDRAFT_* secrets.") from None
            except ForumError as error:
                context.health.fail("sign-in", str(error))
                await context.clock.sleep(min(2**failures, 2 * MINUTE))
        context.health.recover("sign-in")
        log.info("daemon.started", account=account, subreddits=list(context.config.subreddits))

    async def _wait_for(self, lease: Lease) -> None:
        while not await lease.take():
            self.context.health.fail("lease", "another daemon holds it")
            await asyncio.sleep(_AGAIN_S)
        self.context.health.recover("lease")


@asynccontextmanager
async def running(config: Config, forum: Forum, queue: Queue, clock: Clock) -> AsyncIterator[Daemon]:
    """The daemon works while the block runs. Should a worker fail, the block is cancelled and raises."""
    with Ledger(config.data_dir) as ledger:
        async with sole_daemon(config.data_dir) as owner:
            context = Context(
                config=config,
                clock=clock,
                forum=forum,
                queue=queue,
                ledger=ledger,
                engine=Engine(ledger, config.forecast),
                health=Health(ledger, clock),
            )
            daemon = Daemon(context, owner)
            async with daemon.working():
                yield daemon


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
