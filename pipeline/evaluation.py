"""Forecasts against what really happened. The daemon's reports and a replay's both come from here."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pipeline import metrics
from pipeline.items import Stage
from pipeline.ledger import Ledger
from pipeline.ledger.results import compared


class CountErrors(Struct, frozen=True):
    """How far a forecast score or count was from the real one. The baseline is always the median."""

    n: int
    spearman: float | None
    mean_error: float
    baseline_mean_error: float


class RangeCoverage(Struct, frozen=True):
    """How often the 80% range held. The baseline always gives the sample's middle 80%."""

    n: int
    coverage: float
    median_width: float
    baseline_coverage: float
    baseline_width: float


class Evaluation(Struct, frozen=True):
    community: str
    stage: Stage
    popular: metrics.Probabilities
    calls: metrics.Decisions  # Calling an item popular when that is more likely than not.
    breakout: metrics.Probabilities
    buried: metrics.Probabilities | None
    score: CountErrors
    score_range: RangeCoverage
    comments: CountErrors | None


def evaluate(
    ledger: Ledger, community: str, stage: Stage, *, since: float = 0, latest: int = -1
) -> Evaluation | None:
    """Evaluate the forecasts of items posted after `since`, or the latest so many. None if none settled."""
    rows = compared(ledger, community, stage, since=since, latest=latest)
    if not len(rows):
        return None
    with_comments = rows[~np.isnan(rows["comments"] + rows["expected_comments"])]
    return Evaluation(
        community=community,
        stage=stage,
        popular=metrics.probabilities(rows["popular"], rows["p_popular"]),
        calls=metrics.decisions(rows["popular"], rows["p_popular"] >= 0.5),
        breakout=metrics.probabilities(rows["breakout"], rows["p_breakout"]),
        buried=metrics.probabilities(rows["score"] <= 0, rows["p_buried"]) if stage == "comment" else None,
        score=_count_errors(rows["score"], rows["median"]),
        score_range=_range_coverage(rows["score"], rows["low"], rows["high"]),
        comments=_count_errors(with_comments["comments"], with_comments["expected_comments"])
        if len(with_comments)
        else None,
    )


def _count_errors(actual: NDArray[Any], expected: NDArray[Any]) -> CountErrors:
    return CountErrors(
        n=len(actual),
        spearman=metrics.spearman(actual, expected),
        mean_error=float(np.abs(actual - expected).mean()),
        baseline_mean_error=float(np.abs(actual - np.median(actual)).mean()),
    )


def _range_coverage(actual: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> RangeCoverage:
    usual_low, usual_high = np.quantile(actual, [0.1, 0.9]).tolist()
    return RangeCoverage(
        n=len(actual),
        coverage=float(np.mean((low <= actual) & (actual <= high))),
        median_width=float(np.median(high - low)),
        baseline_coverage=float(np.mean((usual_low <= actual) & (actual <= usual_high))),
        baseline_width=usual_high - usual_low,
    )
