"""Keeping little: text and names go when the retention window ends, and idle counters after a year."""

from pipeline.clock import DAY
from pipeline.ledger import Ledger

COUNTERS_LAST_S = 365 * DAY


def expire(ledger: Ledger, now: float, retention_s: float) -> None:
    expired = "FROM texts WHERE created < ?"
    ledger.run(f"UPDATE pending SET terms = x'' WHERE item IN (SELECT item {expired})", [now - retention_s])
    ledger.run(f"DELETE {expired}", [now - retention_s])
    ledger.run("DELETE FROM counters WHERE updated_at < ?", [now - COUNTERS_LAST_S])
