"""Opening the forums that a config names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.config.root import Config
from bot.config.secrets import Secrets
from bot.forums.base import Forum
from bot.forums.reddit.client import Reddit
from pipeline.clock import Clock


@asynccontextmanager
async def connect_forums(config: Config, secrets: Secrets, clock: Clock) -> AsyncIterator[dict[str, Forum]]:
    """Yield the forum of each followed community, by the community's name. No request is made yet."""
    async with Reddit(config.reddit, secrets, clock) as reddit:
        yield dict.fromkeys(config.subreddits, reddit)
