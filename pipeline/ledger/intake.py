"""How far each listing has been followed, and what was missed or set aside on the way."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from pipeline.clock import MINUTE
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list

_RETRY_DEAD_LETTER_S = 10 * MINUTE  # The fault may have been ours and not the item's.
_PENDING_COLUMNS = "i.name, i.forum, i.community, i.kind, i.created, i.seen_at"
_PASSED = """EXISTS (SELECT 1 FROM items i WHERE i.name = dead_letters.name
                     AND (step = 'forecast' OR i.state != 'pending'))"""

Step = Literal["forecast", "settle"]


class Gap(Struct, frozen=True):
    community: str
    kind: Kind
    since: float
    until: float
    cause: Literal["overflow", "sampling", "late"]  # "late": items were listed too late to be reached.


class DeadLetter(Struct, frozen=True):
    name: str
    community: str
    step: Step
    failed_at: float
    error: str
    retry: bool = False


class Pending(NamedTuple):
    """An item that has yet to settle."""

    name: str
    forum: str
    community: str
    kind: Kind
    created: float
    seen_at: float


def cursor(ledger: Ledger, community: str, kind: Kind, now: float) -> float | None:
    """Return when the newest recorded item was posted, up to `now`, or None if there is none."""
    query = "SELECT max(created) FROM items WHERE community = ? AND kind = ? AND created <= ?"
    newest: float | None = ledger.value(query, [community, kind, now])
    return newest


def handled(ledger: Ledger, names: Iterable[str], now: float) -> set[str]:
    """Return the names that were recorded, or set aside too recently to be tried again."""
    rows = ledger.rows(
        """SELECT value FROM json_each(?)
           WHERE EXISTS (SELECT 1 FROM items WHERE name = value)
              OR EXISTS (SELECT 1 FROM dead_letters WHERE name = value AND failed_at > ?)""",
        [as_list(names), now - _RETRY_DEAD_LETTER_S],
    )
    return {name for (name,) in rows}


def pending(ledger: Ledger, names: Iterable[str]) -> list[Pending]:
    """Return those of the named items that have yet to settle."""
    query = f"""SELECT {_PENDING_COLUMNS}
               FROM json_each(?) CROSS JOIN items i ON i.name = value WHERE i.state = 'pending'"""
    return list(map(Pending._make, ledger.rows(query, [as_list(names)])))


def all_pending(ledger: Ledger) -> Iterator[tuple[Pending, float]]:
    """Yield every item that has yet to settle, with the age of its last reading (0 if it has none)."""
    rows = ledger.db.execute(
        f"""SELECT {_PENDING_COLUMNS}, (SELECT ifnull(max(age_s), 0) FROM readings WHERE item = i.id)
            FROM pending p CROSS JOIN items i ON i.id = p.item"""
    )
    return ((Pending._make(row[:-1]), row[-1]) for row in rows)


def withdraw_forecasts(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' forecasts. The items still settle and are learned from, but count in no figure."""
    named = "SELECT id FROM items WHERE name IN (SELECT value FROM json_each(?))"
    parameters = [as_list(names)]
    for table in ("forecasts", "busy_chances"):
        ledger.run(f"DELETE FROM {table} WHERE item IN ({named})", parameters)


def record_gap(ledger: Ledger, gap: Gap) -> None:
    """A gap that begins where another of its listing does replaces it."""
    ledger.run("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?)", astuple(gap))


def gaps(ledger: Ledger, *, latest: int = -1) -> list[Gap]:
    """Return the latest gaps, newest first, or all of them by default."""
    return [Gap(*row) for row in ledger.rows("SELECT * FROM gaps ORDER BY until DESC LIMIT ?", [latest])]


def set_aside(ledger: Ledger, letter: DeadLetter) -> None:
    ledger.run("INSERT OR REPLACE INTO dead_letters VALUES (?, ?, ?, ?, ?, ?)", astuple(letter))


def dead_letters(ledger: Ledger) -> list[DeadLetter]:
    """Return the items that were set aside and have not got past that step since, oldest first."""
    rows = ledger.rows(f"SELECT * FROM dead_letters WHERE NOT {_PASSED} ORDER BY failed_at, name")
    return [replace(DeadLetter(*row), retry=bool(row[-1])) for row in rows]


def ask_retry(ledger: Ledger, names: Iterable[str], *, wanted: bool = True) -> None:
    query = "UPDATE dead_letters SET retry = ? WHERE name IN (SELECT value FROM json_each(?))"
    ledger.run(query, [wanted, as_list(names)])


def drop_dead_letters(ledger: Ledger, *, names: Iterable[str] = (), before: float = 0) -> None:
    """Drop those named, those that last failed before a time, and all that have since passed."""
    ledger.run(
        f"""DELETE FROM dead_letters
            WHERE name IN (SELECT value FROM json_each(?)) OR failed_at < ? OR {_PASSED}""",
        [as_list(names), before],
    )
