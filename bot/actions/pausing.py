"""What a pause covers, and how it is described to moderators."""

from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from pipeline.ledger import Ledger
from pipeline.ledger.actions import DIGEST, FRONT_PAGE, PUBLIC
from pipeline.ledger.pauses import EVERYTHING, Pause, in_force
from pipeline.signals.definitions import BUSY, SIGNALS

ALERTS = "alerts"

# What can be paused by itself, and its name in a sentence.
SCOPES = {
    "flair": "flair",
    "reply": "replies",
    "modmail": "modmail",
    "report": "reports",
    "apprise": "chat messages",
    "wiki": "the wiki page",
    DIGEST: "the digest",
    ALERTS: "alerts",
    **{name: f"{name} alerts" for name in SIGNALS},
}


def is_paused(pauses: Iterable[Pause], channel: str, purpose: str) -> bool:
    """Return whether any of the pauses covers an action of this channel and purpose."""
    scopes = {EVERYTHING, channel, purpose}
    if purpose not in (PUBLIC, DIGEST):
        scopes.add(ALERTS)
    if purpose == FRONT_PAGE:  # It is part of the busy signal's settings.
        scopes.add(BUSY.name)
    return any(pause.scope in scopes for pause in pauses)


def in_words(ledger: Ledger, community: str, now: float, time_zone: str) -> list[str]:
    """Return a phrase for each of a community's pauses that is in force."""
    return [_describe(pause, time_zone) for pause in in_force(ledger, community, now)]


def _describe(pause: Pause, time_zone: str) -> str:
    """Return a phrase such as "flair, until Mon 4 Jan 14:30 UTC"."""
    what = SCOPES.get(pause.scope, "everything")
    if pause.precaution:
        return (
            f"{what}, until a moderator sends resume (the bot's records were replaced, and may lack a pause)"
        )
    if pause.until is None:
        return f"{what}, until a moderator sends resume"
    end = datetime.fromtimestamp(pause.until, ZoneInfo(time_zone))
    return f"{what}, until {end:%a} {end.day} {end:%b %H:%M %Z}"
