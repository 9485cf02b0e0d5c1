"""One item: its score so far against the forecast range, the reasons, and what the bot did."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from markupsafe import Markup

from bot.dashboard.action_rows import action_rows
from bot.dashboard.context import PageContext
from pipeline import charts
from pipeline.clock import HOUR, MINUTE
from pipeline.engine import Engine
from pipeline.evidence import Evidence, evidence_for
from pipeline.items import Forecast, Item, Kind, Outcome, Reading
from pipeline.ledger import actions, browsing, forecasts
from pipeline.models.reasons import reasons_for

_MOST_TICKS = 6
_OUTCOMES: dict[Kind, dict[Outcome, str]] = {
    "post": {"popular": "Top 25%", "breakout": "Top 5%", "busy": "Busy"},
    "comment": {"popular": "Top 25%", "breakout": "Top 5%", "buried": "Buried"},
}


def evidence(ctx: PageContext, item: Item, engine: Engine | None) -> Evidence | None:
    """Return the words and similar posts behind a forecast. Call it on the engine's thread."""
    if engine is None or not forecasts.of_item(ctx.ledger, item.name):
        return None
    return evidence_for(engine, item, _outcome_at_hand(ctx, item))


def page(ctx: PageContext, item: Item, evidence: Evidence | None) -> dict[str, Any]:
    ledger, explained = ctx.ledger, _outcome_at_hand(ctx, item)
    made, readings = forecasts.of_item(ledger, item.name), browsing.readings(ledger, item.name)
    outcome = browsing.outcome(ledger, item.name)
    final_age_s = max([ctx.config.forecast.settle_after_s, *(reading.age_s + 1 for reading in readings)])
    return {
        "item": item,
        "outcome": outcome,
        "forecasts": made,
        "readings": {reading.age_s: reading for reading in readings},
        "outcomes": _OUTCOMES[item.kind],
        "explained": explained,
        "reasons": reasons_for(ledger, ctx.models, made[-1], outcome=explained) if made else [],
        "evidence": evidence,
        "chart": _chart(made, [*readings, Reading(item.name, final_age_s, outcome.score)]) if made else None,
        "action_rows": action_rows(ctx, actions.of_items(ledger, [item.name])),
    }


def _outcome_at_hand(ctx: PageContext, item: Item) -> Outcome:
    """Return the outcome that the visitor came to see, such as "buried" from the Trouble list."""
    return ctx.choice("why", list(_OUTCOMES[item.kind]))


def _chart(made: Sequence[Forecast], readings: Sequence[Reading]) -> Markup:
    """Plot scores and forecasts by age. Ages are evenly spaced, so that the first hour stays readable."""
    ages = sorted({0, *(each.age_s for each in readings)})
    held = {place: f for f in made for place, age_s in enumerate(ages) if f.age_s <= age_s}
    scores = [(ages.index(reading.age_s), reading.score) for reading in readings]
    return charts.plot(
        "The score so far, against the forecast of the final score",
        [
            charts.Series("Forecast of the final score", [(x, f.score) for x, f in held.items()]),
            charts.Series("Real score", scores, "dotted-line"),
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
