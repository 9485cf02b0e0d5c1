"""How the forecasts have turned out."""

from typing import Any

from markupsafe import Markup

from bot.dashboard.context import PageContext
from bot.dashboard.pages.what_if import current_threshold, load_track
from pipeline import charts
from pipeline.clock import DAY
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import Stage, kind_for
from pipeline.ledger import browsing, registry
from pipeline.signals.definitions import BREAKOUT, OVERLOOKED, TROUBLE, Signal

_MISSES = 5
_STRETCHES = 40
_VIEWS: dict[Stage, str] = {"post": "New posts", "reading": "After early votes", "comment": "Comments"}
_SIGNALS = {"post": BREAKOUT, "reading": OVERLOOKED, "comment": TROUBLE}


def page(ctx: PageContext) -> dict[str, Any]:
    # A demo's later forecasts are made from invented growth, which gives the final score away.
    views = {stage: name for stage, name in _VIEWS.items() if not (ctx.demo and stage == "reading")}
    stage = ctx.choice("of", list(views))
    evaluation = evaluate(ctx.ledger, ctx.community, stage, latest=browsing.MAX_ITEMS)
    details = _forecasts(ctx, evaluation) | _alerts(ctx, _SIGNALS[stage]) if evaluation else {}
    return {"views": views, "view": stage, "evaluation": evaluation} | details


def _alerts(ctx: PageContext, signal: Signal) -> dict[str, Any]:
    track = load_track(ctx, signal)
    threshold = current_threshold(ctx, track)
    alerts = None if threshold.value is None else track.what_if(threshold.value)
    return {"signal": signal, "threshold": threshold, "alerts": alerts}


def _forecasts(ctx: PageContext, evaluation: Evaluation) -> dict[str, Any]:
    ledger, community, stage = ctx.ledger, ctx.community, evaluation.stage
    return {
        "calibration": _calibration(evaluation),
        "confusion": charts.grid(
            "Calls against what happened",
            [row[::-1] for row in evaluation.calls.confusion[::-1]],
            rows=["Was popular", "Was not"],
            columns=["Called popular", "Called ordinary"],
        ),
        "over_time": None if stage == "reading" else _over_time(ctx, stage),
        "overrated": browsing.misses(ledger, community, stage, popular=False, most=_MISSES),
        "underrated": browsing.misses(ledger, community, stage, popular=True, most=_MISSES),
    }


def _calibration(evaluation: Evaluation) -> Markup:
    points = [(tenth.forecast, tenth.observed) for tenth in evaluation.popular.calibration]
    return charts.plot(
        "The chance that was given, against how often it came true",
        [
            charts.Series("Perfect", [(0, 0), (1, 1)], "baseline"),
            charts.Series("Updraft", points, "dotted-line", tone=1),
        ],
        x=charts.Axis("Chance given", charts.percent),
        y=charts.Axis("Turned out popular", charts.percent),
        height_px=190,
    )


def _over_time(ctx: PageContext, stage: Stage) -> Markup:
    stretches = browsing.accuracy_over_time(ctx.ledger, ctx.community, kind_for(stage), _STRETCHES)
    days = (stretches[-1][0] - stretches[0][0]) / DAY if stretches else 0
    cards = registry.cards(ctx.ledger, ctx.community, stage)
    return charts.plot(
        "The share of calls that were right, over time",
        [
            charts.Series(
                "Always saying “ordinary”", [(at, plain) for at, _, plain in stretches], "baseline"
            ),
            charts.Series("Updraft", [(at, right) for at, right, _ in stretches], tone=1),
        ],
        marks=[charts.Mark("Retrained", card.trained_at) for card in cards if card.cause != "first"],
        x=charts.Axis(label=charts.month if days > 200 else charts.date),
        y=charts.Axis("Called right", charts.percent, low=0.6, high=0.9),
    )
