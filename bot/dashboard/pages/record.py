"""How the alerts and forecasts of one period turned out. `updraft report` and the digest use the same one."""

from typing import Any

from markupsafe import Markup

from bot.actions.outcomes import alert_counts, count_revivals, describe_revivals
from bot.dashboard.context import PageContext
from pipeline import charts
from pipeline.clock import DAY
from pipeline.evaluation import PopularEvaluation, evaluate_popular
from pipeline.items import Stage, kind_for
from pipeline.ledger import browsing, registry
from pipeline.periods import DEFAULT_DAYS, MAX_DAYS, Period, last_days
from pipeline.signals.definitions import SIGNALS

_MISSES = 5
_CHART_POINTS = 40
_OFFERED_DAYS = (7, 30, 90, 365)
_STAGES: dict[Stage, str] = {"post": "New posts", "reading": "Later forecasts", "comment": "Comments"}


def page(ctx: PageContext) -> dict[str, Any]:
    days = round(ctx.number("days", 1, MAX_DAYS) or DEFAULT_DAYS)
    period = last_days(ctx.ledger, ctx.community, days)
    stages = dict(_STAGES)
    # A demo's later forecasts are made from invented growth, which gives the final score away.
    if ctx.demo or not browsing.has_later_forecasts(ctx.ledger, ctx.community):
        del stages["reading"]
    stage = ctx.choice("of", list(stages))
    evaluation = evaluate_popular(ctx.ledger, ctx.community, stage, since=period.since, until=period.until)
    revivals = count_revivals(ctx.ledger, ctx.community, period)
    values = {
        "days": days,
        "offered_days": [(each, f"{each} days") for each in _OFFERED_DAYS],
        "period": period,
        "alerts": [
            (each, alert_counts(ctx.ledger, ctx.community, name, period)) for name, each in SIGNALS.items()
        ],
        "revivals": describe_revivals(revivals) if revivals else "",
        "stages": stages,
        "stage": stage,
        "evaluation": evaluation,
    }
    return values | _details(ctx, period, evaluation) if evaluation else values


def _details(ctx: PageContext, period: Period, evaluation: PopularEvaluation) -> dict[str, Any]:
    ledger, community, stage = ctx.ledger, ctx.community, evaluation.stage
    return {
        "calibration": _calibration(evaluation),
        "confusion": charts.grid(
            "Calls against what happened",
            [row[::-1] for row in evaluation.calls.confusion[::-1]],
            rows=["Was popular", "Was not"],
            columns=["Called popular", "Called ordinary"],
        ),
        "over_time": None if stage == "reading" else _over_time(ctx, period, stage),
        "overrated": browsing.misses(ledger, community, stage, period.since, popular=False, most=_MISSES),
        "underrated": browsing.misses(ledger, community, stage, period.since, popular=True, most=_MISSES),
    }


def _calibration(evaluation: PopularEvaluation) -> Markup:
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


def _over_time(ctx: PageContext, period: Period, stage: Stage) -> Markup | None:
    points = browsing.accuracy_over_time(
        ctx.ledger, ctx.community, kind_for(stage), period.since, _CHART_POINTS
    )
    if len(points) < 2:
        return None
    first, last = points[0][0], points[-1][0]
    cards = registry.cards(ctx.ledger, ctx.community, stage)
    retrained = [
        card.trained_at for card in cards if card.cause != "first" and first <= card.trained_at <= last
    ]
    return charts.plot(
        "The share of calls that were right, over time",
        [
            charts.Series("Always saying “ordinary”", [(at, plain) for at, _, plain in points], "baseline"),
            charts.Series("Updraft", [(at, right) for at, right, _ in points], tone=1),
        ],
        marks=[charts.Mark("Retrained", at) for at in retrained],
        x=charts.Axis(label=charts.month if last - first > 200 * DAY else charts.date),
        y=charts.Axis("Called right", charts.percent, low=0.6, high=0.9),
    )
