"""What counts as popular: the bar that a score must beat, set by the community's own recent items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.clock import DAY
from pipeline.items import Kind
from pipeline.ledger import Ledger

POPULAR_QUANTILE, BREAKOUT_QUANTILE = 0.75, 0.95
WINDOW_DAYS = 30
FEWEST_ITEMS = 1000  # A window with fewer reaches further back.
DAYS_CACHED = 8


def soft_label(percentile: NDArray[Any], popular: NDArray[Any]) -> NDArray[Any]:
    """What the models learn: popularity, with part marks for a near miss. It teaches more than yes or no."""
    softened: NDArray[Any] = 0.4 * popular + 0.6 / (1 + np.exp((POPULAR_QUANTILE + 0.02 - percentile) / 0.08))
    return softened


@dataclass(frozen=True)
class Bar:
    popular: float
    breakout: float
    popular_share: float  # Under a quarter where many scores tie at the bar.
    scores: NDArray[Any]  # Distinct, ascending.
    shares_below: NDArray[Any]  # One longer than `scores`, from 0 to 1.

    @classmethod
    def of(cls, sample: NDArray[Any], repeats: NDArray[Any] | None = None) -> Self:
        """From scores, each of which may stand for several items."""
        scores, counts = _counted(sample, repeats).T
        below = np.concatenate([[0], np.cumsum(counts)])
        ranks = np.column_stack([below[:-1], below[1:] - 1]).ravel()  # Each score's first and last.
        wanted = np.array([POPULAR_QUANTILE, BREAKOUT_QUANTILE]) * (below[-1] - 1)
        popular, breakout = np.interp(wanted, ranks, scores.repeat(2)).tolist()
        return cls(
            popular, breakout, float(counts[scores > popular].sum() / below[-1]), scores, below / below[-1]
        )

    def percentile(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Each score's percentile, from 0 to 1. Ties share the middle of their range."""
        below = self.shares_below[np.searchsorted(self.scores, scores, "left")]
        percentile: NDArray[Any] = (
            below + self.shares_below[np.searchsorted(self.scores, scores, "right")]
        ) / 2
        return percentile

    def score_at(self, percentiles: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `percentile`."""
        scores: NDArray[Any] = self.scores[np.searchsorted(self.shares_below[1:-1], percentiles, "right")]
        return scores


class Bars:
    """The bar of each UTC day, from the 30 days that ended a day before it, so it is known in advance."""

    def __init__(self, ledger: Ledger, community: str, kind: Kind) -> None:
        self._ledger, self._lane = ledger, (community, kind)
        self._cache: dict[int, Bar | None] = {}

    def on(self, day: int) -> Bar | None:
        if day not in self._cache:
            if len(self._cache) >= DAYS_CACHED:
                del self._cache[next(iter(self._cache))]
            self._cache[day] = self._measure(day)
        return self._cache[day]

    def over(self, created: NDArray[Any]) -> Iterator[tuple[Bar, NDArray[np.bool_]]]:
        """Each bar that applies to some of these posting times, with a mask of those times."""
        days = (created // DAY).astype(int)
        for day in np.unique(days).tolist():
            if bar := self.on(day):
                yield bar, days == day

    def record(self, created: NDArray[Any]) -> None:
        """Note in the ledger the bars that items posted at these times face."""
        days = np.unique(created // DAY).astype(int).tolist()
        self._ledger.run_many(
            "REPLACE INTO bars VALUES (?, ?, ?, ?, ?)",
            [(*self._lane, day, bar.popular, bar.breakout) for day in days if (bar := self.on(day))],
        )

    def count(self, day: int, scores: NDArray[Any]) -> None:
        """Take in the settled scores of items posted on a day."""
        counts = np.concatenate([self._counts(day, day + 1), _counted(scores)])
        values = [*self._lane, day, _counted(*counts.T).tobytes()]
        self._ledger.run("REPLACE INTO scores VALUES (?, ?, ?, ?)", values)
        # They may have settled late, after a bar that should count them was measured.
        self._cache = {other: bar for other, bar in self._cache.items() if other - 1 <= day}

    def _measure(self, day: int) -> Bar | None:
        scores, counts = self._counts(day - 1 - WINDOW_DAYS, day - 1).T
        if counts.sum() >= FEWEST_ITEMS:
            return Bar.of(scores, counts)
        latest = self._ledger.rows(
            """SELECT score FROM items WHERE community = ? AND kind = ? AND created < ? AND score NOTNULL
               ORDER BY created DESC LIMIT ?""",
            [*self._lane, (day - 1) * DAY, FEWEST_ITEMS],
        )
        return Bar.of(np.ravel(latest)) if latest else None

    def _counts(self, first_day: int, end_day: int) -> NDArray[Any]:
        query = "SELECT counts FROM scores WHERE community = ? AND kind = ? AND day >= ? AND day < ?"
        days = self._ledger.rows(query, [*self._lane, first_day, end_day])
        return np.frombuffer(b"".join(counts for (counts,) in days), "<i8").reshape(-1, 2)


def _counted(scores: NDArray[Any], repeats: NDArray[Any] | None = None) -> NDArray[Any]:
    """A row for each distinct score, ascending: the score, and how many items have it."""
    distinct, places = np.unique(scores, return_inverse=True)
    return np.column_stack([distinct, np.bincount(places, repeats)]).astype("<i8")
