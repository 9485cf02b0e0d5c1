"""When to train: for a first model, on schedule, as history grows, and early when forecasts slip."""

from collections.abc import Container
from itertools import product

import numpy as np

from pipeline import metrics
from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.items import STAGES, Stage
from pipeline.ledger import Ledger, communities, items, registry, results
from pipeline.ledger.examples import MAX_ROWS, count_since
from pipeline.ledger.registry import Cause, ModelCard, TrainingJob
from pipeline.models.fitting import MIN_TRIAL_ITEMS, min_items
from pipeline.settings import ForecastSettings

GROWTH = 0.33  # Retrain when the history has grown by this share.
RETRY_SHARE = 0.25  # Of `retrain_every`: the wait after a training that was refused or failed.
MIN_INTERVAL_S = DAY  # Between trainings, once a champion serves.

# A champion has slipped if its recent AUC or mean forecast is off by this much more than chance explains.
AUC_SLIP = 0.05
RATE_SLIP = 0.05
MIN_MONITORED_ROWS, MAX_MONITORED_ROWS = 150, 1000
# Comments in one thread, and readings of one post, are not independent, so their standard errors are larger.
ERROR_FACTORS: dict[Stage, float] = {"post": 1, "reading": 2, "comment": 3}


def trainings_due(
    ledger: Ledger, settings: ForecastSettings, now: float, skip: Container[tuple[str, Stage]] = ()
) -> list[TrainingJob]:
    """Return the trainings that should run now, except for the communities and stages in `skip`."""
    jobs = []
    for community, stage in product(items.communities(ledger), STAGES):
        cause = None if (community, stage) in skip else _cause(ledger, community, stage, settings, now)
        if cause:
            jobs.append(TrainingJob(community, stage, now, cause))
    return jobs


def _cause(
    ledger: Ledger, community: str, stage: Stage, settings: ForecastSettings, now: float
) -> Cause | None:
    """Return why a model should be trained now, or None if it should not."""

    def has_settled(count: int, since: float) -> bool:
        return count_since(ledger, community, stage, since, count) >= count

    last = next(iter(registry.cards(ledger, community, stage, latest=1)), None)
    if last is None:
        return "first" if has_settled(min_items(ledger, community, stage, settings), since=0) else None
    champion = last if last.status == "champion" else registry.champion(ledger, community, stage)
    interval_s, waited_s = settings.retrain_every.total_seconds(), now - last.trained_at
    if champion and waited_s < min(MIN_INTERVAL_S, interval_s):
        return None
    # A failed training read nothing, so what is new is counted from when it ran.
    since = last.through or last.trained_at - settings.settle_after_s
    if not has_settled(MIN_TRIAL_ITEMS, since):
        return None
    if champion is None:
        return "first" if waited_s >= interval_s or has_settled(int(GROWTH / 2 * last.items), since) else None
    if last.status in ("refused", "failed"):
        interval_s *= RETRY_SHARE
    if waited_s >= interval_s:
        return "schedule"
    # Growth starts from nothing where a replay ends, so that live running is learned from quickly.
    size = last.items if since > communities.replay_end(ledger, community) else 0
    if size < MAX_ROWS * (1 - GROWTH) and has_settled(int(GROWTH * size), since):
        return "growth"
    return "slipped" if _has_slipped(ledger, champion, since) else None


def _has_slipped(ledger: Ledger, champion: ModelCard, since: float) -> bool:
    rows = results.compared(
        ledger,
        champion.community,
        champion.stage,
        since=since,
        latest=MAX_MONITORED_ROWS,
        model=champion.name,
        fields=("popular", "p_popular"),
    )
    if len(rows) < MIN_MONITORED_ROWS:
        return False
    # A sudden change shows first in the newest few rows, and a mild one only in many.
    sizes = {len(rows), max(len(rows) // 5, MIN_MONITORED_ROWS)}
    return any(_falls_short(rows[:size], champion) for size in sizes)


def _falls_short(rows: Array, champion: ModelCard) -> bool:
    """Return whether ranking or calibration is clearly worse on these rows than the champion's card says."""
    truth, chances = rows["popular"], rows["p_popular"]
    factor = ERROR_FACTORS[champion.stage]
    rate_error = factor * np.sqrt(np.sum(chances * (1 - chances))) / len(rows)
    if abs(truth.mean() - chances.mean()) > RATE_SLIP + 3 * rate_error:
        return True
    trial_auc = champion.trials[0].auc
    if trial_auc is None or truth.all() or not truth.any():
        return False
    lowest_auc = trial_auc - AUC_SLIP - 2 * factor * metrics.auc_error(truth)
    return (metrics.auc(truth, chances) or 0) < lowest_auc
