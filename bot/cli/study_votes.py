"""The account's own votes, for `updraft study votes --mine`. Reddit shows nobody else's."""

import asyncio

import polars as pl

from bot.config.reddit import RedditSettings
from bot.config.secrets import Secrets, load_secrets
from bot.forums.base import ForumError
from bot.forums.reddit.client import Reddit
from bot.logs import configure_logging
from pipeline.clock import WallClock
from pipeline.errors import UpdraftError


def own_votes(settings: RedditSettings) -> pl.DataFrame:
    settings.require_approval()  # The votes train a model.
    configure_logging("warning")
    try:
        rows = asyncio.run(_fetch(settings, load_secrets()))
    except ForumError as error:
        raise UpdraftError(f"Cannot fetch your votes: {error}.") from None
    if not rows:
        raise UpdraftError("The account has not voted on any post.")
    return pl.DataFrame(rows, ["user", "post", "subreddit", "vote"], orient="row")


async def _fetch(settings: RedditSettings, secrets: Secrets) -> list[tuple[str, str, str, int]]:
    async with Reddit(settings, secrets, WallClock()) as reddit:
        user = await reddit.sign_in()
        return [
            (user, post.name, post.community, vote)
            for vote in (1, -1)
            for post in await reddit.own_votes(up=vote > 0)
        ]
