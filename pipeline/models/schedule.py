"""When to train: at first, on schedule, as history grows, and early when forecasts slip."""

import numpy as np

from pipeline import metrics
from pipeline.clock import DAY
from pipeline.evaluation import compared
from pipeline.items import STAGES, Stage
from pipeline.ledger import Ledger, communities, items, registry
from pipeline.ledger.registry import Cause, ModelCard, TrainingJob
from pipeline.models.examples import MOST_ROWS, count_since
from pipeline.models.fitting import FEWEST_ITEMS, FEWEST_TRIAL_ITEMS
from pipeline.settings import ForecastSettings

GROWTH = 0.33
RETRY = 0.25  # Of the schedule, after a training that changed nothing.
REST_S = DAY  # The least time between trainings, once a champion serves.

WATCHED_ROWS = (150, 1000)  # The fewest and most recent forecasts by which a champion is watched.
AUC_SLIP = 0.05
RATE_SLIP = 0.05
# Comments in one thread, and readings of one post, share their luck, so their figures swing further.
CLUSTERING: dict[Stage, float] = {"post": 1, "reading": 2, "comment": 3}


def trainings_due(ledger: Ledger, settings: ForecastSettings, now: float) -> list[TrainingJob]:
    return [
        TrainingJob(community, stage, now, cause)
        for community in items.communities(ledger)
        for stage in STAGES
        if (cause := _cause(ledger, community, stage, settings, now))
    ]


def _cause(
    ledger: Ledger, community: str, stage: Stage, settings: ForecastSettings, now: float
) -> Cause | None:
    def gained(since: float, wanted: int) -> bool:
        return count_since(ledger, community, stage, since, wanted) >= wanted

    last = next(iter(registry.cards(ledger, community, stage, latest=1)), None)
    if last is None:
        return "first" if gained(0, FEWEST_ITEMS) else None
    champion = registry.champion(ledger, community, stage)
    every_s, waited_s = settings.retrain_every.total_seconds(), now - last.trained_at
    # A failed training read nothing, so what is new is reckoned from when it ran.
    since = last.through or last.trained_at - settings.settle_after_s
    if (champion and waited_s < min(REST_S, every_s)) or not gained(since, FEWEST_TRIAL_ITEMS):
        return None
    if champion is None:
        return "first" if waited_s >= every_s or gained(since, int(GROWTH / 2 * last.items)) else None
    if waited_s >= every_s * (RETRY if last.status in ("refused", "failed") else 1):
        return "schedule"
    # Growth starts from nothing where a replay ends, so that live running is learned from quickly.
    size = last.items if since > communities.replay_end(ledger, community) else 0
    if size < MOST_ROWS * (1 - GROWTH) and gained(since, int(GROWTH * size)):
        return "growth"
    return "slipped" if _has_slipped(ledger, champion, since) else None


def _has_slipped(ledger: Ledger, champion: ModelCard, since: float) -> bool:
    """Whether ranking or calibration has fallen short of the card by more than chance explains."""
    fewest, most = WATCHED_ROWS
    rows = compared(
        ledger,
        champion.community,
        champion.stage,
        since=since,
        latest=most,
        model=champion.name,
        fields=("popular", "p_popular"),
    )
    # A sudden change shows first in the newest few; a mild one only in many.
    return len(rows) >= fewest and any(
        _is_poor(rows[:size], champion) for size in {len(rows), max(len(rows) // 5, fewest)}
    )


def _is_poor(rows: np.ndarray, champion: ModelCard) -> bool:
    truth, chances = rows["popular"], rows["p_popular"]
    doubt = CLUSTERING[champion.stage]
    promised, achieved = champion.trials[0].auc, metrics.auc(truth, chances)
    if (
        promised
        and achieved is not None
        and achieved < promised - AUC_SLIP - 2 * doubt * metrics.auc_error(truth)
    ):
        return True
    rate_error = np.sqrt(np.sum(chances * (1 - chances))) / len(rows)
    return bool(abs(truth.mean() - chances.mean()) > RATE_SLIP + 3 * doubt * rate_error)
