"""Reading items back from the ledger."""

from collections.abc import Iterable, Iterator

from pipeline.items import Item, Record
from pipeline.ledger.connection import Ledger, as_list

# In the order of Item's fields. Text that has been purged reads as empty.
ITEM_COLUMNS = """
    i.name, i.community, i.created, ifnull(t.author, ''), ifnull(t.title, ''), ifnull(t.body, ''),
    ifnull(t.url, ''), ifnull(t.domain, ''), ifnull(t.flair, ''), i.post, i.parent
"""


def known(ledger: Ledger, names: Iterable[str]) -> set[str]:
    """Those of the names that have been recorded."""
    query = "SELECT name FROM items WHERE name IN (SELECT value FROM json_each(?))"
    return {name for (name,) in ledger.rows(query, [as_list(names)])}


def find(ledger: Ledger, names: Iterable[str]) -> dict[str, Item]:
    rows = ledger.rows(
        f"""SELECT {ITEM_COLUMNS} FROM items i LEFT JOIN texts t ON t.item = i.id
            WHERE i.name IN (SELECT value FROM json_each(?))""",
        [as_list(names)],
    )
    return {row[0]: Item(*row) for row in rows}


def unsettled(ledger: Ledger) -> Iterator[tuple[str, float, float]]:
    """The name, posting time and latest reading's age (0 if none) of every item yet to settle."""
    return ledger.db.execute(
        """SELECT i.name, i.created, (SELECT ifnull(max(age_s), 0) FROM readings WHERE item = i.id)
           FROM pending p CROSS JOIN items i ON i.id = p.item"""
    )


def settled_records(ledger: Ledger, community: str | None = None) -> Iterator[Record]:
    """The settled items whose text is still kept, oldest first."""
    rows = ledger.db.execute(
        f"""SELECT {ITEM_COLUMNS}, i.score, i.comments FROM texts t CROSS JOIN items i ON i.id = t.item
            WHERE i.state = 'settled' AND i.community = ifnull(?, i.community) ORDER BY i.created""",
        [community],
    )
    return (Record(Item(*item), score, comments) for *item, score, comments in rows)


def communities(ledger: Ledger) -> list[str]:
    # Hops along the index, where SELECT DISTINCT would read all of it.
    rows = ledger.rows(
        """WITH RECURSIVE hop(name) AS (
               SELECT min(community) FROM items UNION ALL
               SELECT (SELECT min(community) FROM items WHERE community > hop.name) FROM hop WHERE name NOTNULL
           ) SELECT name FROM hop WHERE name NOTNULL"""
    )
    return [name for (name,) in rows]
