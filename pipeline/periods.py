"""The period that Track record, `updraft report` and the digest all describe, so that they agree."""

from datetime import UTC, datetime

from msgspec import Struct

from pipeline.clock import DAY
from pipeline.ledger import Ledger, activity

DEFAULT_DAYS = 7
MAX_DAYS = 3650


class Period(Struct, frozen=True):
    """An item, with its forecasts and alerts, belongs to the period if `since < item.created <= until`."""

    since: float
    until: float

    def __str__(self) -> str:
        """Return its UTC dates, such as "24 Dec to 31 Dec 2023"."""
        first, last = (datetime.fromtimestamp(end, UTC) for end in (self.since, self.until))
        year = "" if first.year == last.year else f" {first.year}"
        return f"{first.day} {first:%b}{year} to {last.day} {last:%b %Y}"


def last_days(ledger: Ledger, community: str, days: float = DEFAULT_DAYS) -> Period:
    """Return the days that end with the newest settled item, so that no day falls between two digests."""
    until = activity.last_settled_time(ledger, community)
    return Period(until - days * DAY, until)
