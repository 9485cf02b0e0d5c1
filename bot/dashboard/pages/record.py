"""How the forecasts have turned out."""

from typing import Any

from markupsafe import Markup

from bot.dashboard.pages.what_if import in_force, track_of
from bot.dashboard.visit import Visit
from pipeline import charts
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import STAGES, Stage, kind_for
from pipeline.ledger import browsing
from pipeline.models import registry
from pipeline.signals.definitions import SIGNALS

_MISSES = 5
_STRETCHES = 40
_VIEWS = {"post": "New posts", "reading": "After early votes", "comment": "Comments", "alerts": "Alerts"}


def page(visit: Visit) -> dict[str, Any]:
    # A demo's later forecasts are made from invented growth, which gives the final score away.
    views = {key: name for key, name in _VIEWS.items() if not (visit.demo and key == "reading")}
    view = visit.choice("of", list(views))
    stage = next((stage for stage in STAGES if stage == view), None)
    return {"views": views, "view": view} | (_forecasts(visit, stage) if stage else _alerts(visit))


def _alerts(visit: Visit) -> dict[str, Any]:
    rows = []
    for signal in SIGNALS.values():
        track = track_of(visit, signal)
        threshold = in_force(visit, track)
        rows.append((signal, threshold, None if threshold.value is None else track.what_if(threshold.value)))
    return {"signals": rows}


def _forecasts(visit: Visit, stage: Stage) -> dict[str, Any]:
    ledger, community = visit.ledger, visit.community
    if (evaluation := evaluate(ledger, community, stage, latest=browsing.LOOK_BACK)) is None:
        return {"evaluation": None}
    return {
        "evaluation": evaluation,
        "calibration": _calibration(evaluation),
        "confusion": charts.grid(
            "Calls against what happened",
            [row[::-1] for row in evaluation.calls.confusion[::-1]],
            rows=["Was popular", "Was not"],
            columns=["Called popular", "Called ordinary"],
        ),
        "over_time": None if stage == "reading" else _over_time(visit, stage),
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


def _over_time(visit: Visit, stage: Stage) -> Markup:
    stretches = browsing.accuracy_over_time(visit.ledger, visit.community, kind_for(stage), _STRETCHES)
    cards = registry.cards(visit.ledger, visit.community, stage)
    return charts.plot(
        "The share of calls that were right, over time",
        [
            charts.Series(
                "Always saying “ordinary”", [(at, plain) for at, _, plain in stretches], "baseline"
            ),
            charts.Series("Updraft", [(at, right) for at, right, _ in stretches], tone=1),
        ],
        marks=[charts.Mark("Retrained", card.trained_at) for card in cards],
        x=charts.Axis(label=charts.date),
        y=charts.Axis("Called right", charts.percent, low=0.6, high=0.9),
    )
