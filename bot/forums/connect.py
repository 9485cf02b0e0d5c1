"""Opening the forums that a config names."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.forums.base import Forum
from bot.forums.instance.adapter import Instance
from bot.forums.reddit.client import Reddit
from pipeline.clock import Clock


@asynccontextmanager
async def connect_forums(config: Config, secrets: Secrets, clock: Clock) -> AsyncIterator[dict[str, Forum]]:
    """Yield the forum of each followed community, by the community's name. No request is made yet.

    Raises UpdraftError if a secret that one of them needs is not set.
    """
    forums: dict[str, Forum] = {}
    async with AsyncExitStack() as stack:
        if config.subreddits:
            reddit = await stack.enter_async_context(Reddit(config.reddit, secrets, clock))
            forums |= dict.fromkeys(config.subreddits, reddit)
        if config.communities:
            instance = await stack.enter_async_context(open_instance(config, secrets, clock))
            forums |= dict.fromkeys(map(config.instance.community, config.communities), instance)
        yield forums


def open_instance(config: Config, secrets: Secrets, clock: Clock) -> Instance:
    """Return the config's instance, to be used with `async with`."""
    secrets.require_whole_instance_account()
    password = secrets.instance_password.get_secret_value()
    return Instance(config.instance, secrets.instance_username, password, clock, config.instance_token_file)
