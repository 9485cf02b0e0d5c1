"""Storing and loading items and their readings."""

from collections.abc import Iterable, Sequence

from pipeline.items import Item, Kind, Reading
from pipeline.ledger.connection import Ledger, as_list

# In the order of Item's fields. Text that has been purged reads as empty.
ITEM_COLUMNS = """
    i.name, i.forum, i.community, i.kind, i.created, ifnull(t.author, ''), ifnull(t.title, ''),
    ifnull(t.body, ''), ifnull(t.url, ''), ifnull(t.domain, ''), ifnull(t.flair, ''), i.post, i.parent,
    ifnull(t.mark, '')
"""


def known(ledger: Ledger, names: Iterable[str]) -> set[str]:
    """Return those of the names that have been recorded."""
    query = "SELECT name FROM json_each(?) CROSS JOIN items ON name = value"
    return {name for (name,) in ledger.rows(query, [as_list(names)])}


def find(ledger: Ledger, names: Iterable[str]) -> dict[str, Item]:
    """Return the recorded items among the names, by name."""
    rows = ledger.rows(
        f"""SELECT {ITEM_COLUMNS} FROM items i LEFT JOIN texts t ON t.item = i.id
            WHERE i.name IN (SELECT value FROM json_each(?))""",
        [as_list(names)],
    )
    return {row[0]: Item(*row) for row in rows}


def communities(ledger: Ledger) -> list[str]:
    """Return the communities that have items, in alphabetical order."""
    # A skip scan of the index. SELECT DISTINCT would read all of it.
    rows = ledger.rows(
        """WITH RECURSIVE hop(name) AS (
               SELECT min(community) FROM items UNION ALL
               SELECT (SELECT min(community) FROM items WHERE community > hop.name)
               FROM hop WHERE name NOTNULL
           ) SELECT name FROM hop WHERE name NOTNULL"""
    )
    return [name for (name,) in rows]


def latest(ledger: Ledger, community: str, kind: Kind, most: int) -> list[Item]:
    """Return those of the `most` newest items whose text is still kept."""
    rows = ledger.rows(
        f"""SELECT {ITEM_COLUMNS} FROM (
                SELECT * FROM items WHERE community = ? AND kind = ? ORDER BY created DESC LIMIT ?
            ) i JOIN texts t ON t.item = i.id""",
        [community, kind, most],
    )
    return [Item(*row) for row in rows]


def latest_votes(ledger: Ledger, community: str, posts: int) -> list[tuple[Reading, float]]:
    """Return the newest posts' readings that have a score, in the order taken, each with its post's time."""
    rows = ledger.rows(
        """SELECT i.name, r.age_s, r.score, i.created FROM (
               SELECT * FROM items WHERE community = ? AND kind = 'post' ORDER BY created DESC LIMIT ?
           ) i JOIN readings r ON r.item = i.id WHERE r.score NOTNULL ORDER BY i.created + r.age_s""",
        [community, posts],
    )
    return [(Reading(*reading), created) for *reading, created in rows]


def record(
    ledger: Ledger,
    items: Sequence[Item],
    block: int,
    *,
    seen_at: Sequence[float],
    terms: Sequence[bytes],
    keys: Sequence[bytes],
) -> range:
    """Store new items of one kind as pending, and return their ids. `block` holds their features."""
    first = ledger.value("SELECT ifnull(max(id), 0) + 1 FROM items")
    ids, kind = range(first, first + len(items)), items[0].kind
    ledger.insert(
        "INSERT INTO items (id, name, forum, community, kind, created, seen_at, post, parent, block, place)",
        (
            (key, i.name, i.forum, i.community, kind, i.created, at, i.post, i.parent, block, key - first)
            for key, i, at in zip(ids, items, seen_at, strict=True)
        ),
    )
    ledger.insert(
        "INSERT INTO texts (item, created, author, title, body, url, domain, flair, mark)",
        (
            (key, i.created, i.author, i.title, i.body, i.url, i.domain, i.flair, i.mark)
            for key, i in zip(ids, items, strict=True)
        ),
    )
    newest = max(item.created for item in items)
    ledger.run("INSERT INTO feature_blocks VALUES (?, ?, ?, ?)", [items[0].community, kind, newest, block])
    # sqlite3 binds a bytearray directly, but looks for an adapter for bytes.
    ledger.insert("INSERT INTO pending", zip(ids, map(bytearray, terms), map(bytearray, keys), strict=True))
    return ids


def ages_read(ledger: Ledger, ids: Iterable[int]) -> set[tuple[int, float]]:
    """Return the item id and age in seconds of each reading recorded for these items."""
    query = "SELECT item, age_s FROM readings WHERE item IN (SELECT value FROM json_each(?))"
    return set(ledger.rows(query, [as_list(ids)]))


def record_readings(ledger: Ledger, ids: Sequence[int], readings: Sequence[Reading], block: int) -> None:
    ledger.insert(
        "INSERT INTO readings",
        (
            (item, reading.age_s, reading.score, reading.comments, reading.ratio, block, place)
            for place, (item, reading) in enumerate(zip(ids, readings, strict=True))
        ),
    )
    ledger.run(
        """INSERT INTO feature_blocks SELECT community, 'reading', max(created), ?
           FROM json_each(?) j CROSS JOIN items i ON i.id = j.value""",
        [block, as_list(ids)],
    )
