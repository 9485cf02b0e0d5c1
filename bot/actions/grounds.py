"""A forecast's reasons, as part of a sentence."""

from pipeline.engine import Engine
from pipeline.items import Forecast
from pipeline.models.reasons import reasons_for

_MOST = 2


def grounds(engine: Engine, forecast: Forecast, *, buried: bool = False) -> str:
    """The strongest of those that count towards the outcome."""
    reasons = reasons_for(engine.ledger, engine.models, forecast, buried=buried)
    return (
        "; ".join([reason.text for reason in reasons if reason.effect > 0][:_MOST])
        or "no one cause stands out"
    )
