"""What another threshold would have made of the settled record."""

from typing import Any

from markupsafe import Markup

from bot.dashboard.context import PageContext
from pipeline import charts
from pipeline.ledger import thresholds
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.definitions import SIGNALS, Signal
from pipeline.signals.history import SignalHistory
from pipeline.signals.thresholds import find_threshold

_STEPS = range(10, 100, 10)


def page(ctx: PageContext) -> dict[str, Any]:
    signal = SIGNALS[ctx.choice("signal", list(SIGNALS))]
    track = load_track(ctx, signal)
    threshold = current_threshold(ctx, track)
    asked = ctx.number("at", 0, 100)
    chosen = track.what_if((threshold.value or signal.floor) if asked is None else asked / 100)
    precision, rate = _charts(track, chosen.threshold)
    return {
        "titles": {name: each.title for name, each in SIGNALS.items()},
        "signal": signal,
        "threshold": threshold,
        "percent": round(100 * chosen.threshold, 1),
        "steps": _STEPS,
        "track": track,
        "chosen": chosen,
        "precision": precision,
        "rate": rate,
    }


def load_track(ctx: PageContext, signal: Signal) -> SignalHistory:
    """In a demo, only forecasts made at posting count, since later ones rest on invented growth."""
    fresh_for_s = 0 if ctx.demo else ctx.alert_settings(signal.name).stale_after.total_seconds()
    settle_after_s = ctx.config.forecast.settle_after_s
    return SignalHistory.load(
        ctx.ledger, ctx.community, signal, fresh_for_s=fresh_for_s, settle_after_s=settle_after_s
    )


def current_threshold(ctx: PageContext, track: SignalHistory) -> Threshold:
    """Return the daemon's threshold or, where no daemon has run, the one that it would choose."""
    if recorded := thresholds.current(ctx.ledger, ctx.community).get(track.signal.name):
        return recorded
    settings = ctx.alert_settings(track.signal.name)
    return find_threshold(track, precision=settings.precision, per_day=settings.per_day)


def _charts(track: SignalHistory, chosen: float) -> tuple[Markup, Markup]:
    outcomes = [track.what_if(percent / 100) for percent in range(5, 100, 5)]
    marks, x_axis = [charts.Mark("Chosen", chosen)], charts.Axis("Threshold", charts.percent, low=0, high=1)
    precision = charts.plot(
        "Alerts that were right, and cases caught, at each threshold",
        [
            charts.Series("Cases caught", [(each.threshold, each.recall) for each in outcomes], tone=3),
            charts.Series("Alerts right", [(each.threshold, each.precision) for each in outcomes], tone=1),
        ],
        marks=marks,
        x=x_axis,
        y=charts.Axis(label=charts.percent, low=0, high=1),
        height_px=170,
    )
    rate = charts.plot(
        "Alerts a day at each threshold",
        [charts.Series("Alerts a day", [(each.threshold, each.per_day) for each in outcomes], tone=2)],
        marks=marks,
        x=x_axis,
        y=charts.Axis(low=0),
        height_px=170,
    )
    return precision, rate
