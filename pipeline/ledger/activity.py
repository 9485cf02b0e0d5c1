"""When a community's items were posted: its newest and oldest, and counts over time."""

import json
from collections.abc import Sequence

from pipeline.items import Kind
from pipeline.ledger.archive import archived_until
from pipeline.ledger.connection import Ledger


def last_settled_time(ledger: Ledger, community: str) -> float:
    """Return when the newest item with a final score was posted, or 0 if there is none."""
    query = """SELECT created FROM items WHERE community = ? AND kind = ? AND score NOTNULL
               ORDER BY created DESC LIMIT 1"""
    return float(max(ledger.value(query, [community, kind]) or 0 for kind in ("post", "comment")))


def first_item_time(ledger: Ledger, community: str, kind: Kind) -> float | None:
    """Return when the oldest item since the archived ones was posted, or None if there is none.

    Items that the bot acted on stay out of the archive, but are too few for `counts` to be right back then.
    """
    first: float | None = ledger.value(
        "SELECT min(created) FROM items WHERE community = ? AND kind = ? AND created >= ?",
        [community, kind, archived_until(ledger, community, kind)],
    )
    return first


def counts(ledger: Ledger, community: str, kind: Kind, starts: Sequence[float], span_s: float) -> list[int]:
    """Return how many items were posted in the `span_s` seconds from each start."""
    rows = ledger.rows(
        """SELECT (SELECT count(*) FROM items
                   WHERE community = ?1 AND kind = ?2 AND created >= value AND created < value + ?3)
           FROM json_each(?4) ORDER BY key""",
        [community, kind, span_s, json.dumps(list(starts))],
    )
    return [count for (count,) in rows]


def missed_spans(ledger: Ledger, community: str, kind: Kind, since: float) -> list[tuple[float, float]]:
    """Return the start and end of each gap in a listing that ended after `since`."""
    query = "SELECT since, until FROM gaps WHERE community = ? AND kind = ? AND until > ?"
    return ledger.rows(query, [community, kind, since])
