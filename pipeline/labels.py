"""What counts as popular: the bar that a score must beat, set by the community's own recent items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pipeline.clock import DAY
from pipeline.items import Kind
from pipeline.ledger import Ledger

POPULAR, BREAKOUT = 0.75, 0.95
WINDOW_DAYS = 30
FEWEST_ITEMS = 1000  # A window with fewer reaches further back.
DAYS_CACHED = 8


def merit(standing: NDArray[Any], popular: NDArray[Any]) -> NDArray[Any]:
    """What the models learn: popularity, with part marks for a near miss. It teaches more than yes or no."""
    softened: NDArray[Any] = 0.4 * popular + 0.6 / (1 + np.exp((POPULAR + 0.02 - standing) / 0.08))
    return softened


@dataclass(frozen=True)
class Bar:
    popular: float
    breakout: float
    popular_share: float  # Under a quarter where many scores tie at the bar.
    scores: NDArray[Any]  # Distinct, ascending.
    shares_below: NDArray[Any]  # One longer than `scores`, from 0 to 1.

    @classmethod
    def of(cls, sample: NDArray[Any]) -> Self:
        popular, breakout = np.quantile(sample, [POPULAR, BREAKOUT]).tolist()
        scores, counts = np.unique(sample, return_counts=True)
        shares_below = np.concatenate([[0], np.cumsum(counts)]) / len(sample)
        return cls(popular, breakout, float(np.mean(sample > popular)), scores, shares_below)

    def standing(self, scores: NDArray[Any]) -> NDArray[Any]:
        """Each score's percentile, from 0 to 1. Ties share the middle of their range."""
        below = self.shares_below[np.searchsorted(self.scores, scores, "left")]
        standing: NDArray[Any] = (
            below + self.shares_below[np.searchsorted(self.scores, scores, "right")]
        ) / 2
        return standing

    def score_at(self, standings: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `standing`."""
        scores: NDArray[Any] = self.scores[np.searchsorted(self.shares_below[1:-1], standings, "right")]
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

    def reconsider(self, created: float) -> None:
        """An item posted at this time has settled, perhaps late: drop the bars that should count it."""
        self._cache = {day: bar for day, bar in self._cache.items() if (day - 1) * DAY <= created}

    def _measure(self, day: int) -> Bar | None:
        end = (day - 1) * DAY
        settled = "FROM items WHERE community = ? AND kind = ? AND created < ? AND score NOTNULL"
        # One string crosses from SQLite far faster than a row for each score.
        window = self._ledger.value(
            f"SELECT group_concat(score) {settled} AND created >= ?",
            [*self._lane, end, end - WINDOW_DAYS * DAY],
        )
        if not window or window.count(",") < FEWEST_ITEMS - 1:
            window = self._ledger.value(
                f"SELECT group_concat(score) FROM (SELECT score {settled} ORDER BY created DESC LIMIT ?)",
                [*self._lane, end, FEWEST_ITEMS],
            )
        if not window:
            return None
        return Bar.of(np.fromstring(window, np.int64, sep=","))
