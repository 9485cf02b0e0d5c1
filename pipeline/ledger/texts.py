"""Recent items and their text, for drafts, reasons and the studies."""

from collections.abc import Sequence

from pipeline.items import Item, Kind, Record
from pipeline.ledger.connection import Ledger, as_list
from pipeline.ledger.items import ITEM_COLUMNS


def kept_records(ledger: Ledger, communities: Sequence[str], kind: Kind | None, limit: int) -> list[Record]:
    """Return the newest items whose text is still kept, oldest first. An unsettled item has no score.

    With no communities, all are read. With no kind, both are.
    """
    rows = ledger.rows(
        f"""SELECT {ITEM_COLUMNS}, iif(i.state = 'settled', i.score, NULL)
            FROM texts t CROSS JOIN items i ON i.id = t.item
            WHERE (:names = '[]' OR i.community IN (SELECT value FROM json_each(:names)))
              AND i.kind = ifnull(:kind, i.kind) AND i.state != 'deleted'
            ORDER BY t.created DESC, i.name DESC LIMIT :limit""",
        {"names": as_list(communities), "kind": kind, "limit": limit},
    )
    return [Record(Item(*fields), score) for *fields, score in reversed(rows)]


def post_times(ledger: Ledger, community: str, limit: int) -> list[float]:
    """Return the posting times of a community's newest posts, newest first."""
    query = "SELECT created FROM items WHERE community = ? AND kind = 'post' ORDER BY created DESC LIMIT ?"
    return [created for (created,) in ledger.rows(query, [community, limit])]


def forum_of(ledger: Ledger, community: str) -> str:
    """Return the forum of a community's items, or "" if the ledger has none."""
    query = "SELECT ifnull((SELECT forum FROM items WHERE community = ? LIMIT 1), '')"
    return str(ledger.value(query, [community]))


def settled_before(ledger: Ledger, item: Item, limit: int) -> list[Record]:
    """Return the newest settled items of an item's community and kind that are older and still have text."""
    rows = ledger.rows(
        f"""SELECT {ITEM_COLUMNS}, i.score FROM (
                SELECT * FROM items WHERE community = ? AND kind = ? AND created < ? AND state = 'settled'
                ORDER BY created DESC LIMIT ?
            ) i JOIN texts t ON t.item = i.id ORDER BY i.created DESC""",
        [item.community, item.kind, item.created, limit],
    )
    return [Record(Item(*fields), score) for *fields, score in rows]
