"""When an item was posted, and how busy its community, author and site were."""

from bisect import bisect_left, insort
from collections import ChainMap
from collections.abc import Iterable, MutableMapping
from copy import copy
from math import nan
from typing import Self

import numpy as np

from pipeline.clock import DAY, HOUR
from pipeline.features.group import Batch, Columns, Group, columns_of
from pipeline.features.subjects import NOBODY, SUBJECTS
from pipeline.items import Item, Kind

MEMORY_S = 7 * DAY
MOST_ARRIVALS = 500_000


class Arrivals:
    """When a community's recent posts and comments arrived. Answers only ever look backwards."""

    def __init__(self) -> None:
        self._times: dict[Kind, list[float]] = {"post": [], "comment": []}

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            insort(self._times[item.kind], item.created)

    def between(self, kind: Kind, start: float, end: float) -> int:
        times = self._times[kind]
        return bisect_left(times, end) - bisect_left(times, start)

    def expire(self, before: float) -> None:
        for times in self._times.values():
            del times[: max(bisect_left(times, before), len(times) - MOST_ARRIVALS)]


class Calendar(Group):
    def describe(self, batch: Batch) -> Columns:
        hour = batch.created % DAY / HOUR
        weekday = (batch.created / DAY + 3) % 7  # The epoch began on a Thursday.
        return {
            "hour.utc": hour,
            "hour.sine": np.sin(hour * np.pi / 12),
            "hour.cosine": np.cos(hour * np.pi / 12),
            "weekday.utc": weekday,
        }


class Competition(Group):
    """How many posts were fighting for the same readers, and how many readers were about."""

    NAMES = (
        "competition.hour",
        "competition.six_hours",
        "competition.day",
        "competition.trend",
        "audience.hour",
        "audience.day",
    )

    def __init__(self, arrivals: Arrivals) -> None:
        self._arrivals = arrivals

    def describe(self, batch: Batch) -> Columns:
        return columns_of(self.NAMES, (self._row(item.created) for item in batch.items))

    def _row(self, at: float) -> tuple[float, ...]:
        hour, six_hours, day, week = (
            self._arrivals.between("post", at - span_s, at) for span_s in (HOUR, 6 * HOUR, DAY, MEMORY_S)
        )
        comments = (self._arrivals.between("comment", at - span_s, at) for span_s in (HOUR, DAY))
        return hour, six_hours, day, (day + 1) / (week / 7 + 1), *comments


class Activity(Group):
    """How often a subject has turned up lately, settled or not: floods, reposts and rising sites."""

    FAST_HALF_LIFE_S = 12 * HOUR
    SLOW_HALF_LIFE_S = 7 * DAY

    def __init__(self, kind: Kind, *subjects: str) -> None:
        self._places = {subject: list(SUBJECTS[kind]).index(subject) for subject in subjects}
        self._seen: MutableMapping[int, tuple[float, float, float]] = {}

    def describe(self, batch: Batch) -> Columns:
        columns: Columns = {}
        times = batch.created.tolist()
        for subject, place in self._places.items():
            names = [f"{subject}_activity.{name}" for name in ("idle_s", "today", "week")]
            columns |= columns_of(names, map(self._see, batch.keys[:, place].tolist(), times))
        return columns

    def recall(self, batch: Batch) -> None:
        self.describe(batch)

    def scratch(self) -> Self:
        twin = copy(self)
        twin._seen = ChainMap({}, self._seen)
        return twin

    def expire(self, before: float) -> None:
        self._seen = {key: seen for key, seen in self._seen.items() if seen[0] >= before}

    def _see(self, key: int, at: float) -> tuple[float, float, float]:
        if key == NOBODY:
            return nan, nan, nan
        last, fast, slow = self._seen.get(key) or (at - 100 * DAY, 0, 0)
        idle_s = max(at - last, 0)
        fast *= 0.5 ** (idle_s / self.FAST_HALF_LIFE_S)
        slow *= 0.5 ** (idle_s / self.SLOW_HALF_LIFE_S)
        self._seen[key] = (last + idle_s, fast + 1, slow + 1)
        return idle_s, fast, slow
