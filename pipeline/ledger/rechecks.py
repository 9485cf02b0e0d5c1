"""When the kept text was last known to be on its forum. By ranges of ids, so ingestion pays nothing."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from pipeline.items import Kind
from pipeline.ledger.connection import Ledger

_TEXTS_AT_ONCE = 2000


class Range(NamedTuple):
    """The items of one forum whose ids lie from `first` to `last`."""

    forum: str
    first: int
    last: int


class KeptItem(NamedTuple):
    name: str
    community: str
    kind: Kind
    created: float


def add_ranges(ledger: Ledger, seen_before: float, sizes: Mapping[str, int]) -> bool:
    """Put the next texts into ranges, if any of them was seen before a time. Returns whether it did.

    `sizes` gives the most texts in a range, by forum. Backfilled items count as seen when they were read.
    """
    rows = ledger.rows(
        """SELECT i.forum, t.item, max(i.seen_at, ifnull(b.read_at, 0))
           FROM texts t CROSS JOIN items i ON i.id = t.item LEFT JOIN backfills b USING (community)
           WHERE t.item > (SELECT ifnull(max(last), 0) FROM rechecks) ORDER BY t.item LIMIT ?""",
        [_TEXTS_AT_ONCE],
    )
    if not any(seen_at < seen_before for _, _, seen_at in rows):
        return False
    by_forum = defaultdict(list)
    for forum, item, seen_at in rows:
        by_forum[forum].append((item, seen_at))
    ranges = []
    for forum, texts in by_forum.items():
        size = sizes.get(forum, _TEXTS_AT_ONCE)
        for start in range(0, len(texts), size):
            ids, times = zip(*texts[start : start + size], strict=True)
            ranges.append((forum, ids[0], ids[-1], min(times)))
    with ledger.transaction():
        ledger.run_many("INSERT INTO rechecks VALUES (?, ?, ?, ?)", ranges)
    return True


def forums(ledger: Ledger) -> set[str]:
    return {forum for (forum,) in ledger.rows("SELECT DISTINCT forum FROM rechecks")}


def newest(ledger: Ledger, checked_before: float, forum: str) -> Range | None:
    """Return the forum's newest range that was last checked before a time."""
    rows = ledger.rows(
        """SELECT forum, first, last FROM rechecks INDEXED BY rechecks_by_time
           WHERE checked_at < ? AND forum = ? ORDER BY last DESC LIMIT 1""",
        [checked_before, forum],
    )
    return Range(*rows[0]) if rows else None


def kept_items(ledger: Ledger, ids: Range) -> list[KeptItem]:
    """Return the items in the range whose text is still kept."""
    query = """SELECT i.name, i.community, i.kind, i.created FROM texts t CROSS JOIN items i ON i.id = t.item
               WHERE i.forum = ? AND t.item BETWEEN ? AND ?"""
    return [KeptItem(*row) for row in ledger.rows(query, ids)]


def confirm(ledger: Ledger, ids: Range, at: float) -> None:
    ledger.run("UPDATE rechecks SET checked_at = ? WHERE forum = ? AND last = ?", [at, ids.forum, ids.last])


def drop(ledger: Ledger, ids: Range) -> None:
    ledger.run("DELETE FROM rechecks WHERE forum = ? AND last = ?", [ids.forum, ids.last])


def trim(ledger: Ledger) -> None:
    """Cut the ranges at the highest id. After an erasure, the ids above it will be used again."""
    top = ledger.value("SELECT ifnull(max(id), 0) FROM items")
    ledger.run("DELETE FROM rechecks WHERE first > ?", [top])
    ledger.run("UPDATE rechecks SET last = ?1 WHERE last > ?1", [top])
