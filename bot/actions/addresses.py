"""Which Apprise URLs hear which subreddit's alerts."""

import re
from collections.abc import Mapping

import structlog

from bot import webhooks
from bot.config.community import CommunitySettings
from bot.forums import naming
from pipeline.errors import UpdraftError

log = structlog.get_logger()

VARIABLE = "UPDRAFT_ALERT_URLS"


def addresses(given: str, subreddits: Mapping[str, CommunitySettings]) -> dict[str, list[str]]:
    """Takes URLs parted by spaces. One written as `name=URL` is for that subreddit alone."""
    entries = [re.fullmatch(r"(?:(?:/?r/)?([\w.-]+)=)?(.*)", entry) for entry in given.split()]
    pairs = [((entry[1] or "").lower(), entry[2]) for entry in entries if entry]
    webhooks.check([url for _, url in pairs], VARIABLE)
    for place, (name, _) in enumerate(pairs, 1):
        if name and name not in subreddits:
            raise UpdraftError(f"Address {place} in {VARIABLE} is for a subreddit that is not in the config.")
    found = {}
    for name, subreddit in subreddits.items():
        if any("apprise" in alert.send_to for alert in subreddit.alerts.values()):
            found[name] = list(dict.fromkeys(url for owner, url in pairs if owner in ("", name)))
            if not found[name]:
                label = naming.community_label(name)
                raise UpdraftError(f"{label} sends alerts to apprise, but {VARIABLE} has no address for it.")
    if unused := [
        place for place, (_, url) in enumerate(pairs, 1) if all(url not in own for own in found.values())
    ]:
        log.warning("addresses.unused", places=unused, why='no signal has "apprise" in its send_to')
    return found
