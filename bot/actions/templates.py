"""Filling message templates from a forecast."""

import re
from collections.abc import Mapping
from string import Template

from bot.config.templates import POST_PLACEHOLDERS
from pipeline.engine import Engine
from pipeline.items import Forecast
from pipeline.models.reasons import reasons_for

_MAX_REASONS = 2


def forecast_values(community: str, forecast: Forecast, chance: float) -> dict[str, object]:
    """Return the values of the placeholders that depend on the forecast alone."""
    return {
        "percent": min(99, round(100 * chance)),
        "odds": f"{min(9, max(1, round(10 * chance)))} in 10",
        "score": forecast.score,
        "score_low": forecast.score_low,
        "score_high": forecast.score_high,
        "comments": round(forecast.comments or 0),
        "subreddit": community,
    }


def reasons_clause(engine: Engine, forecast: Forecast, *, buried: bool = False) -> str:
    """Return the strongest reasons that count towards the outcome, as part of a sentence."""
    reasons = reasons_for(engine.ledger, engine.models, forecast, buried=buried)
    in_favour = [reason.text for reason in reasons if reason.effect > 0]
    return "; ".join(in_favour[:_MAX_REASONS]) or "no one cause stands out"


def fill(template: str, values: Mapping[str, object]) -> str:
    return Template(template).substitute(values)


def uses(template: str, placeholder: str) -> bool:
    return placeholder in Template(template).get_identifiers()


def matches(template: str, text: str) -> bool:
    """Return whether some forecast would fill the template to give this text."""
    literal_parts = fill(template, dict.fromkeys(POST_PLACEHOLDERS, "\0")).split("\0")
    return re.fullmatch(r"-?\w+(?: in 10)?".join(map(re.escape, literal_parts)), text) is not None
