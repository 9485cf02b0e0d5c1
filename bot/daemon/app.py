"""The daemon's life: lock the data directory, sign in, acquire the lease, run the workers, and stop.

Upkeep (the heartbeat, notices, training and purging) runs from start to end. The `Workers`, which follow
the forums, run only while the daemon holds the lease and can use both Redis and the ledger.
"""

import asyncio
import sqlite3
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count

import structlog
from redis.exceptions import RedisError

from bot import webhooks
from bot.actions.abilities import require_abilities
from bot.actions.addresses import addresses
from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.daemon import due_times
from bot.daemon.context import Context, FollowedForum
from bot.daemon.digests import DigestSender
from bot.daemon.dispatcher import Dispatcher
from bot.daemon.encoder_loader import EncoderLoader
from bot.daemon.forecaster import Forecaster
from bot.daemon.forum_clock import ForumClock
from bot.daemon.front_page import FrontPageWatcher
from bot.daemon.health import HEARTBEAT_EVERY_S, Health, Listing, Quota
from bot.daemon.inbox import Inbox
from bot.daemon.janitor import Janitor
from bot.daemon.lock import LeaseHolder, lock_directory
from bot.daemon.notices import Notices
from bot.daemon.pacing import Feed
from bot.daemon.poller import Poller
from bot.daemon.rereader import Rereader
from bot.daemon.scheduler import PeriodicJob, Scheduler
from bot.daemon.shutdown import run_together
from bot.daemon.thresholds import ThresholdUpdater
from bot.daemon.trainer import Trainer
from bot.forums.base import Forum, ForumError, RefusedError, SignedOutError
from bot.forums.connect import connect_forums
from pipeline.clock import HOUR, MINUTE, Clock
from pipeline.engine import Engine
from pipeline.errors import UpdraftError
from pipeline.ledger import Ledger, communities
from pipeline.queue import DueSetLostError, Lease, Queue, connect

log = structlog.get_logger()

_SHUTDOWN_GRACE_S = 5  # For a write under way. Docker allows ten seconds in all.
_RESTART_DELAY_S = 1
_QUEUE_LOSS_SHOWN_S = HOUR
_REJECTED_SIGN_IN_DELAY_S = 5 * MINUTE  # Trying a wrong password more often could lock the account.
_CHECKPOINTS_APART_S = 10  # Of real time, however fast the clock runs.
# A checkpoint only compacts weights that are already stored. Each takes about 10 ms.
_WEIGHTS_PER_CHECKPOINT = 4
_WEIGHTS_AT_SHUTDOWN = 100


@asynccontextmanager
async def connected(config: Config, secrets: Secrets, clock: Clock) -> AsyncIterator["Daemon"]:
    """As `running`, with the forums and the Redis that the config and the secrets name."""
    notice_urls = secrets.notice_urls.get_secret_value().split()
    webhooks.check(notice_urls, "UPDRAFT_NOTICE_URLS")
    alert_urls = addresses(secrets.alert_urls.get_secret_value(), config.followed)
    unattended = not sys.stderr.isatty()
    async with (
        connect_forums(config, secrets, clock) as forums,
        connect(secrets.redis_url.get_secret_value()) as queue,
        running(
            config,
            forums,
            queue,
            clock,
            alert_urls=alert_urls,
            notice_urls=notice_urls,
            unattended=unattended,
        ) as daemon,
    ):
        yield daemon


