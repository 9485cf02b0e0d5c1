"""When a community's recent posts and comments arrived."""

import numpy as np

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.items import Kind

WINDOW_S = 7 * DAY  # The longest span that a feature counts arrivals over.
MAX_ARRIVALS = 500_000  # Of each kind. Bounds memory at 4 MB.


class Arrivals:
    def __init__(self) -> None:
        self._times: dict[Kind, Array] = {"post": np.empty(0), "comment": np.empty(0)}

    def add(self, kind: Kind, created: Array) -> None:
        """Add posting times, which must be in order."""
        if len(created):
            times = self._times[kind]
            self._times[kind] = np.insert(times, times.searchsorted(created), created)

    def between(self, kind: Kind, starts: Array, ends: Array) -> Array:
        """Return how many items arrived from each start until just before its end. NaN for a NaN start."""
        times = self._times[kind]
        return np.where(np.isnan(starts), np.nan, times.searchsorted(ends) - times.searchsorted(starts))

    def expire(self, before: float) -> None:
        for kind, times in self._times.items():
            self._times[kind] = times[times.searchsorted(before) :][-MAX_ARRIVALS:]
