"""Which Apprise URLs get which community's alerts."""

import re
from collections.abc import Mapping

from bot import webhooks
from bot.config.community import CommunitySettings
from bot.forums import naming
from pipeline.errors import UpdraftError
from pipeline.names import InvalidNameError, match_community

VARIABLE = "UPDRAFT_ALERT_URLS"
_COMMUNITY_PREFIX = re.compile(r"((?:(?!://)[^=])+)=")


def addresses(given: str, followed: Mapping[str, CommunitySettings]) -> dict[str, list[str]]:
    """Return each community's URLs, from a list separated by spaces. `name=URL` is for one community.

    Raises UpdraftError, which quotes no URL, if one is unusable or a community that needs one has none.
    """
    entries = [_entry(text, place, followed) for place, text in enumerate(given.split(), 1)]
    webhooks.check([url for _, url in entries], VARIABLE)
    found = {}
    for community, settings in followed.items():
        # Even where no signal uses them yet, since moderators can turn one on without a restart.
        urls = list(dict.fromkeys(url for owner, url in entries if owner in ("", community)))
        if urls:
            found[community] = urls
        elif any("apprise" in alerts.send_to for alerts in settings.alerts.values()):
            label = naming.community_label(community)
            raise UpdraftError(f"{label} sends alerts to apprise, but {VARIABLE} has no address for it.")
    return found


def _entry(text: str, place: int, followed: Mapping[str, CommunitySettings]) -> tuple[str, str]:
    """Return an entry's community, or "" if it is for all, and its URL."""
    prefix = _COMMUNITY_PREFIX.match(text)
    if not prefix:
        return "", text
    try:
        community = match_community(prefix[1], followed)
    except InvalidNameError:
        community = None
    if community is None or community not in followed:
        raise UpdraftError(f"Address {place} in {VARIABLE} is for a community that is not in the config.")
    return community, text[prefix.end() :]