@asynccontextmanager
async def running(
    config: Config,
    forums: Mapping[str, Forum],
    queue: Queue,
    clock: Clock,
    *,
    alert_urls: Mapping[str, list[str]] | None = None,
    notice_urls: Sequence[str] = (),
    unattended: bool = False,
) -> AsyncIterator["Daemon"]:
    """Run the daemon while the block runs. If the daemon fails, the block is cancelled and raises.

    `forums` has the forum of each followed community. An unattended daemon outlives rejected credentials,
    since a supervisor would only start it again at once.
    """
    # The lock comes first, since a restore that holds it replaces the ledger's file.
    async with lock_directory(config.data_dir) as ledger_id:
        with Ledger(config.data_dir) as ledger:
            for community in communities.drop_damaged_weights(ledger):
                log.error("weights.corrupt", community=community)
            hot_ranks = {forum.name: forum.hot_rank for forum in forums.values()}
            forum_clock = ForumClock(clock, set(forums.values()))
            context = Context(
                config=config,
                clock=forum_clock,
                forums=forums,
                alert_urls=alert_urls or {},
                queue=queue,
                ledger=ledger,
                engine=Engine(ledger, config.forecast, hot_ranks.get, wait_for_encoder=False),
                health=Health(ledger, forum_clock),
            )
            daemon = Daemon(context, ledger_id, notice_urls, unattended=unattended)
            async with daemon.started():
                yield daemon


