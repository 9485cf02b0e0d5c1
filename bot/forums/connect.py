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
async def connect_forums(
    config: Config, secrets: Secrets, clock: Clock, *, for_daemon: bool = True
) -> AsyncIterator[dict[str, Forum]]:
    """Yield the forum of each followed community, by the community's name. No request is made yet.

    Raises UpdraftError if a secret that one of them needs is not set.
    """
    forums: dict[str, Forum] = {}
    async with AsyncExitStack() as stack:
        if config.subreddits:
            reddit = await stack.enter_async_context(Reddit(config.reddit, secrets, clock))
            forums |= dict.fromkeys(config.subreddits, reddit)
        if config.communities:
            instance = await stack.enter_async_context(
                open_instance(config, secrets, clock, for_daemon=for_daemon)
            )
            forums |= dict.fromkeys(map(config.instance.community, config.communities), instance)
        yield forums


def open_instance(config: Config, secrets: Secrets, clock: Clock, *, for_daemon: bool) -> Instance:
    """Return the config's instance, to be used with `async with`.

    Only the daemon marks the account as a bot, and keeps its sign-in in the data directory.
    """
    secrets.require_whole_instance_account()
    account = secrets.instance_username, secrets.instance_password.get_secret_value()
    token_file = config.instance_token_file if for_daemon else None
    return Instance(config.instance, *account, clock, token_file, sets_up_account=for_daemon)
