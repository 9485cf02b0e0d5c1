"""The score that an item must beat today, and whether ties at it make popularity scarcer than usual."""

import numpy as np

from pipeline.arrays import Columns
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.scene import Scene
from pipeline.items import Kind
from pipeline.labels import Bars

USUAL_SHARE = 0.2  # Above this the share only wobbles, and a model would take the wobble for the date.


class TodaysBar(FeatureGroup):
    def __init__(self, bars: Bars) -> None:
        self._bars = bars

    def describe(self, batch: Batch) -> Columns:
        score, shortfall = np.full((2, len(batch.items)), np.nan)
        for bar, rows in self._bars.over(batch.created):
            score[rows], shortfall[rows] = bar.popular, max(USUAL_SHARE - bar.popular_share, 0)
        return {"bar.score": score, "bar.shortfall": shortfall}


def groups(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [TodaysBar(scene.bars[kind])]
