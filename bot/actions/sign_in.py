"""The one-time links with which moderators sign in to the dashboard."""

from collections.abc import Iterable

from bot.config.root import Config
from pipeline.clock import MINUTE
from pipeline.ledger import Ledger, moderators

LINK_LIFETIME_S = 15 * MINUTE
SIGN_IN_PATH = "/sign-in"


def issue_link(config: Config, ledger: Ledger, person: str, communities: Iterable[str], now: float) -> str:
    """Return a link that opens these communities once, or "" if the dashboard has no public address.

    The link is a secret. Send it to `person` alone, and never store or log it.
    """
    if not config.dashboard.public_url:
        return ""
    moderator = moderators.Moderator(person, list(communities))
    code = moderators.issue(ledger, "link", moderator, now + LINK_LIFETIME_S)
    return f"{config.dashboard.public_url}{SIGN_IN_PATH}?code={code}"
