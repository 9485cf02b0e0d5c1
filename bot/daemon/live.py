"""The daemon on the wall clock, with the operator's credentials."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot import webhooks
from bot.actions.addresses import addresses
from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.daemon.app import Daemon, running
from bot.dashboard.hosting import serve_for_ever
from bot.forums.reddit.client import Reddit
from pipeline.clock import Clock, WallClock
from pipeline.queue import connect


async def serve(config: Config, secrets: Secrets) -> None:
    async with live(config, secrets, WallClock()) as daemon:
        await serve_for_ever(daemon.context, secrets.dashboard_token.get_secret_value())


@asynccontextmanager
async def live(config: Config, secrets: Secrets, clock: Clock) -> AsyncIterator[Daemon]:
    notice_urls = secrets.notice_urls.get_secret_value().split()
    webhooks.check(notice_urls, "UPDRAFT_NOTICE_URLS")
    config = config.with_webhooks(addresses(secrets.alert_urls.get_secret_value(), config.followed))
    async with (
        Reddit(config.reddit, secrets, clock) as reddit,
        connect(secrets.redis_url.get_secret_value()) as queue,
        running(
            config, reddit, queue, clock, notice_urls=notice_urls, patient=not sys.stderr.isatty()
        ) as daemon,
    ):
        yield daemon
