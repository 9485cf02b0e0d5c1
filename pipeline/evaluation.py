"""Forecasts against what really happened. The daemon's reports and a replay's both come from here."""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from numpy.typing import NDArray

from pipeline import metrics
from pipeline.items import Stage
from pipeline.ledger import Ledger
from pipeline.ledger.results import compared

_POPULAR_FIELDS = ("popular", "p_popular", "final_score", "score_low", "score_high")
_ALL_FIELDS = (
    *_POPULAR_FIELDS,
    *("breakout", "p_breakout", "busy", "p_busy", "p_buried", "score", "comments", "final_comments"),
)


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


class PopularEvaluation(Struct, frozen=True):
    """How the main forecast did: the chance of being popular, and the range of the score."""

    community: str
    stage: Stage
    popular: metrics.Probabilities
    calls: metrics.Decisions  # Calling an item popular when that is more likely than not.
    score_range: RangeCoverage


class Evaluation(PopularEvaluation, frozen=True):
    """How every part of the forecasts did."""

    # Dumps hold removed posts unmarked, at a score of 1. They are easy to rank, and flatter the AUC.
    auc_without_score_1: float | None
    breakout: metrics.Probabilities
    buried: metrics.Probabilities | None  # Comments only.
    busy: metrics.Probabilities | None  # Posts only.
    score: CountErrors
    comments: CountErrors | None  # Posts only.


def evaluate(
    ledger: Ledger,
    community: str,
    stage: Stage,
    *,
    since: float = 0,
    until: float = math.inf,
    latest: int = -1,
) -> Evaluation | None:
    """Evaluate the forecasts of the items posted after `since` and up to `until`, or the latest so many.

    Return None if none of them has settled.
    """
    rows = compared(ledger, community, stage, since=since, until=until, latest=latest, fields=_ALL_FIELDS)
    if not len(rows):
        return None
    scores = rows["final_score"]
    with_comments = rows[~np.isnan(rows["final_comments"] + rows["comments"])]
    with_busy = rows[~np.isnan(rows["busy"] + rows["p_busy"])]
    return Evaluation(
        **asdict(_popular_evaluation(community, stage, rows)),
        auc_without_score_1=metrics.auc(rows["popular"][scores != 1], rows["p_popular"][scores != 1]),
        breakout=metrics.probabilities(rows["breakout"], rows["p_breakout"]),
        buried=metrics.probabilities(scores <= 0, rows["p_buried"]) if stage == "comment" else None,
        busy=metrics.probabilities(with_busy["busy"], with_busy["p_busy"]) if len(with_busy) else None,
        score=_count_errors(scores, rows["score"]),
        comments=_count_errors(with_comments["final_comments"], with_comments["comments"])
        if len(with_comments)
        else None,
    )


def evaluate_popular(
    ledger: Ledger, community: str, stage: Stage, *, since: float = 0, until: float = math.inf
) -> PopularEvaluation | None:
    """As `evaluate`, but only the main forecast, which is quicker."""
    rows = compared(ledger, community, stage, since=since, until=until, fields=_POPULAR_FIELDS)
    return _popular_evaluation(community, stage, rows) if len(rows) else None


def _popular_evaluation(community: str, stage: Stage, rows: NDArray[Any]) -> PopularEvaluation:
    return PopularEvaluation(
        community=community,
        stage=stage,
        popular=metrics.probabilities(rows["popular"], rows["p_popular"]),
        calls=metrics.decisions(rows["popular"], rows["p_popular"] >= 0.5),
        score_range=_range_coverage(rows["final_score"], rows["score_low"], rows["score_high"]),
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
