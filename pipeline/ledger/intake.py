"""How far each listing has been followed, and what was missed or set aside on the way."""

from collections.abc import Iterable

from pipeline.clock import MINUTE
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list

_ASIDE_S = 10 * MINUTE  # The fault may have been ours and not the item's.


def cursor(ledger: Ledger, community: str, kind: Kind, now: float) -> float | None:
    """When the newest recorded item was posted. Being derived, it cannot run ahead of the record."""
    query = "SELECT max(created) FROM items WHERE community = ? AND kind = ? AND created <= ?"
    newest: float | None = ledger.value(query, [community, kind, now])
    return newest


def handled(ledger: Ledger, names: Iterable[str], now: float) -> set[str]:
    """Those of the names that were recorded, or set aside too lately to be tried again."""
    rows = ledger.rows(
        """SELECT value FROM json_each(?)
           WHERE EXISTS (SELECT 1 FROM items WHERE name = value)
              OR EXISTS (SELECT 1 FROM dead_letters WHERE name = value AND failed_at > ?)""",
        [as_list(names), now - _ASIDE_S],
    )
    return {name for (name,) in rows}


def pending(ledger: Ledger, names: Iterable[str]) -> dict[str, float]:
    """When each was posted, for those of the names that have yet to settle."""
    query = """SELECT i.name, i.created FROM json_each(?) CROSS JOIN items i ON i.name = value
               WHERE i.state = 'pending'"""
    return dict(ledger.rows(query, [as_list(names)]))


def record_gap(ledger: Ledger, community: str, kind: Kind, since: float, until: float) -> None:
    ledger.run("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?)", [community, kind, since, until])


def gaps(ledger: Ledger) -> list[tuple[str, Kind, float, float]]:
    return ledger.rows("SELECT community, kind, since, until FROM gaps ORDER BY since")


def set_aside(ledger: Ledger, name: str, error: str, now: float) -> None:
    ledger.run("INSERT OR REPLACE INTO dead_letters VALUES (?, ?, ?)", [name, now, error])


def dead_letters(ledger: Ledger) -> dict[str, str]:
    """The error of each item that was set aside and has not been recorded since."""
    query = (
        "SELECT name, error FROM dead_letters WHERE name NOT IN (SELECT name FROM items) ORDER BY failed_at"
    )
    return dict(ledger.rows(query))
