"""From a model's outlook to forecasts: in points on today's scale, and never at odds with the votes seen."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.items import Forecast
from pipeline.labels import Bars
from pipeline.models.model import Model

# A post that is under way hardly falls. A model may have seen too few such posts to know it.
UNDER_WAY = 10  # Points.
LEAST_GROWTH = (0.9, 1, 1.2)  # Of the score seen, for the range's low end, median and high end.
PAST_THE_BAR = 0.9  # The least chance of staying above a bar that has been passed by more than MARGIN.
MARGIN = 3  # Points. A post starts with one, and a few early votes can be undone.


def issue(
    serving: tuple[str, Model],
    bars: Bars,
    names: Sequence[str],
    ages_s: Sequence[float],
    created: Array,
    columns: Columns,
) -> list[Forecast]:
    version, model = serving
    outlook, (seen,) = model.forecast(columns), matrix_of(columns, ["votes.score"]).T
    chances, scores = (
        np.array([outlook.p_popular, outlook.p_breakout]),
        np.ones(outlook.percentiles.shape, int),
    )
    passed = np.zeros(chances.shape, bool)
    for bar, rows in bars.over(created):
        scores[:, rows] = bar.score_at(outlook.percentiles[:, rows])
        passed[:, rows] = seen[rows] > bar.popular + MARGIN, seen[rows] > bar.breakout + MARGIN
    chances[passed] = PAST_THE_BAR + (1 - PAST_THE_BAR) * chances[passed]
    under_way = seen >= UNDER_WAY
    scores[:, under_way] = np.maximum(scores[:, under_way], np.outer(LEAST_GROWTH, seen[under_way]))
    figures = zip(
        names, ages_s, *np.round([*chances, outlook.secondary], 5).tolist(), *scores.tolist(), strict=True
    )
    return [
        Forecast(
            name=name,
            age_s=age_s,
            p_popular=p_popular,
            p_breakout=p_breakout,
            p_buried=secondary if model.of_comments else None,
            score=median,
            score_low=low,
            score_high=high,
            comments=None if model.of_comments or isnan(secondary) else round(secondary, 1),
            model=version,
        )
        for name, age_s, p_popular, p_breakout, secondary, low, median, high in figures
    ]
