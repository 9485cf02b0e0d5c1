"""The statements that delete users' text, their names, and what was derived from them."""

from collections.abc import Iterable

from pipeline.clock import DAY
from pipeline.ledger.connection import Ledger, as_list

# Reading every counter would hold up the daemon, so each day's expiry reads one slice of the keys.
_COUNTER_SLICES = 16
# A counter that has been idle for this long is ignored. Its slice's turn then comes within the year.
COUNTER_LIFETIME_S = (365 - _COUNTER_SLICES) * DAY

_NAMED_ITEMS = "item IN (SELECT id FROM items WHERE name IN (SELECT value FROM json_each(?)))"


def expire_texts(ledger: Ledger, before: float) -> None:
    """Delete the text and hashed terms of the items posted before a time."""
    expired = "FROM texts WHERE created < ?"
    ledger.run(f"UPDATE pending SET terms = x'' WHERE item IN (SELECT item {expired})", [before])
    ledger.run(f"DELETE {expired}", [before])


def expire_counters(ledger: Ledger, now: float) -> None:
    """Delete the idle counters in today's slice of the keys."""
    width = 2**64 // _COUNTER_SLICES
    first_key = int(now // DAY) % _COUNTER_SLICES * width - 2**63
    ledger.run(
        "DELETE FROM counters WHERE key BETWEEN ? AND ? AND updated_at < ?",
        [first_key, first_key + width - 1, now - COUNTER_LIFETIME_S],
    )


def delete_texts(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' text, authors, hashed terms and counter keys."""
    named = [as_list(names)]
    ledger.run(f"DELETE FROM texts WHERE {_NAMED_ITEMS}", named)
    ledger.run(f"UPDATE pending SET terms = x'', keys = zeroblob(length(keys)) WHERE {_NAMED_ITEMS}", named)


def delete_bodies(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' bodies and hashed terms."""
    named = [as_list(names)]
    ledger.run(f"UPDATE texts SET body = '' WHERE {_NAMED_ITEMS}", named)
    ledger.run(f"UPDATE pending SET terms = x'' WHERE {_NAMED_ITEMS}", named)


def delete_authors(ledger: Ledger, names: Iterable[str]) -> None:
    """Delete the items' authors and counter keys."""
    named = [as_list(names)]
    ledger.run(f"UPDATE texts SET author = '' WHERE {_NAMED_ITEMS}", named)
    ledger.run(f"UPDATE pending SET keys = zeroblob(length(keys)) WHERE {_NAMED_ITEMS}", named)


def delete_counters(ledger: Ledger, keys: Iterable[int]) -> int:
    """Delete counters, and return how many of them existed."""
    return ledger.run("DELETE FROM counters WHERE key IN (SELECT value FROM json_each(?))", [as_list(keys)])


def written_by(ledger: Ledger, user: str) -> list[str]:
    """Return the names of the user's items whose text is still kept."""
    query = "SELECT i.name FROM texts t CROSS JOIN items i ON i.id = t.item WHERE lower(t.author) = lower(?)"
    return [name for (name,) in ledger.rows(query, [user])]
