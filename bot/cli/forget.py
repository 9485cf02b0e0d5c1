"""`updraft forget`."""

import re
import sqlite3
import time
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import AsJson, ConfigPath, DataDir, print_json
from pipeline.errors import UpdraftError
from pipeline.names import match_community

if TYPE_CHECKING:
    from pipeline.ledger import Ledger

Erased = dict[str, dict[str, int]]  # For each user or community, how many things of each sort.
_COUNTED = {
    "texts": "their posts and comments",
    "quotes": "other items that may name or quote them",
    "records": "records",
    "exclusions": "lists of excluded authors, where a code now stands for the name",
    "items": "items",
    "models": "models",
    "borrowing_models": "other communities' models that had learned from it",
}


def forget(
    users: Annotated[
        list[str] | None,
        typer.Option(
            "--user",
            metavar="NAME",
            help="This user's text and record: a name or profile link. May be repeated.",
        ),
    ] = None,
    communities: Annotated[
        list[str] | None,
        typer.Option(
            "--community",
            "--subreddit",
            metavar="NAME",
            help="This community, with its models. May be repeated.",
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--everything", help="Every community and model.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config_path: ConfigPath = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Erase a user, a community with its models, or everything. The daemon may be running."""
    from bot.actions.excluded_authors import is_named
    from bot.config.root import load_config
    from bot.forums.naming import community_label, person_name
    from bot.logs import configure_logging
    from pipeline import scratch
    from pipeline.ledger import Ledger, purging
    from pipeline.ledger.scrubbing import scrub

    if sum(map(bool, (users, communities, everything))) != 1:
        raise UpdraftError("Say what to forget, with just one of --user, --community and --everything.")
    config = load_config(config_path, data_dir)
    configure_logging("error")
    scratch.remove_abandoned(config.data_dir)
    try:
        with Ledger(config.data_dir, create=False) as ledger:
            if users:
                erased = _forget_users(ledger, users)
            else:
                names = _chosen_communities(ledger, communities or [], set(config.followed))
                erased = _forget_communities(ledger, names, ask=not yes)
            if everything:
                purging.delete_sign_ins(ledger)
        scrub(config.data_dir)
    except sqlite3.OperationalError as error:
        raise UpdraftError(f"Forgetting did not finish: {error}. Run this again.") from None
    _scrub_redis()
    if as_json:
        print_json(erased)
        return
    summaries = [_summary(label, counts) for label, counts in erased.items()]
    typer.echo("\n".join(summaries) or "The ledger held no community. Any moderators' sign-ins were erased.")
    followed = [name for name in config.followed if community_label(name) in erased]
    if followed:
        typer.echo(f"Still in the config, so new items will be read: {', '.join(followed)}.")
    for community, settings in config.followed.items():
        if any(is_named(person_name(user), settings.exclude.authors) for user in users or []):
            typer.echo(f"The config still has the name, among the excluded authors of {community}.")


def _forget_users(ledger: "Ledger", written: list[str]) -> Erased:
    from bot.actions import excluded_authors
    from bot.forums.naming import mention, person_name
    from pipeline.forgetting import forget_user

    names = {text: person_name(text) for text in written}
    for text, name in names.items():
        if not name:
            raise UpdraftError("A name is empty.")
        if re.search(r"[/?\s]", name):
            raise UpdraftError(
                f"{text!r} is neither a user's name nor a link to a profile. Nothing was erased."
            )
    return {
        mention(name): forget_user(ledger, name) | {"exclusions": excluded_authors.forget(ledger, name)}
        for name in dict.fromkeys(names.values())
    }


def _chosen_communities(ledger: "Ledger", written: list[str], configured: set[str]) -> list[str]:
    """Return the full names of the communities, or of all if none is given."""
    from bot.forums.naming import community_label
    from pipeline.ledger import communities, erasures

    held = communities.held(ledger)
    known = held | configured
    names = sorted({match_community(name, known) for name in written})
    for name in names:
        # One that was forgotten may be named again, to finish a scrub that failed.
        if name not in known and erasures.latest(ledger, name) is None:
            listed = ", ".join(sorted(held)) or "no community"
            raise UpdraftError(f"The ledger holds nothing of {community_label(name)}. It has: {listed}.")
    return names or sorted(known)


def _forget_communities(ledger: "Ledger", names: list[str], *, ask: bool) -> Erased:
    from bot.forums.naming import community_label
    from pipeline.forgetting import forget_community

    if names and ask:
        listed = ", ".join(map(community_label, names))
        typer.confirm(f"Erase all items and models of {listed}, for good?", abort=True, err=True)
    return {community_label(name): forget_community(ledger, name, time.time()) for name in names}


def _summary(label: str, counts: dict[str, int]) -> str:
    if any(counts.values()):
        listed = ", ".join(f"{_COUNTED[what]}: {count:,}" for what, count in counts.items() if count)
        return f"Forgot {label}. {listed.capitalize()}."
    hint = " On PieFed or Lemmy, give name@server or a link to the profile." if label.startswith("u/") else ""
    return f"Nothing matched {label}, so nothing was erased.{hint}"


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
