"""Checks that ask Reddit: the account, its scopes, and its permissions in each subreddit."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from bot.config.community import CommunitySettings
from bot.config.root import Config
from bot.findings import TEST_TEXT, TEST_TITLE, Finding
from bot.forums.base import ForumError, Priority, RefusedError, SignedOutError
from bot.forums.reddit.client import Reddit

_TRY_LATER = "Check this machine's connection to Reddit, and try again in a few minutes."


class Need(NamedTuple):
    """What Reddit must grant for one use of the API."""

    scopes: tuple[str, ...] = ()
    permission: str = ""  # A moderator's.


_NEEDS = {
    "reading": Need(("identity", "read")),
    "flair": Need(("modflair",), "flair"),
    "reply": Need(("submit", "edit", "history", "modposts"), "posts"),
    "flair templates": Need(("flair",)),
    "modmail": Need(("modmail",), "mail"),
    "report": Need(("report",)),
    "wiki": Need(("wikiread", "wikiedit", "modwiki"), "wiki"),
    "commands": Need(("privatemessages",)),
}


def needs(subreddit: CommunitySettings) -> dict[str, Need]:
    """Return what Reddit must grant for each thing that a subreddit's settings switch on."""
    uses = {"reading", *subreddit.digest.send_to}
    uses.update(name for name, channel in subreddit.channels.items() if channel.enabled)
    uses.update(channel for alert in subreddit.alerts.values() for channel in alert.send_to)
    if _template_ids(subreddit):
        uses.add("flair templates")
    if subreddit.commands:
        uses.add("commands")
    return {use: need for use, need in _NEEDS.items() if use in uses}


def _template_ids(subreddit: CommunitySettings) -> list[str]:
    tiers = subreddit.flair.ladder if subreddit.flair.enabled else []
    return list(dict.fromkeys(tier.template_id for tier in tiers if tier.template_id))


async def check_reddit(reddit: Reddit, config: Config, *, send_test: bool) -> AsyncIterator[Finding]:
    """Nothing is written, except a test message if asked for."""
    signed_in = await _sign_in(reddit)
    yield signed_in
    if signed_in.status != "ok":
        return
    yield _scopes(config, reddit.scopes)
    for name, subreddit in config.subreddits.items():
        try:
            async for finding in _community(reddit, name, subreddit, send_test=send_test):
                yield finding
        except RefusedError as error:
            fix = "Check its spelling and the scopes. If it is private, have the bot's account approved."
            yield Finding("failed", f"r/{name}", f"Reddit refuses: {error}", fix)
        except ForumError as error:  # Further requests could each wait for minutes.
            yield Finding("failed", f"r/{name}", f"{error}; the checks on Reddit stop here", _TRY_LATER)
            return


async def _sign_in(reddit: Reddit) -> Finding:
    try:
        return Finding("ok", "credentials", f"signed in as u/{await reddit.sign_in()}")
    except SignedOutError as error:
        fix = (
            "Check UPDRAFT_CLIENT_ID and UPDRAFT_CLIENT_SECRET against the app, then the user name and "
            "password or the refresh token. An account with two-factor sign-in needs a refresh token."
        )
        return Finding("failed", "credentials", str(error), fix)
    except RefusedError as error:
        fix = "The token needs the scope identity, and the account must not be suspended."
        return Finding("failed", "credentials", f"Reddit will not name the account: {error}", fix)
    except ForumError as error:
        return Finding("failed", "credentials", str(error), _TRY_LATER)


def _scopes(config: Config, granted: set[str]) -> Finding:
    wanted = {
        scope: use
        for subreddit in config.subreddits.values()
        for use, need in needs(subreddit).items()
        for scope in need.scopes
    }
    if "*" in granted or wanted.keys() <= granted:
        return Finding("ok", "scopes", "the token has all that the config needs")
    lacking = ", ".join(f"{scope} (for {use})" for scope, use in wanted.items() if scope not in granted)
    fix = f"Get a new refresh token with the scopes: {' '.join(sorted(wanted))}"
    return Finding("failed", "scopes", f"the token lacks {lacking}", fix)


async def _community(
    reddit: Reddit, name: str, subreddit: CommunitySettings, *, send_test: bool
) -> AsyncIterator[Finding]:
    await reddit.newest(name, "post", limit=1, after=None, priority=Priority.POLL)
    yield Finding("ok", f"r/{name}", "its posts can be read")
    uses = needs(subreddit)
    if permissions := {use: need.permission for use, need in uses.items() if need.permission}:
        account = await reddit.sign_in()
        held = (await reddit.permissions(name)).get(account.lower())
        for use, permission in permissions.items():
            yield _permission(f"r/{name} {use}", account, permission, held)
    if wanted := _template_ids(subreddit):
        yield await _templates(reddit, name, wanted)
    if send_test and "modmail" in uses:
        try:
            await reddit.modmail.send_modmail(name, TEST_TITLE, TEST_TEXT)
        except RefusedError as error:
            fix = "It needs the scope modmail and the permission mail."
            yield Finding("failed", f"r/{name} modmail", f"the test message was refused: {error}", fix)
        else:
            yield Finding("ok", f"r/{name} modmail", "a test message was sent")


def _permission(check: str, account: str, wanted: str, held: set[str] | None) -> Finding:
    if held is None:
        fix = f"Invite u/{account} as a moderator with the permission {wanted}, and accept as that account."
        return Finding("failed", check, f"u/{account} is not a moderator", fix)
    if held & {"all", wanted}:
        return Finding("ok", check, f"the bot has the permission {wanted}")
    fix = f"Have a moderator give it to u/{account}, or switch this off in the config."
    return Finding("failed", check, f"the bot lacks the permission {wanted}", fix)


async def _templates(reddit: Reddit, name: str, wanted: list[str]) -> Finding:
    check = f"r/{name} flair templates"
    try:
        offered = await reddit.flairer.flair_templates(name)
    except RefusedError as error:
        fix = "Turn on post flair in the subreddit. The bot needs the scope and the permission flair."
        return Finding("failed", check, f"they cannot be listed: {error}", fix)
    if missing := [key for key in wanted if key not in offered]:
        choices = "; ".join(f"{key} ({text})" for key, text in offered.items())
        fix = f"Set template_id to one of: {choices}" if offered else "Create one, or remove template_id."
        return Finding("failed", check, f"there is no template {', '.join(missing)}", fix)
    return Finding("ok", check, "each template_id exists")
