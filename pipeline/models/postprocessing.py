"""Turning a model's predictions into forecasts: in points, and consistent with the votes already seen."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.items import Forecast
from pipeline.labels import CommunityBars
from pipeline.models.cache import NamedModel

# A post with many votes hardly ever falls, but a young model has seen too few such posts to know it.
ESTABLISHED_SCORE = 10
MIN_GROWTH = (0.9, 1, 1.2)  # Multiples of an established score: floors for the range's low, median and high.
MIN_CHANCE_PAST_BAR = 0.9  # For a post that is already more than BAR_MARGIN points above a bar.
BAR_MARGIN = 3  # A post starts with one point, and a few early votes can be undone.


def to_forecasts(
    champion: NamedModel,
    bars: CommunityBars,
    names: Sequence[str],
    created: Array,
    columns: Columns,
    *,
    ages_s: Sequence[float] | None = None,
    sensitive: Sequence[bool] | None = None,
) -> list[Forecast]:
    """Return a forecast for each row of the columns. Without `ages_s` they are forecasts at posting."""
    model = champion.model
    prediction = model.predict(columns)
    (seen,) = matrix_of(columns, ["votes.score"]).T  # NaN at posting.
    chances = np.array([prediction.p_popular, prediction.p_breakout])
    scores = np.ones(prediction.percentiles.shape, int)
    past_bar = np.zeros(chances.shape, bool)
    for bar, rows in bars.scores["comment" if model.of_comments else "post"].over(created):
        scores[:, rows] = bar.score_at(prediction.percentiles[:, rows])
        past_bar[:, rows] = seen[rows] > bar.popular + BAR_MARGIN, seen[rows] > bar.breakout + BAR_MARGIN
    chances[past_bar] = MIN_CHANCE_PAST_BAR + (1 - MIN_CHANCE_PAST_BAR) * chances[past_bar]
    established = seen >= ESTABLISHED_SCORE
    scores[:, established] = np.maximum(scores[:, established], np.outer(MIN_GROWTH, seen[established]))

    rounded = np.round([*chances, prediction.secondary], 5).tolist()
    figures = zip(
        names,
        ages_s or [0.0] * len(names),
        sensitive or [None] * len(names),
        *rounded,
        *scores.tolist(),
        strict=True,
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
            sensitive=withheld,
            model=champion.name,
        )
        for name, age_s, withheld, p_popular, p_breakout, secondary, low, median, high in figures
    ]
