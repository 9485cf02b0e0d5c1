"""The distribution of final scores on each day, and the bars that are drawn from it.

A day is a count of UTC days since the Unix epoch. A histogram has a row for each score: the score, and how
many items have it.
"""

from collections.abc import Iterable

import numpy as np

from pipeline.arrays import Array
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger


def histogram(ledger: Ledger, community: str, kind: Kind, first_day: int, end_day: int) -> Array:
    """Return the histograms of the days from `first_day` up to, but not including, `end_day`, end to end."""
    rows = ledger.rows(
        "SELECT counts FROM scores WHERE community = ? AND kind = ? AND day >= ? AND day < ?",
        [community, kind, first_day, end_day],
    )
    return np.frombuffer(b"".join(counts for (counts,) in rows), "<i8").reshape(-1, 2)


def save_histogram(ledger: Ledger, community: str, kind: Kind, day: int, counts: Array) -> None:
    ledger.run(
        "REPLACE INTO scores (community, kind, day, counts) VALUES (?, ?, ?, ?)",
        [community, kind, day, counts.astype("<i8").tobytes()],
    )


def latest(ledger: Ledger, community: str, kind: Kind, before: float, limit: int) -> Array:
    """Return the final scores of the last settled items posted before a time."""
    rows = ledger.rows(
        """SELECT score FROM items WHERE community = ? AND kind = ? AND created < ? AND score NOTNULL
           ORDER BY created DESC LIMIT ?""",
        [community, kind, before, limit],
    )
    return np.array([score for (score,) in rows])


def save_bars(ledger: Ledger, community: str, kind: Kind, bars: Iterable[tuple[int, float, float]]) -> None:
    """Store bars, each given as its day and the scores to beat for popular and for breakout."""
    ledger.run_many(
        "REPLACE INTO bars (community, kind, day, popular, breakout) VALUES (?, ?, ?, ?, ?)",
        [(community, kind, *bar) for bar in bars],
    )
