"""Fitting one model: hold out a trial, learn from the rest, calibrate, and judge the result on the trial.

One recipe serves every community. Its numbers were tuned on the means of `benchmarks.quality`.
"""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np
from scipy.special import expit

from pipeline import metrics
from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Stage
from pipeline.labels import Bar
from pipeline.ledger import Ledger
from pipeline.ledger.examples import Examples, count_since
from pipeline.ledger.registry import ModelCard, TrainingJob, TrialResult
from pipeline.models.linear import platt_scaling
from pipeline.models.model import (
    BREAKOUT_OUTPUT,
    COMMENT_COUNTS,
    PERCENTILE_CUTS,
    POPULAR_OUTPUT,
    NetworkModel,
    Parts,
    quantiles,
)
from pipeline.models.network import Network, Scaler
from pipeline.settings import ForecastSettings

# The trial. The newest items are also the best to learn from, so it is small. A first model must prove more.
MIN_ITEMS = 200
MIN_ITEMS_AFTER_MOVING = 80  # Little more than a trial, since it can learn from its former self.
MIN_TRIAL_ITEMS, MAX_TRIAL_ITEMS = 60, 1000
TRIAL_SHARE, FIRST_TRIAL_SHARE = 0.06, 0.25

# Learning. A specialist network learns popularity and its near misses, and a generalist learns every output.
NEAR_MISS_PERCENTILES = (0.65, 0.85)
SPECIALIST_SHARE_POPULAR, SPECIALIST_SHARE_BREAKOUT = 0.7, 0.6  # Of those two outputs' log-odds.
GENERALIST_EFFORT = 0.6  # Its steps, as a share of the specialist's.
SAMPLE_ROWS = 5000  # Enough for a mean, a spread or a percentile.

# Calibration. Each pair is the L2 penalty on changing an output's intercept and its slope. A trial covers a
# few hours or days, so its penalties are high, or its luck would become part of the model.
BLEND_PENALTIES, TRIAL_PENALTIES = (0.1, 1e4), (1500, 500)
RANGE_COVERAGE = 0.83  # A little over 80%, since later items always differ from the trial.
RANGE_PRIOR_ROWS = 200  # The weight, in examples, of the plain 10% tail.

# The verdict. A first model needs more confidence, because a refused one is tried again and again.
Z_95, Z_99_5 = 1.64, 2.58  # Standard errors, one-sided.
AUC_TOLERANCE = 0.01  # A challenger this close to the champion wins, because it has seen newer items.


class TooFewExamplesError(UpdraftError):
    """Too few items have settled for a fair training."""


def min_items(ledger: Ledger, community: str, stage: Stage, settings: ForecastSettings) -> int:
    """Return how many of a community's items must have settled before it can be trained."""
    former = settings.former_name(community)
    if former and count_since(ledger, former, stage, 0, MIN_ITEMS) >= MIN_ITEMS:
        return MIN_ITEMS_AFTER_MOVING
    return MIN_ITEMS


