"""The bot's own answer to "right how often?" and "how many a day?", before a team commits to them."""

from dataclasses import dataclass
from typing import Any

from bot.actions.alerts import max_age_s
from bot.actions.outcomes import alert_counts
from bot.dashboard.context import PageContext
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


def page(ctx: PageContext) -> dict[str, Any]:
    signal = SIGNALS[ctx.choice("signal", list(SIGNALS))]
    settings = ctx.settings.alerts[signal.name]
    percent = ctx.number("right", 0, 99)
    precision = settings.precision if percent is None else round(percent / 100, 8)
    per_day = round(ctx.number("per_day", 1, 999_999) or settings.per_day)
    # A demo's later forecasts are made from invented growth, which gives the final score away.
    fresh_for_s = 0 if ctx.demo else max_age_s(signal, settings)
    history = SignalHistory.load(ctx.ledger, ctx.community, signal, fresh_for_s=fresh_for_s)
    answers = {each: _answer(history, each, per_day) for each in sorted({precision, *_OFFERED_PRECISIONS})}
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


def _answer(history: SignalHistory, precision: float, per_day: int) -> Answer:
    threshold = find_threshold(history, precision=precision, per_day=per_day)
    return Answer(precision, threshold, None if threshold.value is None else history.what_if(threshold.value))
