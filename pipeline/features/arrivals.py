"""How busy a community has been."""

import numpy as np

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.items import Kind

MEMORY_S = 7 * DAY
MOST_ARRIVALS = 500_000


class Arrivals:
    """When a community's recent posts and comments arrived. Answers only ever look backwards."""

    def __init__(self) -> None:
        self._times: dict[Kind, Array] = {"post": np.empty(0), "comment": np.empty(0)}

    def add(self, kind: Kind, created: Array) -> None:
        """Takes times in order."""
        times = self._times[kind]
        self._times[kind] = np.insert(times, times.searchsorted(created), created)

    def between(self, kind: Kind, starts: Array, ends: Array) -> Array:
        """How many arrived in each span. Unknown where its start is."""
        times = self._times[kind]
        return np.where(np.isnan(starts), np.nan, times.searchsorted(ends) - times.searchsorted(starts))

    def expire(self, before: float) -> None:
        for kind, times in self._times.items():
            self._times[kind] = times[times.searchsorted(before) :][-MOST_ARRIVALS:]
