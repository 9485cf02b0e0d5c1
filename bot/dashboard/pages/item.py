"""One item: its score so far against the forecast range, the reasons, and what the bot did."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from markupsafe import Markup

from bot.dashboard.context import NotFoundError, PageContext
from pipeline import charts
from pipeline.clock import HOUR, MINUTE
from pipeline.items import Forecast, Reading
from pipeline.ledger import actions, browsing, forecasts, items
from pipeline.models.reasons import reasons_for

_MOST_TICKS = 6


def page(ctx: PageContext) -> dict[str, Any]:
    ledger, name = ctx.ledger, ctx.query["name"]
    if (item := items.find(ledger, [name]).get(name)) is None:
        raise NotFoundError("Updraft has no record of that post or comment.")
    ctx.community = item.community
    made, readings = forecasts.of_item(ledger, name), browsing.readings(ledger, name)
    outcome, settle_s = browsing.outcome(ledger, name), ctx.config.forecast.settle_after_s
    final = Reading(name, max([settle_s, *(reading.age_s + 1 for reading in readings)]), outcome.score)
    return {
        "item": item,
        "outcome": outcome,
        "forecasts": made,
        "scores": {reading.age_s: reading.score for reading in readings},
        "reasons": reasons_for(ledger, ctx.models, made[-1]) if made else [],
        "chart": _chart(made, [*readings, final]) if made else None,
        "actions": actions.of_items(ledger, [name]),
    }


def _chart(made: Sequence[Forecast], readings: Sequence[Reading]) -> Markup:
    """Plot scores and forecasts by age. Ages are evenly spaced, so that the first hour stays readable."""
    ages = sorted({0, *(each.age_s for each in readings)})
    held = {place: f for f in made for place, age_s in enumerate(ages) if f.age_s <= age_s}
    scores = [(ages.index(reading.age_s), reading.score) for reading in readings]
    return charts.plot(
        "The score so far, against the forecast of the final score",
        [
            charts.Series("Forecast of the final score", [(x, f.score) for x, f in held.items()]),
            charts.Series("Score so far", scores, "dotted-line"),
        ],
        bands=[charts.Band("Likely range", [(x, f.score_low, f.score_high) for x, f in held.items()])],
        x=charts.Axis(
            "Age",
            lambda place: _age(ages[round(place)]),
            ticks=range(0, len(ages), ceil(len(ages) / _MOST_TICKS)),
        ),
        y=charts.Axis("Points", low=0),
    )


def _age(seconds: float) -> str:
    return f"{round(seconds / HOUR, 1):g} h" if seconds >= HOUR else f"{seconds / MINUTE:.0f} min"
