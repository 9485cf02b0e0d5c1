"""What Reddit must grant for each thing that a config switches on."""

from typing import NamedTuple

from bot.config import Subreddit


class Need(NamedTuple):
    scopes: tuple[str, ...] = ()
    permission: str = ""


_NEEDS = {
    "reading": Need(("identity", "read")),
    "flair": Need(("modflair",), "flair"),
    "flair templates": Need(("flair",)),
    "reply": Need(("submit", "edit", "history", "modposts"), "posts"),
    "modmail": Need(("modmail",), "mail"),
    "report": Need(("report",)),
    "wiki": Need(("wikiread", "wikiedit", "modwiki"), "wiki"),
    "apprise": Need(),
    "commands": Need(("privatemessages",)),
}


def needs(subreddit: Subreddit) -> dict[str, Need]:
    used = [
        "reading",
        *(name for name, channel in subreddit.channels.items() if channel.enabled),
        *(["flair templates"] if templates(subreddit) else []),
        *(name for alert in subreddit.alerts.values() for name in alert.send_to),
        *subreddit.digest.send_to,
        *(["commands"] if subreddit.commands else []),
    ]
    return {name: _NEEDS[name] for name in used}


def templates(subreddit: Subreddit) -> list[str]:
    tiers = subreddit.flair.ladder if subreddit.flair.enabled else []
    return list(dict.fromkeys(tier.template_id for tier in tiers if tier.template_id))
