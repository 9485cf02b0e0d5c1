"""What is deleted with age: first users' text and names, and later what no training can read."""

from collections.abc import Collection

from pipeline.ledger import Ledger, purging


def expire(
    ledger: Ledger, now: float, retention_s: float, communities: Collection[str] | None = None
) -> None:
    """Delete the text and names that are past the retention window, in some communities or in all."""
    purging.expire_texts(ledger, now - retention_s, communities)
    purging.expire_idle_counters(ledger, now, communities)
