"""When an item was posted, and how busy its community, author and site were."""

from copy import copy
from itertools import takewhile
from math import nan
from typing import Self

import numpy as np

from pipeline.arrays import Array, Columns, columns_of
from pipeline.clock import DAY, HOUR
from pipeline.features.arrivals import MEMORY_S, Arrivals
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.keys import NOBODY, SUBJECTS
from pipeline.features.scene import Scene
from pipeline.items import Kind


class Calendar(FeatureGroup):
    def describe(self, batch: Batch) -> Columns:
        day = 2 * np.pi * (batch.created % DAY) / DAY
        week = 2 * np.pi * (batch.created % (7 * DAY)) / (7 * DAY)
        cycles = {"day": day, "half_day": 2 * day, "week": week, "half_week": 2 * week}
        return {
            f"hour.{name}_{wave.__name__}": wave(turn)
            for name, turn in cycles.items()
            for wave in (np.sin, np.cos)
        }


class Competition(FeatureGroup):
    """How many posts were fighting for the same readers, and how many readers were about."""

    def __init__(self, arrivals: Arrivals) -> None:
        self._arrivals = arrivals

    def describe(self, batch: Batch) -> Columns:
        def lately(kind: Kind, span_s: float) -> Array:
            return self._arrivals.between(kind, batch.created - span_s, batch.created)

        day = lately("post", DAY)
        return {
            "competition.hour": lately("post", HOUR),
            "competition.six_hours": lately("post", 6 * HOUR),
            "competition.day": day,
            "competition.trend": (day + 1) / (lately("post", MEMORY_S) / 7 + 1),
            "audience.hour": lately("comment", HOUR),
            "audience.day": lately("comment", DAY),
        }


class Activity(FeatureGroup):
    """How often a post's subjects have turned up lately, settled or not: floods, reposts and rising sites."""

    FAST_HALF_LIFE_S = 12 * HOUR
    SLOW_HALF_LIFE_S = 7 * DAY
    WATCHED = ("author", "site", "link", "opening")

    def __init__(self) -> None:
        self._places = [list(SUBJECTS["post"]).index(subject) for subject in self.WATCHED]
        self._seen: dict[int, tuple[float, float, float]] = {}  # Longest idle first.

    def describe(self, batch: Batch) -> Columns:
        names = [
            f"{subject}_activity.{name}" for subject in self.WATCHED for name in ("idle_s", "today", "week")
        ]
        keys, times = batch.keys[:, self._places].ravel(), batch.created.repeat(len(self._places))
        return columns_of(names, map(self._see, keys.tolist(), times.tolist()))

    def recall(self, batch: Batch) -> None:
        self.describe(batch)

    def scratch(self) -> Self:
        twin = copy(self)
        twin._seen = self._seen.copy()
        return twin

    def expire(self, before: float) -> None:
        for key in list(takewhile(lambda key: self._seen[key][0] < before, self._seen)):
            del self._seen[key]

    def _see(self, key: int, at: float) -> tuple[float, float, float]:
        if key == NOBODY:
            return nan, nan, nan
        last, fast, slow = self._seen.pop(key, None) or (at - 100 * DAY, 0, 0)
        idle_s = max(at - last, 0)
        fast *= 0.5 ** (idle_s / self.FAST_HALF_LIFE_S)
        slow *= 0.5 ** (idle_s / self.SLOW_HALF_LIFE_S)
        self._seen[key] = (last + idle_s, fast + 1, slow + 1)
        return idle_s, fast, slow


def groups(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Calendar(), Competition(scene.arrivals), Activity()] if kind == "post" else [Calendar()]
