"""The distribution of final scores and comment counts on each day, and the bars that are drawn from it.

A day is a count of UTC days since the Unix epoch. A histogram has a row for each score: the score, and how
many items have it.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Literal

import numpy as np

from pipeline.arrays import Array
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger

# What is ranked: the scores of posts or of comments, or the comment counts of threads.
Measure = Literal["post", "comment", "thread"]


def histogram(ledger: Ledger, community: str, measure: Measure, start_day: int, end_day: int) -> Array:
    """Return the histograms of the days from `start_day` up to, but not including, `end_day`, end to end."""
    rows = ledger.rows(
        "SELECT counts FROM scores WHERE community = ? AND kind = ? AND day >= ? AND day < ?",
        [community, measure, start_day, end_day],
    )
    return np.frombuffer(b"".join(counts for (counts,) in rows), "<i8").reshape(-1, 2)


def save_histogram(ledger: Ledger, community: str, measure: Measure, day: int, counts: Array) -> None:
    ledger.run(
        "REPLACE INTO scores (community, kind, day, counts) VALUES (?, ?, ?, ?)",
        [community, measure, day, counts.astype("<i8").tobytes()],
    )


def latest(ledger: Ledger, community: str, measure: Measure, before: float, limit: int) -> Array:
    """Return the final values of the last settled items posted before a time."""
    kind, column = ("post", "comments") if measure == "thread" else (measure, "score")
    rows = ledger.rows(
        f"""SELECT {column} FROM items WHERE community = ? AND kind = ? AND created < ? AND {column} NOTNULL
           ORDER BY created DESC LIMIT ?""",
        [community, kind, before, limit],
    )
    return np.fromiter(chain.from_iterable(rows), np.int64, len(rows))


def first_day(ledger: Ledger, community: str, measure: Measure) -> int | None:
    """Return the first day on which a settled item was posted, or None if none has settled."""
    query = "SELECT min(day) FROM scores WHERE community = ? AND kind = ?"
    day: int | None = ledger.value(query, [community, measure])
    return day


def save_bars(
    ledger: Ledger, community: str, kind: Kind, bars: Iterable[tuple[int, float, float, float | None]]
) -> None:
    """Store bars, each given as its day and the values to beat for popular, breakout and busy."""
    ledger.run_many(
        "REPLACE INTO bars (community, kind, day, popular, breakout, busy) VALUES (?, ?, ?, ?, ?, ?)",
        [(community, kind, *bar) for bar in bars],
    )