class Daemon:
    def __init__(
        self, context: Context, ledger_id: str, notice_urls: Sequence[str], *, unattended: bool
    ) -> None:
        self.context = context
        self.forums = _followed_forums(context)
        self.feeds = [feed for followed in self.forums for feed in followed.feeds]
        self.scheduler = Scheduler(context.clock.host_clock, context.health)
        self.trainer = Trainer(context)
        self.encoder_loader = EncoderLoader(context)
        self.workers: Workers | None = None  # None while waiting for the disk, Redis or the lease.
        self._lease_holder = LeaseHolder(context, ledger_id)
        self._notices = Notices(context, notice_urls)
        self._unattended = unattended
        self._queue_lost_at = 0.0

    @asynccontextmanager
    async def started(self) -> AsyncIterator[None]:
        """Work in the background while the block runs. Raises the first error that stops the daemon."""
        self._write_heartbeat({}, stopped=False)
        try:
            async with asyncio.TaskGroup() as group:
                background = group.create_task(self._run())
                try:
                    yield
                finally:
                    if self.workers:
                        await self.workers.dispatcher.finish(_SHUTDOWN_GRACE_S)
                    background.cancel()
        except ExceptionGroup as errors:
            error = _first_error(errors)
            why = str(error) if isinstance(error, UpdraftError) else f"stopped by {type(error).__name__}"
            self.context.health.fail("daemon", why)
            await self._notices.send_now("daemon")
            raise error from None
        finally:
            await self._clean_up()

    async def catch_up(self) -> bool:
        """For a simulated clock: start what has become due, and return whether all of it is done.

        Jobs start once the listings have been read and recorded, as they would have been on the wall clock.
        """
        queue, now = self.context.queue, self.context.clock.now()
        if self.workers is None or not self.workers.is_ready:
            return False
        for followed in self.forums:
            if followed.part("sign-in") in self.context.health.faults and not followed.signed_in.is_set():
                continue
            if any(feed.is_due(now) or feed.is_rescanning for feed in followed.feeds):
                return False
        try:
            if await queue.events.depth():
                return False
            self.scheduler.start_due()
            # The workers may have stopped while Redis was being asked.
            is_idle = self.scheduler.is_idle and bool(self.workers and not self.workers.dispatcher.has_work)
            return is_idle and not await queue.events.depth() + await queue.actions.depth()
        except RedisError:
            return False

    async def _run(self) -> None:
        upkeep = [
            PeriodicJob("heartbeat", HEARTBEAT_EVERY_S, self._beat),
            PeriodicJob("notices", 30, self._notices.send_due),
            *Janitor(self.context, self.forums).jobs(),
        ]
        await run_together(
            [
                self.scheduler.run,
                partial(self.scheduler.repeat, upkeep),
                self.trainer.run,
                self.encoder_loader.run,
                self._supervise_workers,
                *(partial(self._sign_in, followed) for followed in self.forums),
            ]
        )

    async def _supervise_workers(self) -> None:
        """Run the workers, and start them again after each loss of Redis, the lease or the ledger."""
        health = self.context.health
        while True:
            try:
                await self._wait_for_disk()
                await self._lease_holder.acquire()
                self.workers = Workers(self)
                await self.workers.run(self._lease_holder.lease)
            except* DueSetLostError:
                self._queue_lost_at = self.context.clock.now()
                health.fail(
                    "redis data", "Redis dropped part of the queue, which was rebuilt. Run `updraft doctor`"
                )
            except* RedisError as errors:  # The next workers refill Redis from the ledger.
                health.fail("redis", str(_first_error(errors)))
            except* sqlite3.Error as errors:  # What was not recorded is still in Redis or the listings.
                health.fail_ledger(_first_error(errors))
            self.workers = None
            await asyncio.sleep(_RESTART_DELAY_S)

    async def _wait_for_disk(self) -> None:
        while "ledger" in self.context.health.faults:
            await asyncio.sleep(4 * _RESTART_DELAY_S)
            if self.context.ledger.has_room():
                return

    async def _sign_in(self, followed: FollowedForum) -> None:
        """Try until the forum lets the bot in. At a terminal, rejected credentials raise UpdraftError.

        So does a config that asks for something that the forum lacks.
        """
        context, part = self.context, followed.part("sign-in")
        for failures in count():
            try:
                account = await followed.forum.sign_in()
                break
            except (RefusedError, SignedOutError) as error:
                why = f"Cannot sign in: {error}. Check the UPDRAFT_* secrets."
                if not self._unattended:
                    raise UpdraftError(why) from None
                context.health.fail(part, why)
                await context.clock.sleep(_REJECTED_SIGN_IN_DELAY_S)
            except ForumError as error:
                context.health.fail(part, str(error))
                await context.clock.sleep(min(2**failures, 2 * MINUTE))
        context.health.recover(part)
        for community in followed.communities:
            require_abilities(followed.forum, community, context.config.followed[community])
        followed.signed_in.set()
        log.info(
            "daemon.started", forum=followed.forum.name, account=account, communities=followed.communities
        )

    async def _beat(self) -> None:
        queue, depths = self.context.queue, {}
        with suppress(RedisError, TimeoutError):
            async with asyncio.timeout(HEARTBEAT_EVERY_S):
                depths = await queue.depths([followed.forum.name for followed in self.forums])
        self.context.health.watch_stream(waiting=depths.get("events", 0), finished=queue.events.finished)
        self._check_forums()
        now, health = self.context.clock.now(), self.context.health
        if now - self._queue_lost_at > _QUEUE_LOSS_SHOWN_S:
            health.recover("redis data")
        is_written = self._write_heartbeat(depths, stopped=False)
        # A ledger that takes one write may still fail the next, so the workers must have lasted a while.
        if is_written and self.workers and now - self.workers.started_at >= MINUTE:
            health.recover("ledger")

    def _check_forums(self) -> None:
        health = self.context.health
        health.report("clock", self.context.clock.problem())
        for followed in self.forums:
            why = f"no listing on {followed.forum.name} can be read" if followed.is_unreachable else None
            health.report(followed.part("connection"), why)

    def _write_heartbeat(self, depths: dict[str, int], *, stopped: bool) -> bool:
        forums = [followed.forum for followed in self.forums]
        quotas = [Quota(forum.name, forum.limits.quota, forum.limits.quota_left) for forum in forums]
        listings = [
            Listing(
                feed.community,
                feed.kind,
                feed.polled_at,
                feed.items_per_s,
                bool(feed.sampling),
                feed.interval_s,
            )
            for feed in self.feeds
        ]
        return self.context.health.write_heartbeat(quotas, depths, listings, stopped=stopped)

    async def _clean_up(self) -> None:
        await self._lease_holder.release()
        try:
            self.context.engine.checkpoint(limit=_WEIGHTS_AT_SHUTDOWN)
        except sqlite3.Error as error:
            log.warning("checkpoint.failed", why=str(error))
        self._write_heartbeat({}, stopped=True)
        log.info("daemon.stopped")


