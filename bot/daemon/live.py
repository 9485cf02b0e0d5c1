"""The daemon on the wall clock, with the operator's credentials."""

from bot.actions.addresses import addresses
from bot.config import Config
from bot.daemon.daemon import running
from bot.dashboard.hosting import serve_for_ever
from bot.reddit.adapter import Reddit
from bot.secrets import Secrets
from pipeline.clock import WallClock
from pipeline.queue import connect


async def serve(config: Config, secrets: Secrets) -> None:
    clock = WallClock()
    config = config.with_webhooks(addresses(secrets.alert_urls.get_secret_value(), config.subreddits))
    async with (
        Reddit(config.reddit, secrets, clock) as reddit,
        connect(secrets.redis_url.get_secret_value()) as queue,
        running(config, reddit, queue, clock) as daemon,
    ):
        await serve_for_ever(daemon.context, secrets.dashboard_token.get_secret_value())
