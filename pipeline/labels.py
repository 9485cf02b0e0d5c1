"""The labels. An item is popular, or a breakout, if its final score beats its community's bar that day.

A post is busy if its final comment count beats a bar that is set in the same way as a breakout's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.items import Kind
from pipeline.ledger import Ledger, scores
from pipeline.ledger.scores import Measure

POPULAR_QUANTILE = 0.75
BREAKOUT_QUANTILE = 0.95
WINDOW_DAYS = 30
MIN_WINDOW_ITEMS = 1000  # A window with fewer reaches further back.
MIN_PROVISIONAL_ITEMS = 50
CACHED_DAYS = 8

# The soft label is part hard label and part sigmoid of the percentile. Tuned on `benchmarks.quality`'s AUC.
HARD_LABEL_WEIGHT = 0.4
SIGMOID_CENTRE = 0.77
SIGMOID_WIDTH = 0.08


def soft_label(percentile: Array, popular: Array) -> Array:
    """Return popularity from 0 to 1, with partial credit for a near miss. It teaches more than yes or no."""
    sigmoid = 1 / (1 + np.exp((SIGMOID_CENTRE - percentile) / SIGMOID_WIDTH))
    label: Array = HARD_LABEL_WEIGHT * popular + (1 - HARD_LABEL_WEIGHT) * sigmoid
    return label


def soft_busy(comments: Array, bar: Array) -> Array:
    """Return how near each comment count came to its busy bar, from 0 to 1. It is a half at the bar."""
    squared_ratio = ((1 + comments.clip(0)) / (1 + bar)) ** 2
    label: Array = np.nan_to_num(squared_ratio / (1 + squared_ratio))
    return label


@dataclass(frozen=True)
class Bar:
    """The scores to beat, and the distribution of scores that they were drawn from."""

    popular: float
    breakout: float
    popular_share: float  # The share of scores above `popular`. Under a quarter where many tie at the bar.
    scores: Array  # Distinct, ascending.
    shares_below: Array  # The share below each of `scores`, and then 1.
    provisional: bool = False  # See `Bars`.

    @classmethod
    def of(cls, sample: Array, repeats: Array | None = None) -> Self:
        """Measure a sample of scores. `repeats` says how many items have each, if not one."""
        distinct, counts = _histogram(sample, repeats).T
        below = np.concatenate([[0], np.cumsum(counts)])
        total = below[-1]
        # This gives numpy.quantile of the expanded sample, without expanding it.
        first_and_last_ranks = np.column_stack([below[:-1], below[1:] - 1]).ravel()
        wanted_ranks = np.array([POPULAR_QUANTILE, BREAKOUT_QUANTILE]) * (total - 1)
        popular, breakout = np.interp(wanted_ranks, first_and_last_ranks, distinct.repeat(2)).tolist()
        return cls(
            popular, breakout, float(counts[distinct > popular].sum() / total), distinct, below / total
        )

    def percentile(self, values: Array) -> Array:
        """Return each score's percentile, from 0 to 1. Ties get the middle of their range."""
        below = self.shares_below[np.searchsorted(self.scores, values, "left")]
        at_or_below = self.shares_below[np.searchsorted(self.scores, values, "right")]
        percentile: Array = (below + at_or_below) / 2
        return percentile

    def score_at(self, percentiles: Array) -> Array:
        """Return the score at each percentile."""
        found: Array = self.scores[np.searchsorted(self.shares_below[1:-1], percentiles, "right")]
        return found


class Bars:
    """The bar of each UTC day. It comes from the 30 days that ended a day earlier, so it is known in time.

    A community's first two days have no such window. Their bar is provisional: it comes from whatever has
    settled so far, so that a busy community can be learned from at once.
    """

    def __init__(self, ledger: Ledger, community: str, measure: Measure) -> None:
        self._ledger, self._community, self._measure = ledger, community, measure
        self._cache: dict[int, Bar | None] = {}

    def on(self, day: int) -> Bar | None:
        """Return a day's bar, or None if too little has settled."""
        if day not in self._cache:
            if len(self._cache) >= CACHED_DAYS:
                del self._cache[next(iter(self._cache))]
            self._cache[day] = self._compute(day)
        return self._cache[day]

    def over(self, created: Array) -> Iterator[tuple[Bar, Array]]:
        """Yield each bar that applies to some of these posting times, with a mask of those times."""
        days = (created // DAY).astype(int)
        for day in sorted(set(days.tolist())):
            if bar := self.on(day):
                yield bar, days == day

    def add(self, day: int, settled: Array) -> None:
        """Count the final values of items posted on a day."""
        earlier = scores.histogram(self._ledger, self._community, self._measure, day, day + 1)
        merged = _histogram(*np.concatenate([earlier, _histogram(settled)]).T)
        scores.save_histogram(self._ledger, self._community, self._measure, day, merged)
        # They may have settled late, after a bar that should count them was measured.
        self._cache = {
            cached: bar
            for cached, bar in self._cache.items()
            if cached - 1 <= day and bar and not bar.provisional
        }

    def _compute(self, day: int) -> Bar | None:
        end_day = day - 1
        window = scores.histogram(
            self._ledger, self._community, self._measure, end_day - WINDOW_DAYS, end_day
        )
        values, counts = window.T
        if counts.sum() >= MIN_WINDOW_ITEMS:
            return Bar.of(values, counts)
        latest = scores.latest(self._ledger, self._community, self._measure, end_day * DAY, MIN_WINDOW_ITEMS)
        if len(latest):
            return Bar.of(latest)
        values, counts = scores.histogram(self._ledger, self._community, self._measure, 0, day + 1).T
        if counts.sum() < MIN_PROVISIONAL_ITEMS:
            return None
        return replace(Bar.of(values, counts), provisional=True)


class CommunityBars:
    """All the bars of one community."""

    def __init__(self, ledger: Ledger, community: str) -> None:
        self._ledger, self._community = ledger, community
        self.scores: dict[Kind, Bars] = {
            "post": Bars(ledger, community, "post"),
            "comment": Bars(ledger, community, "comment"),
        }
        # The busy bar is the 95th percentile of comment counts, so it is the `breakout` of these.
        self.comment_counts = Bars(ledger, community, "thread")

    def busy(self, created: Array) -> Array:
        """Return the comment count to beat for posts made at these times. NaN where there is no bar."""
        counts = np.full(len(created), np.nan)
        for bar, rows in self.comment_counts.over(created):
            counts[rows] = bar.breakout
        return counts

    def save(self, kind: Kind, created: Array) -> None:
        """Store the bars that apply to items posted at these times, for reports to read."""
        rows = []
        for day in set((created // DAY).astype(int).tolist()):
            bar = self.scores[kind].on(day)
            busy = self.comment_counts.on(day) if kind == "post" else None
            if bar:
                rows.append((day, bar.popular, bar.breakout, busy.breakout if busy else None))
        scores.save_bars(self._ledger, self._community, kind, rows)


def _histogram(values: Array, repeats: Array | None = None) -> Array:
    """Return a row for each distinct value, ascending: the value, and how many items have it."""
    distinct, indexes = np.unique(values, return_inverse=True)
    return np.column_stack([distinct, np.bincount(indexes, repeats)]).astype(np.int64)
