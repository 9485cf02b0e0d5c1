"""Turning a model's predictions into forecasts: in points, and consistent with what has been seen so far."""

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
    prediction = champion.model.predict(columns)
    # The first two are NaN at posting.
    seen, so_far, busy_bar = matrix_of(columns, ["votes.score", "discussion.comments", "busy_bar.comments"]).T
    chances = np.array([prediction.p_popular, prediction.p_breakout])
    scores = np.ones(prediction.percentiles.shape, int)
    past_bar = np.zeros(chances.shape, bool)
    for bar, rows in bars.scores["comment" if champion.model.of_comments else "post"].over(created):
        scores[:, rows] = bar.score_at(prediction.percentiles[:, rows])
        past_bar[:, rows] = seen[rows] > bar.popular + BAR_MARGIN, seen[rows] > bar.breakout + BAR_MARGIN
    chances[past_bar] = MIN_CHANCE_PAST_BAR + (1 - MIN_CHANCE_PAST_BAR) * chances[past_bar]
    established = seen >= ESTABLISHED_SCORE
    scores[:, established] = np.maximum(scores[:, established], np.outer(MIN_GROWTH, seen[established]))

    verdicts: Sequence[bool | None] = sensitive or [None] * len(names)
    figures = zip(
        names,
        ages_s or [0.0] * len(names),
        *chances.astype(float).round(5).tolist(),
        _rounded_or_none(prediction.p_buried, 5),
        _rounded_or_none(np.where(so_far > busy_bar, 1, prediction.p_busy), 5),
        *scores.tolist(),
        _rounded_or_none(np.maximum(prediction.comments, np.nan_to_num(so_far)), 1),
        verdicts,
        strict=True,
    )
    return [
        Forecast(
            name=name,
            age_s=age_s,
            p_popular=popular,
            p_breakout=breakout,
            p_buried=buried,
            p_busy=busy,
            score=median,
            score_low=low,
            score_high=high,
            comments=comments,
            sensitive=withheld,
            model=champion.name,
        )
        for name, age_s, popular, breakout, buried, busy, low, median, high, comments, withheld in figures
    ]


def _rounded_or_none(values: Array, decimals: int) -> list[float | None]:
    return [None if isnan(value) else value for value in values.astype(float).round(decimals).tolist()]
