"""When the kept text was last known to be on the forum. By ranges of ids, so ingestion pays nothing."""

from pipeline.ledger.connection import Ledger


def enrol(ledger: Ledger, seen_before: float, size: int) -> bool:
    """Make a range of the next texts, if the first of them was seen before a time."""
    rows = ledger.rows(
        """SELECT t.item, i.seen_at FROM texts t CROSS JOIN items i ON i.id = t.item
           WHERE t.item > (SELECT ifnull(max(last), 0) FROM rechecks) ORDER BY t.item LIMIT ?""",
        [size],
    )
    if not rows or (seen_at := min(at for _, at in rows)) >= seen_before:
        return False
    ledger.run("INSERT INTO rechecks VALUES (?, ?, ?)", [rows[-1][0], rows[0][0], seen_at])
    return True


def newest(ledger: Ledger, checked_before: float) -> tuple[int, list[str]] | None:
    """The id of the newest range last checked before a time, and the items in it whose text is kept."""
    found = ledger.rows(
        "SELECT first, last FROM rechecks WHERE checked_at < ? ORDER BY last DESC LIMIT 1", [checked_before]
    )
    if not found:
        return None
    query = "SELECT i.name FROM texts t CROSS JOIN items i ON i.id = t.item WHERE t.item BETWEEN ? AND ?"
    return found[0][1], [name for (name,) in ledger.rows(query, found[0])]


def confirm(ledger: Ledger, last: int, at: float) -> None:
    ledger.run("UPDATE rechecks SET checked_at = ? WHERE last = ?", [at, last])


def drop(ledger: Ledger, last: int) -> None:
    ledger.run("DELETE FROM rechecks WHERE last = ?", [last])


def trim(ledger: Ledger) -> None:
    """After an erasure, since the ids above the last that is left will be used again."""
    top = ledger.value("SELECT ifnull(max(id), 0) FROM items")
    ledger.run("DELETE FROM rechecks WHERE first > ?", [top])
    ledger.run("UPDATE rechecks SET last = ?1 WHERE last > ?1", [top])
