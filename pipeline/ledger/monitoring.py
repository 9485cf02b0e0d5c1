"""The counts that /metrics and the demo's summary show."""

from typing import Literal

from pipeline.items import Kind
from pipeline.ledger.connection import Ledger


def item_counts(
    ledger: Ledger, count: Literal["ingested", "forecast", "settled"]
) -> list[tuple[str, Kind, int]]:
    """Return how many items have got this far, by community and kind."""
    return ledger.rows(f"SELECT community, kind, sum({count}) FROM tallies GROUP BY 1, 2")


def action_counts(ledger: Ledger) -> list[tuple[str, str, str, int]]:
    """Return how many actions are on record, by community, channel and status."""
    return ledger.rows("SELECT community, channel, status, count(*) FROM actions GROUP BY 1, 2, 3")


def failed_actions(ledger: Ledger, since: float) -> list[tuple[str, str, int]]:
    """Return how many actions have failed since a time, by community and channel."""
    query = """SELECT community, channel, count(*) FROM actions
               WHERE status = 'failed' AND closed_at > ? GROUP BY 1, 2"""
    return ledger.rows(query, [since])


def items_with_occasion(ledger: Ledger, occasion: str) -> int:
    """Return on how many items an action for this occasion was carried out."""
    query = "SELECT count(DISTINCT item) FROM actions WHERE status = 'done' AND occasion = ?"
    return int(ledger.value(query, [occasion]))
