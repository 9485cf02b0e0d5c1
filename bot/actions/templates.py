"""Filling message templates from a forecast."""

import re
from collections.abc import Mapping
from string import Template

from bot.config.templates import POST_PLACEHOLDERS
from bot.forums import naming
from pipeline.engine import Engine
from pipeline.items import Forecast, Outcome
from pipeline.models.reasons import reasons_for

_MAX_REASONS = 2
_PLURAL_OF_ONE = re.compile(r"(?<![\w,.])(1 (?:point|comment))s\b")


def forecast_values(community: str, forecast: Forecast, chance: float) -> dict[str, object]:
    """Return the values of the placeholders that depend on the forecast alone."""
    scores = {"score": forecast.score, "score_low": forecast.score_low, "score_high": forecast.score_high}
    return chance_values(community, chance) | scores | {"comments": round(forecast.comments or 0)}


def chance_values(community: str, chance: float) -> dict[str, object]:
    odds = f"{min(9, max(1, round(10 * chance)))} in 10"
    return community_values(community) | {"percent": min(99, round(100 * chance)), "odds": odds}


def community_values(community: str) -> dict[str, object]:
    return {"community": naming.community_label(community), "subreddit": community}


def reasons_clause(engine: Engine, forecast: Forecast, outcome: Outcome) -> str:
    """Return the strongest reasons that count towards the outcome, as part of a sentence."""
    reasons = reasons_for(engine.ledger, engine.models, forecast, outcome=outcome)
    in_favour = [reason.text for reason in reasons if reason.effect > 0]
    return "; ".join(in_favour[:_MAX_REASONS]) or "no one cause stands out"


def fill(template: str, values: Mapping[str, object]) -> str:
    """Substitute the values. Where that gives "1 points" or "1 comments", make the noun singular."""
    return _PLURAL_OF_ONE.sub(r"\1", Template(template).substitute(values))


def placeholders(template: str) -> list[str]:
    return Template(template).get_identifiers()


def matches(template: str, text: str) -> bool:
    """Return whether some forecast would fill the template to give this text."""
    literal_parts = fill(template, dict.fromkeys(POST_PLACEHOLDERS, "\0")).split("\0")
    pattern = r"(?:-?\w+|[r!]\S+)(?: in 10)?".join(map(re.escape, literal_parts))
    return re.fullmatch(re.sub("(point|comment)s", r"\1s?", pattern), text) is not None
