"""The queries behind the moderators' digest. Each covers the items posted after `since`, up to `until`."""

from typing import Literal, NamedTuple

from pipeline.clock import DAY
from pipeline.items import Kind
from pipeline.ledger import archive
from pipeline.ledger.connection import Ledger

Notable = Literal["busiest", "hits", "false alarms", "surprises"]

# The condition on a post `i` and its forecast at posting `f`, and the order. Calling a sensitive post a
# hit or a miss would be callous, so those are left out.
_NOTABLE: dict[Notable, tuple[str, str]] = {
    "busiest": ("i.comments > 0", "i.comments DESC"),
    "hits": ("f.sensitive IS NOT 1 AND i.popular AND f.p_popular >= 0.5", "f.p_popular DESC"),
    "false alarms": ("f.sensitive IS NOT 1 AND NOT i.popular AND f.p_popular >= 0.5", "f.p_popular DESC"),
    "surprises": ("f.sensitive IS NOT 1 AND i.breakout AND f.p_popular < 0.5", "f.p_popular"),
}


class NotablePost(NamedTuple):
    name: str
    p_popular: float | None  # At posting.
    score: int
    comments: int | None


def any_settled(ledger: Ledger, community: str, since: float, until: float) -> bool:
    """Return whether any item posted on the UTC days from `since` up to `until` has settled."""
    query = "SELECT 1 FROM tallies WHERE community = ? AND settled AND day >= ? AND day < ?"
    return bool(ledger.value(query, [community, since // DAY, until // DAY]))


def item_counts(ledger: Ledger, community: str, since: float, until: float) -> tuple[int, int]:
    """Return the number of posts and of comments."""
    return _count(ledger, community, "post", since, until), _count(ledger, community, "comment", since, until)


def _count(ledger: Ledger, community: str, kind: Kind, since: float, until: float) -> int:
    query = "SELECT count(*) FROM items WHERE community = ? AND kind = ? AND created > ? AND created <= ?"
    total: int = ledger.value(query, [community, kind, since, until])
    for table in archive.tables(ledger, community, kind, since, until):
        created_of = dict(zip(table["name"], table["created"], strict=True))  # A post has several rows.
        total += sum(since < created <= until for created in created_of.values())
    return total


def notable_posts(
    ledger: Ledger, community: str, which: Notable, since: float, until: float, limit: int
) -> list[NotablePost]:
    """Return the most striking such posts, among the settled ones that have not been archived."""
    condition, order = _NOTABLE[which]
    rows = ledger.rows(
        f"""SELECT i.name, f.p_popular, i.score, i.comments
            FROM items i LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0
            WHERE i.community = ? AND i.kind = 'post' AND i.created > ? AND i.created <= ?
                  AND i.score NOTNULL AND {condition}
            ORDER BY {order} LIMIT ?""",
        [community, since, until, limit],
    )
    return list(map(NotablePost._make, rows))
