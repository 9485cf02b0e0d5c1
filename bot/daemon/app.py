"""The daemon's life: take the lock, sign in, hold the lease, work, and stop cleanly."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count

import structlog
from redis.exceptions import RedisError

from bot.config.root import Config
from bot.daemon.context import Context
from bot.daemon.health import Health
from bot.daemon.janitor import Janitor
from bot.daemon.lock import sole_daemon
from bot.daemon.notices import Notices
from bot.daemon.pacing import Feed
from bot.daemon.pulse import Pulse
from bot.daemon.shift import Shift
from bot.daemon.tasks import firmly
from bot.daemon.tenure import Tenure
from bot.daemon.trainer import Trainer
from bot.forums.base import Forum, ForumError, RefusedError, SignedOutError
from pipeline.clock import MINUTE, Clock
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, communities
from pipeline.queue import Queue

log = structlog.get_logger()

_GRACE_S = 5  # For a write under way. Docker allows ten seconds in all.
_AGAIN_S = 1
_REJECTED_S = 5 * MINUTE


class Daemon:
    def __init__(self, context: Context, name: str, notice_urls: Sequence[str], *, patient: bool) -> None:
        self.context = context
        self.trainer = Trainer(context)
        self.janitor = Janitor(context)
        self.shift: Shift | None = None  # None while waiting for the forum, the disk, Redis or the lease.
        self._tenure = Tenure(context, name)
        self._patient = patient
        self._feeds = _feeds(context.config)
        self._pulse = Pulse(context, self._feeds)
        self._notices = Notices(context, notice_urls)

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        try:
            async with asyncio.TaskGroup() as group:
                workers = (
                    self._serve,
                    self.trainer.run,
                    self.janitor.run,
                    self._pulse.run,
                    self._notices.run,
                )
                tasks = [group.create_task(firmly(worker)) for worker in workers]
                try:
                    yield
                finally:
                    if self.shift:
                        await self.shift.dispatcher.finish(_GRACE_S)
                    for task in tasks:
                        task.cancel()
        except ExceptionGroup as errors:
            error = _first(errors)
            why = str(error) if isinstance(error, UpdraftError) else f"stopped by {type(error).__name__}"
            self.context.health.fail("daemon", why)
            await self._notices.tell_now("daemon")
            raise error from None
        finally:
            await self._wind_down()

    async def catch_up(self) -> bool:
        """For a simulated clock: start what has become due, and say whether all of it is done."""
        if self.shift is None or self.janitor.due_at <= self.context.clock.now():
            return False
        try:
            return await self.shift.catch_up()
        except RedisError:
            return False

    async def _serve(self) -> None:
        health = self.context.health
        await self._sign_in()
        while True:
            try:
                await self._wait_for_room()
                await self._tenure.begin()
                self.shift = Shift(self.context, self._feeds, self.trainer)
                await self.shift.work(self._tenure.lease)
            except* RedisError as errors:  # The next shift refills Redis from the ledger.
                health.fail("redis", str(_first(errors)))
            except* sqlite3.Error as errors:  # What was not recorded is still in Redis or the listings.
                health.fail("ledger", str(_first(errors)))
            self.shift = None
            await asyncio.sleep(_AGAIN_S)

    async def _sign_in(self) -> None:
        context = self.context
        for failures in count():
            try:
                account = await context.forum.sign_in()
                break
            except (RefusedError, SignedOutError) as error:
                why = f"Cannot sign in: {error}. Check the UPDRAFT_* secrets."
                if not self._patient:
                    raise UpdraftError(why) from None
                context.health.fail("sign-in", why)
                await context.clock.sleep(_REJECTED_S)
            except ForumError as error:
                context.health.fail("sign-in", str(error))
                await context.clock.sleep(min(2**failures, 2 * MINUTE))
        context.health.recover("sign-in")
        log.info("daemon.started", account=account, subreddits=list(context.config.followed))

    async def _wait_for_room(self) -> None:
        while "ledger" in self.context.health.faults:
            await asyncio.sleep(4 * _AGAIN_S)
            if self.context.ledger.has_room():
                return

    async def _wind_down(self) -> None:
        await self._tenure.end()
        try:
            self.context.engine.checkpoint()
        except sqlite3.Error as error:
            log.warning("checkpoint.failed", why=str(error))
        self._pulse.stop()
        log.info("daemon.stopped")


@asynccontextmanager
async def running(
    config: Config,
    forum: Forum,
    queue: Queue,
    clock: Clock,
    *,
    notice_urls: Sequence[str] = (),
    patient: bool = False,
) -> AsyncIterator[Daemon]:
    """The daemon works while the block runs. Should a worker fail, the block is cancelled and raises.

    A patient daemon waits out rejected credentials. If it ended, a supervisor would start it again at once.
    """
    # The lock comes first, since a restore that holds it replaces the ledger's file.
    async with sole_daemon(config.data_dir) as name:
        with Ledger(config.data_dir) as ledger:
            for community in communities.drop_damaged_weights(ledger):
                log.error("weights.corrupt", community=community)
            context = Context(
                config=config,
                clock=clock,
                forum=forum,
                forums=dict.fromkeys(config.followed, forum),
                queue=queue,
                ledger=ledger,
                engine=Engine(ledger, config.forecast),
                health=Health(ledger, clock),
            )
            daemon = Daemon(context, name, notice_urls, patient=patient)
            async with daemon.working():
                yield daemon


def _feeds(config: Config) -> list[Feed]:
    feeds = []
    for name, subreddit in config.followed.items():
        acted_on = any(channel.enabled for channel in subreddit.channels.values())
        feeds.append(Feed(community=name, kind="post", acted_on=acted_on))
        if subreddit.comments:
            feeds.append(Feed(community=name, kind="comment"))
    return feeds


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
