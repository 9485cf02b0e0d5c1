"""What is deleted with age: text and names when the retention window ends, and idle counters after a year."""

from pipeline.ledger import Ledger, purging
from pipeline.ledger.purging import COUNTER_LIFETIME_S

COUNTERS_LAST_S = COUNTER_LIFETIME_S


def expire(ledger: Ledger, now: float, retention_s: float) -> None:
    purging.expire_texts(ledger, now - retention_s)
    purging.expire_counters(ledger, now)
