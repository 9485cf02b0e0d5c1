"""Keeping little: text and names go when the retention window ends, and idle counters after a year."""

from pipeline.clock import DAY
from pipeline.ledger import Ledger

_SLICES = 16  # Looking through every counter would hold up the daemon, so each day takes a slice of the keys.
COUNTERS_LAST_S = (365 - _SLICES) * DAY  # An older one counts for nothing, whenever its slice's turn comes.


def expire(ledger: Ledger, now: float, retention_s: float) -> None:
    expired = "FROM texts WHERE created < ?"
    ledger.run(f"UPDATE pending SET terms = x'' WHERE item IN (SELECT item {expired})", [now - retention_s])
    ledger.run(f"DELETE {expired}", [now - retention_s])
    width = 2**64 // _SLICES
    first = int(now // DAY) % _SLICES * width - 2**63
    ledger.run(
        "DELETE FROM counters WHERE key BETWEEN ? AND ? AND updated_at < ?",
        [first, first + width - 1, now - COUNTERS_LAST_S],
    )
