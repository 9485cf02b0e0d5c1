"""Whether popularity is scarcer than usual today, because many scores tie at the bar."""

import numpy as np

from pipeline.features.group import Batch, Columns, Group
from pipeline.labels import Bars

USUAL_SHARE = 0.2  # Above this the share only wobbles, and a model would take the wobble for the date.


class Ties(Group):
    def __init__(self, bars: Bars) -> None:
        self._bars = bars

    def describe(self, batch: Batch) -> Columns:
        shortfall = np.zeros(len(batch.items))
        for bar, rows in self._bars.over(batch.created):
            shortfall[rows] = max(USUAL_SHARE - bar.popular_share, 0)
        return {"ties.shortfall": shortfall}
