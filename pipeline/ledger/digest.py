"""The queries behind the moderators' digest."""

from typing import Literal

from pipeline.clock import DAY, HOUR
from pipeline.ledger.connection import Ledger

Notable = Literal["hits", "false alarms", "surprises"]

# The condition on a post and its forecast at posting, and the order of the chances.
_NOTABLE: dict[Notable, tuple[str, str]] = {
    "hits": ("i.popular AND f.p_popular >= 0.5", "DESC"),
    "false alarms": ("NOT i.popular AND f.p_popular >= 0.5", "DESC"),
    "surprises": ("i.breakout AND f.p_popular < 0.5", "ASC"),
}


def last_settled(ledger: Ledger, community: str) -> float:
    """Return the posting time of the newest item that has a final score, or 0."""
    query = "SELECT created FROM items WHERE community = ? AND kind = ? AND score NOTNULL ORDER BY 1 DESC"
    return max(ledger.value(query, [community, kind]) or 0 for kind in ("post", "comment"))


def any_settled(ledger: Ledger, community: str, since: float, until: float) -> bool:
    """Return whether any item posted on the UTC days from `since` up to `until` has settled."""
    query = "SELECT 1 FROM tallies WHERE community = ? AND settled AND day >= ? AND day < ?"
    return bool(ledger.value(query, [community, since // DAY, until // DAY]))


def notable_posts(
    ledger: Ledger, community: str, which: Notable, since: float, limit: int
) -> list[tuple[str, str, str, float, int]]:
    """Return the name, forum, title, chance at posting and score of the most striking such posts."""
    condition, order = _NOTABLE[which]
    return ledger.rows(
        f"""SELECT i.name, i.forum, t.title, f.p_popular, i.score
            FROM items i CROSS JOIN forecasts f ON f.item = i.id AND f.age_s = 0
                 CROSS JOIN texts t ON t.item = i.id
            WHERE i.community = ? AND i.kind = 'post' AND i.created > ? AND {condition}
            ORDER BY f.p_popular {order} LIMIT ?""",
        [community, since, limit],
    )


def popularity_by_slot(
    ledger: Ledger, community: str, since: float, slot_hours: int
) -> list[tuple[int, int, float]]:
    """Return each slot of the UTC day with its number of posts and the share popular, best first."""
    return ledger.rows(
        """SELECT CAST(created AS INTEGER) % ?1 / ?2, count(*), avg(popular) FROM items
           WHERE community = ?3 AND kind = 'post' AND created > ?4 AND popular NOTNULL
           GROUP BY 1 ORDER BY 3 DESC""",
        [DAY, slot_hours * HOUR, community, since],
    )