def split(
    examples: Examples, job: TrainingJob, champion: ModelCard | None, needed: int
) -> tuple[Examples, Examples]:
    """Return the examples to learn from, and the newest for the trial. One item's rows stay together.

    Raises TooFewExamplesError if either part would be too small.
    """
    label, times = f"{job.community}/{job.stage}", examples.times
    if len(times) < needed:
        raise TooFewExamplesError(f"{label} has {len(times)} settled items; training needs {needed}.")
    unseen = int(np.sum(times > champion.through)) if champion else len(times)
    if unseen < MIN_TRIAL_ITEMS:
        raise TooFewExamplesError(
            f"{label} has {unseen} settled items that the champion has not seen; "
            f"a fair trial needs {MIN_TRIAL_ITEMS}."
        )
    share = TRIAL_SHARE if champion else FIRST_TRIAL_SHARE
    # At most half of what is new, since the challenger must learn something that the champion has not.
    size = np.clip(min(int(share * len(times)), unseen // 2), MIN_TRIAL_ITEMS, MAX_TRIAL_ITEMS)
    cut = int(np.searchsorted(examples.outcomes["created"], times[-size]))
    return examples[:cut], examples[cut:]


def fit(
    examples: Examples,
    trial: Examples,
    weights: Array,
    *,
    of_comments: bool,
    start: NetworkModel | None = None,
) -> NetworkModel:
    """Learn from weighted examples, and calibrate on the later trial. `start` gives a warm start."""
    scaler = Scaler.fit(examples.matrix[:: len(examples) // (4 * SAMPLE_ROWS) + 1])
    inputs, targets = scaler.apply(examples.matrix), _targets(examples, of_comments)
    earlier = start.parts if start and start.names == examples.names else None
    parts = _learn(examples, inputs, targets, weights, earlier)
    # Blending shifts the log-odds, so their level is first corrected on what was learned from.
    network = _calibrated(_blend(*parts), inputs[-SAMPLE_ROWS:], targets[-SAMPLE_ROWS:], BLEND_PENALTIES)
    network = _calibrated(network, scaler.apply(trial.matrix), _targets(trial, of_comments), TRIAL_PENALTIES)
    return NetworkModel(
        names=examples.names,
        of_comments=of_comments,
        scaler=scaler,
        network=network,
        parts=parts,
        secondary_steps=np.ones(1) if of_comments else _comment_steps(examples.outcomes["comments"]),
        tail=range_tail(examples, trial, lambda rows: expit(network.log_odds(scaler.apply(rows.matrix)))),
    )


def percentile_targets(examples: Examples) -> Array:
    """Return a column of yes or no for each of `PERCENTILE_CUTS`."""
    outcomes = examples.outcomes
    above_cuts = outcomes["percentile"][:, None] > PERCENTILE_CUTS[:POPULAR_OUTPUT]
    return np.column_stack([above_cuts, outcomes["popular"] == 1, outcomes["breakout"] == 1])


def range_tail(examples: Examples, trial: Examples, chances_of: Callable[[Examples], Array]) -> float:
    """Return the chance to leave outside each end of the score range, so that it holds 80% of scores.

    Scores are whole numbers, so a plain 10% can cover far more.
    """
    # A busy community's trial may be one odd thread, so the range is also tried on the last few examples.
    extra = len(examples) // 25 + 1
    recent = trial.preceded_by(examples[-extra:])
    chances, scores = chances_of(recent), recent.outcomes["score"]
    bar = Bar.of(np.append(examples.outcomes["score"][-1000 - extra :], trial.outcomes["score"]))
    tails = np.linspace(0.04, 0.3, 27)
    low, high = (bar.score_at(quantiles(chances, levels.tolist())) for levels in (tails, 1 - tails))
    coverage = np.mean((low <= scores) & (scores <= high), axis=1)
    best = tails[np.abs(coverage - RANGE_COVERAGE).argmin()]
    return float(np.average([best, 0.1], weights=[len(scores), RANGE_PRIOR_ROWS]))


def trial_result(name: str, trial: Examples, p_popular: Array) -> TrialResult:
    result = metrics.probabilities(trial.outcomes["popular"], p_popular)
    return TrialResult(name, result.auc, result.average_precision, result.brier)


def reason_to_refuse(challenger: TrialResult, champion: TrialResult | None, trial: Examples) -> str | None:
    """Return why a challenger must not serve, or None if it may."""
    if _z_score(challenger, trial) < (Z_95 if champion else Z_99_5):
        return "not clearly better than guessing"
    if champion and (challenger.auc or 0) < (champion.auc or 0) - AUC_TOLERANCE:
        return "worse than the champion"
    return None


def is_worse_than_guessing(result: TrialResult, trial: Examples) -> bool:
    return _z_score(result, trial) < -Z_99_5


def _z_score(result: TrialResult, trial: Examples) -> float:
    """Return how many standard errors the AUC is above 0.5. The readings of one post count as one item."""
    if result.auc is None:
        return 0
    error = metrics.auc_error(trial.outcomes["popular"]) * sqrt(len(trial) / len(trial.times))
    return (result.auc - 0.5) / error


def _targets(examples: Examples, of_comments: bool) -> Array:
    outcomes = examples.outcomes
    secondary = outcomes["score"] <= 0 if of_comments else outcomes["comments"][:, None] >= COMMENT_COUNTS
    return np.column_stack([percentile_targets(examples), secondary])


def _learn(examples: Examples, inputs: Array, targets: Array, weights: Array, earlier: Parts | None) -> Parts:
    percentile, popular = examples.outcomes["percentile"], targets[:, POPULAR_OUTPUT]
    below, above = NEAR_MISS_PERCENTILES
    near_misses = np.column_stack([percentile > below, popular, popular, percentile > above])
    learn = partial(Network.fit, inputs, items=len(examples.times))
    specialist, generalist = earlier or (None, None)
    return (
        learn(near_misses, weights, seed=0, start=specialist),
        learn(targets, weights, seed=1, effort=GENERALIST_EFFORT, start=generalist),
    )


def _blend(specialist: Network, generalist: Network) -> Network:
    """Return one network with the generalist's outputs, two of which are mixed with the specialist's."""
    from_specialist = np.zeros((len(specialist.output_bias), len(generalist.output_bias)))
    from_specialist[:, POPULAR_OUTPUT] = SPECIALIST_SHARE_POPULAR / len(from_specialist)
    from_specialist[-1, BREAKOUT_OUTPUT] = SPECIALIST_SHARE_BREAKOUT
    from_generalist = np.diag(1 - from_specialist.sum(axis=0))
    return Network.joined([(specialist, from_specialist), (generalist, from_generalist)])


def _calibrated(network: Network, inputs: Array, targets: Array, penalties: tuple[float, float]) -> Network:
    """Apply Platt scaling to each output."""
    outputs = zip(network.log_odds(inputs).T, targets.T, strict=True)
    lines = [platt_scaling(log_odds, truth, np.ones(len(truth)), penalties) for log_odds, truth in outputs]
    return network.rescaled(*np.transpose(lines))


def _comment_steps(comments: Array) -> Array:
    """Return how much the mean count rises from each band of COMMENT_COUNTS to the next."""
    comments = comments[comments >= 0]
    if not len(comments):  # A dump may hold no counts.
        return np.full(len(COMMENT_COUNTS), np.nan)
    bands, size = np.searchsorted(COMMENT_COUNTS, comments, "right"), len(COMMENT_COUNTS) + 1
    means = np.bincount(bands, comments, size) / np.maximum(np.bincount(bands, minlength=size), 1)
    return np.diff(np.maximum.accumulate(means))
