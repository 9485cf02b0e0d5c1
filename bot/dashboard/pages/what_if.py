"""The bot's own answer to "right how often?" and "how many a day?", before a team commits to them."""

from dataclasses import dataclass
from typing import Any

from bot.actions.alerts import max_age_s, what_if
from bot.actions.outcomes import alert_counts
from bot.config.alerts import AlertSettings
from bot.dashboard.context import PageContext
from pipeline.ledger import Ledger
from pipeline.ledger.thresholds import Threshold
from pipeline.periods import last_days
from pipeline.signals.definitions import SIGNALS
from pipeline.signals.history import SignalHistory, WhatIf
from pipeline.signals.thresholds import find_threshold

_RECENT_DAYS = 30
_OFFERED_PRECISIONS = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True)
class Answer:
    precision: float  # The one that was asked for.
    threshold: Threshold
    past: WhatIf | None  # What the threshold would have raised. None if the signal would be silent.
    held_back: int = 0  # How many more reached the threshold, but were over a cap or in an alerted thread.


def page(ctx: PageContext) -> dict[str, Any]:
    signal = SIGNALS[ctx.choice("signal", list(SIGNALS))]
    settings = ctx.settings.alerts[signal.name]
    percent = ctx.number("right", 0, 99)
    precision = settings.precision if percent is None else round(percent / 100, 8)
    per_day = round(ctx.number("per_day", 1, 999_999) or settings.per_day)
    # A demo's later forecasts are made from invented growth, which gives the final score away.
    fresh_for_s = 0 if ctx.demo else max_age_s(signal, settings)
    history = SignalHistory.load(ctx.ledger, ctx.community, signal, fresh_for_s=fresh_for_s)
    answers = {
        each: _answer(
            ctx.ledger, history, settings.model_copy(update={"precision": each, "per_day": per_day})
        )
        for each in sorted({precision, *_OFFERED_PRECISIONS})
    }
    wanted = {"precision": precision, "per_day": per_day}
    changed = [f"{signal.name}.{key}" for key, value in wanted.items() if value != getattr(settings, key)]
    recent_period = last_days(ctx.ledger, ctx.community, _RECENT_DAYS)
    return {
        "titles": {name: each.title for name, each in SIGNALS.items()},
        "signal": signal,
        "settings": settings,
        "per_day": per_day,
        "history": history,
        "answer": answers[precision],
        "answers": answers.values(),
        "recent_days": _RECENT_DAYS,
        "recent": alert_counts(ctx.ledger, ctx.community, signal.name, recent_period),
        "changed": changed,
        "is_locked": any(map(ctx.config.dashboard.is_locked, changed)),
    }


def _answer(ledger: Ledger, history: SignalHistory, settings: AlertSettings) -> Answer:
    threshold = find_threshold(history, precision=settings.precision, per_day=settings.per_day)
    if threshold.value is None:
        return Answer(settings.precision, threshold, None)
    past = what_if(ledger, history, threshold.value, settings)
    return Answer(settings.precision, threshold, past, len(history.alerts(threshold.value)) - past.alerts)