class Workers:
    """The tasks that read, forecast, act and settle. Each forum has its own pollers and jobs."""

    def __init__(self, daemon: Daemon) -> None:
        self._context = context = daemon.context
        self._forums = daemon.forums
        self._scheduler = daemon.scheduler
        self._trainer = daemon.trainer
        self._encoder_loader = daemon.encoder_loader
        self._checkpoint_at = time.monotonic()
        self.dispatcher = Dispatcher(context)
        self.started_at = context.clock.now()
        self.is_ready = False  # True once the due sets have been rebuilt.

    async def run(self, lease: Lease) -> None:
        """Run until cancelled, or until any one task fails, which ends them all."""
        context, dispatcher = self._context, self.dispatcher
        await context.queue.open([followed.forum.name for followed in self._forums])
        context.health.recover("redis")
        jobs = [
            PeriodicJob("retries", 15, dispatcher.requeue),
            PeriodicJob("outcomes", MINUTE, dispatcher.follow_up),
            PeriodicJob("thresholds", MINUTE, ThresholdUpdater(context).run_once),
            PeriodicJob("digest", MINUTE, DigestSender(context, dispatcher).run_once),
            PeriodicJob("front page", 15 * MINUTE, FrontPageWatcher(context).run_once),
            PeriodicJob("training", MINUTE, self._trainer.plan),
            PeriodicJob("saving weights", 15, self._checkpoint),
        ]
        await run_together(
            [
                lease.keep,
                Forecaster(context, self._encoder_loader).run,
                dispatcher.run,
                partial(self._scheduler.repeat, jobs),
                *(partial(self._follow, followed) for followed in self._forums),
                self._rebuild_due_sets,
            ]
        )

    async def _follow(self, followed: FollowedForum) -> None:
        context = self._context
        await followed.signed_in.wait()
        rereader = Rereader(context, followed)
        inbox = Inbox(context, self.dispatcher, followed.forum)
        inbox_every_s = min(MINUTE, max(30, followed.forum.limits.quiet_poll_s))
        jobs = [
            PeriodicJob(followed.part("early readings"), 30, rereader.read_early),
            PeriodicJob(followed.part("settling"), 30, rereader.settle),
            PeriodicJob(followed.part("dead letters"), MINUTE, rereader.retry_dead_letters),
            PeriodicJob(followed.part("settling check"), 10 * MINUTE, rereader.watch_settling),
            PeriodicJob(followed.part("inbox"), inbox_every_s, inbox.run_once),
        ]
        pollers = [Poller(context, followed, self._trainer, name) for name in followed.communities]
        await run_together([partial(self._scheduler.repeat, jobs), *(poller.run for poller in pollers)])

    async def _rebuild_due_sets(self) -> None:
        await due_times.rebuild(self._context)
        self.is_ready = True

    async def _checkpoint(self) -> None:
        if time.monotonic() - self._checkpoint_at >= _CHECKPOINTS_APART_S:
            self._context.engine.checkpoint(limit=_WEIGHTS_PER_CHECKPOINT)
            self._checkpoint_at = time.monotonic()


def _followed_forums(context: Context) -> list[FollowedForum]:
    feeds: dict[str, list[Feed]] = defaultdict(list)
    for community, settings in context.config.followed.items():
        own = feeds[context.forum_of(community).name]
        own.append(Feed(community=community, kind="post"))
        if settings.comments:
            own.append(Feed(community=community, kind="comment"))
    return [
        FollowedForum(forum=context.forum_of(own[0].community), feeds=own, is_only_forum=len(feeds) == 1)
        for own in feeds.values()
    ]


def _first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
