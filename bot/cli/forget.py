"""`updraft forget`."""

import sqlite3
import time
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, Subreddits, print_json
from pipeline.errors import UpdraftError
from pipeline.names import community_name, user_name

if TYPE_CHECKING:
    from pipeline.ledger import Ledger


def forget(
    users: Annotated[
        list[str] | None, typer.Option("--user", help="This user's text and record. May be repeated.")
    ] = None,
    subreddits: Subreddits = None,
    everything: Annotated[bool, typer.Option("--everything", help="Every subreddit and model.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Erase a user, a subreddit with its models, or everything. The daemon may be running."""
    from bot.config.root import load_config
    from bot.logs import configure_logging
    from pipeline import forgetting
    from pipeline.ledger import Ledger
    from pipeline.ledger.scrubbing import scrub

    if sum(map(bool, (users, subreddits, everything))) != 1:
        raise UpdraftError("Say what to forget, with just one of --user, --subreddit and --everything.")
    config = load_config(config_path, data_dir)
    configure_logging("error")
    try:
        with Ledger(config.data_dir, create=False) as ledger:
            if users:
                found = {f"u/{n}": forgetting.forget_user(ledger, n) for n in _user_names(users)}
            else:
                names = _chosen(
                    ledger, [community_name(name) for name in subreddits or []], set(config.followed)
                )
                if names and not yes:
                    listed = ", ".join(f"r/{name}" for name in names)
                    typer.confirm(f"Erase all items and models of {listed}, for good?", abort=True, err=True)
                found = {f"r/{n}": forgetting.forget_community(ledger, n, time.time()) for n in names}
        scrub(config.data_dir)
    except sqlite3.OperationalError as error:
        raise UpdraftError(f"Forgetting did not finish: {error}. Run this again.") from None
    _scrub_redis()
    if as_json:
        print_json(found)
        return
    for name, counts in found.items():
        typer.echo(
            f"Forgot {name}. " + ", ".join(f"{what}: {n:,}" for what, n in counts.items()).capitalize()
        )
    if not users and (followed := [name for name in config.followed if f"r/{name}" in found]):
        typer.echo(f"Still in the config, so new items will be read: {', '.join(followed)}.")


def _user_names(names: list[str]) -> list[str]:
    plain = [user_name(name) for name in names]
    if not all(plain):
        raise UpdraftError("A name is empty.")
    return plain


def _chosen(ledger: "Ledger", names: list[str], configured: set[str]) -> list[str]:
    from pipeline.ledger import communities, erasures

    held = communities.held(ledger)
    for name in names:  # One that was forgotten may be named again, to finish a scrub that failed.
        if name not in held | configured and erasures.latest(ledger, name) is None:
            raise UpdraftError(f"The ledger holds nothing of r/{name}. It has: {', '.join(sorted(held))}.")
    return names or sorted(held | configured)


def _scrub_redis() -> None:
    import asyncio

    from redis.exceptions import RedisError

    from bot.config.secrets import load_secrets
    from bot.logs import redacted
    from pipeline.queue import connect

    async def scrub(url: str) -> None:
        async with connect(url) as queue:
            await queue.scrub()

    if url := load_secrets().redis_url.get_secret_value():
        try:
            asyncio.run(scrub(url))
        except RedisError as error:
            raise UpdraftError(
                f"The ledger is purged, but Redis's files are not: {redacted(str(error))} Run this again."
            ) from None
