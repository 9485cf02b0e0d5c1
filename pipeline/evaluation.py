"""Forecasts against what really happened. The daemon's reports and a replay's both come from here."""

from collections.abc import Collection
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pipeline import metrics
from pipeline.items import Stage, kind_for
from pipeline.ledger import Ledger

_COMPARED = {
    "popular": "i.popular",
    "breakout": "i.breakout",
    "score": "i.score",
    "comments": "i.comments",
    "p_popular": "f.p_popular",
    "p_breakout": "f.p_breakout",
    "p_buried": "f.p_buried",
    "median": "f.score",
    "low": "f.score_low",
    "high": "f.score_high",
    "expected_comments": "f.comments",
}


class Amounts(Struct, frozen=True):
    """A forecast number against the real one. The baseline always gives the sample's median."""

    n: int
    spearman: float | None
    mean_error: float
    baseline_mean_error: float


class Range(Struct, frozen=True):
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
    score: Amounts
    score_range: Range
    comments: Amounts | None


def compared(
    ledger: Ledger,
    community: str,
    stage: Stage,
    *,
    since: float = 0,
    latest: int = -1,
    model: str | None = None,
    fields: Collection[str] = _COMPARED.keys(),
) -> NDArray[Any]:
    """A record for each forecast of an item posted after `since` that has settled, newest first."""
    rows = ledger.db.execute(
        f"""SELECT {", ".join(_COMPARED[field] for field in fields)}
           FROM items i CROSS JOIN forecasts f ON f.item = i.id
           WHERE i.community = ? AND i.kind = ? AND i.created > ? AND i.popular NOTNULL
                 AND (f.age_s > 0) = ? AND f.model = ifnull(?, f.model)
           ORDER BY i.created DESC LIMIT ?""",
        [community, kind_for(stage), since, stage == "reading", model, latest],
    )
    return np.fromiter(rows, [(field, float) for field in fields])


def evaluate(
    ledger: Ledger, community: str, stage: Stage, *, since: float = 0, latest: int = -1
) -> Evaluation | None:
    """Judge the settled forecasts since a time, or the latest so many. None if there are none."""
    rows = compared(ledger, community, stage, since=since, latest=latest)
    if not len(rows):
        return None
    counted = rows[~np.isnan(rows["comments"] + rows["expected_comments"])]
    return Evaluation(
        community=community,
        stage=stage,
        popular=metrics.probabilities(rows["popular"], rows["p_popular"]),
        calls=metrics.decisions(rows["popular"], rows["p_popular"] >= 0.5),
        breakout=metrics.probabilities(rows["breakout"], rows["p_breakout"]),
        buried=metrics.probabilities(rows["score"] <= 0, rows["p_buried"]) if stage == "comment" else None,
        score=_amounts(rows["score"], rows["median"]),
        score_range=_range(rows["score"], rows["low"], rows["high"]),
        comments=_amounts(counted["comments"], counted["expected_comments"]) if len(counted) else None,
    )


def _amounts(actual: NDArray[Any], expected: NDArray[Any]) -> Amounts:
    errors = (float(np.abs(actual - guess).mean()) for guess in (expected, np.median(actual)))
    return Amounts(len(actual), metrics.spearman(actual, expected), *errors)


def _range(actual: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> Range:
    usual_low, usual_high = np.quantile(actual, [0.1, 0.9]).tolist()
    return Range(
        n=len(actual),
        coverage=float(np.mean((low <= actual) & (actual <= high))),
        median_width=float(np.median(high - low)),
        baseline_coverage=float(np.mean((usual_low <= actual) & (actual <= usual_high))),
        baseline_width=usual_high - usual_low,
    )
