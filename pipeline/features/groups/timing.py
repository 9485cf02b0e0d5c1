"""When an item was posted: the hour, that day's bar, and how busy its community, author and site were."""

from copy import copy
from itertools import takewhile
from math import nan
from typing import Self

import numpy as np

from pipeline.arrays import Array, Columns, columns_of
from pipeline.clock import DAY, HOUR
from pipeline.features.arrivals import Arrivals
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.keys import NO_KEY, SUBJECTS
from pipeline.items import Kind
from pipeline.labels import Bars, CommunityBars

WEEK = 7 * DAY


class Calendar(FeatureGroup):
    """The time of day and of week, as points on circles."""

    def describe(self, batch: Batch) -> Columns:
        day = 2 * np.pi * (batch.created % DAY) / DAY
        week = 2 * np.pi * (batch.created % WEEK) / WEEK
        angles = {"day": day, "half_day": 2 * day, "week": week, "half_week": 2 * week}
        return {
            f"hour.{name}_{wave.__name__}": wave(angle)
            for name, angle in angles.items()
            for wave in (np.sin, np.cos)
        }


class TodaysBar(FeatureGroup):
    """The score that an item must beat, and how far ties at that score make popularity rarer than usual."""

    USUAL_SHARE = 0.2  # Above this the share is only noise, from which a model would learn the date.

    def __init__(self, bars: Bars) -> None:
        self._bars = bars

    def describe(self, batch: Batch) -> Columns:
        score, shortfall = np.full((2, len(batch.items)), np.nan)
        for bar, rows in self._bars.over(batch.created):
            score[rows], shortfall[rows] = bar.popular, max(self.USUAL_SHARE - bar.popular_share, 0)
        return {"bar.score": score, "bar.shortfall": shortfall}


class BusyBar(FeatureGroup):
    """The comment count that a post must beat to be busy."""

    def __init__(self, bars: CommunityBars) -> None:
        self._bars = bars

    def describe(self, batch: Batch) -> Columns:
        return {"busy_bar.comments": self._bars.busy(batch.created)}


class Competition(FeatureGroup):
    """How many other posts were recent, and how many comments, which stand for the size of the audience."""

    def __init__(self, arrivals: Arrivals) -> None:
        self._arrivals = arrivals

    def describe(self, batch: Batch) -> Columns:
        def count(kind: Kind, span_s: float) -> Array:
            return self._arrivals.between(kind, batch.created - span_s, batch.created)

        day = count("post", DAY)
        return {
            "competition.hour": count("post", HOUR),
            "competition.six_hours": count("post", 6 * HOUR),
            "competition.day": day,
            "competition.trend": (day + 1) / (count("post", WEEK) / 7 + 1),
            "audience.hour": count("comment", HOUR),
            "audience.day": count("comment", DAY),
        }


class RecentActivity(FeatureGroup):
    """How often a post's author, site and link have appeared lately, which shows floods and reposts."""

    TODAY_HALF_LIFE_S = 12 * HOUR
    WEEK_HALF_LIFE_S = WEEK
    NEVER_SEEN_S = 100 * DAY  # The idle time of one that is new.
    SUBJECTS = ("author", "site", "link")
    NAMES = tuple(f"{s}_activity.{name}" for s in SUBJECTS for name in ("idle_s", "today", "week"))

    def __init__(self) -> None:
        self._key_columns = [list(SUBJECTS["post"]).index(subject) for subject in self.SUBJECTS]
        # For each key, longest idle first: when it was last seen, and its two decaying counts then.
        self._seen: dict[int, tuple[float, float, float]] = {}

    def describe(self, batch: Batch) -> Columns:
        keys = batch.keys[:, self._key_columns].ravel()
        times = batch.created.repeat(len(self.SUBJECTS))
        return columns_of(self.NAMES, map(self._count, keys.tolist(), times.tolist()))

    def restore(self, batch: Batch) -> None:
        self.describe(batch)

    def for_draft(self) -> Self:
        duplicate = copy(self)
        duplicate._seen = self._seen.copy()
        return duplicate

    def expire(self, before: float) -> None:
        for key in list(takewhile(lambda key: self._seen[key][0] < before, self._seen)):
            del self._seen[key]

    def _count(self, key: int, at: float) -> tuple[float, float, float]:
        """Count an appearance, and return the key's idle time and its counts from just before."""
        if key == NO_KEY:
            return nan, nan, nan
        last_at, today, week = self._seen.pop(key, (at - self.NEVER_SEEN_S, 0, 0))
        idle_s = max(at - last_at, 0)
        today *= 0.5 ** (idle_s / self.TODAY_HALF_LIFE_S)
        week *= 0.5 ** (idle_s / self.WEEK_HALF_LIFE_S)
        self._seen[key] = (last_at + idle_s, today + 1, week + 1)
        return idle_s, today, week
