"""Fitting a model to examples. One recipe serves every community."""

from functools import partial
from math import sqrt

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipeline import metrics
from pipeline.arrays import Array
from pipeline.clock import HOUR
from pipeline.errors import UpdraftError
from pipeline.labels import Bar
from pipeline.ledger.registry import ModelCard, TrainingJob, TrialResult
from pipeline.models.examples import Examples
from pipeline.models.model import BREAKOUT_OUTPUT, CUTS, POPULAR_OUTPUT, Model, Parts, quantiles
from pipeline.models.network import Network, Scaler

COMMENT_COUNTS = np.array([1, 3, 8, 20, 50, 120, 300])
SAMPLE_ROWS = 5000  # Enough for a mean, a spread or a percentile.

# The specialist's share in the odds of each of the outputs that it helps with.
POPULAR_SHARE, BREAKOUT_SHARE = 0.7, 0.6
GENERALIST_EFFORT = 0.6

# A trial covers a few hours or days, whose luck must not become the model's standing belief.
LEVEL_FIRMNESS, TRIAL_FIRMNESS = (0.1, 1e4), (1500, 500)


def fit(
    examples: Examples, trial: Examples, weights: Array, *, of_comments: bool, start: Model | None = None
) -> Model:
    """Learn from `examples`, and calibrate on the later `trial`. An earlier model gives a head start."""
    scaler = Scaler.fit(examples.matrix[:: len(examples) // (4 * SAMPLE_ROWS) + 1])
    inputs, answers = scaler.apply(examples.matrix), _answers(examples, of_comments=of_comments)
    earlier = start.parts if start and start.names == examples.names else None
    parts = _learn(examples, inputs, answers, weights, earlier)
    # Blending shifts the odds, so they are first set level on what was learned.
    latest = slice(-SAMPLE_ROWS, None)
    network = calibrated(
        _blend(*parts), inputs[latest], answers[latest], _emphasis(examples[latest]), LEVEL_FIRMNESS
    )
    inputs, answers = scaler.apply(trial.matrix), _answers(trial, of_comments=of_comments)
    network = calibrated(network, inputs, answers, _emphasis(trial), TRIAL_FIRMNESS)
    # A busy community's trial may be one odd thread. So the range is also tried on the last few examples.
    more = len(examples) // 25
    lately = trial.after(examples[-more:])
    bar = Bar.of(trial.after(examples[-1000 - more :]).outcomes["score"])
    chances = expit(network.log_odds(scaler.apply(lately.matrix)))
    return Model(
        names=examples.names,
        of_comments=of_comments,
        scaler=scaler,
        network=network,
        parts=parts,
        secondary_steps=np.ones(1) if of_comments else _comment_steps(examples.outcomes["comments"]),
        tail=tail_for(chances, lately.outcomes["score"], _emphasis(lately), bar),
    )


def _learn(examples: Examples, inputs: Array, answers: Array, weights: Array, earlier: Parts | None) -> Parts:
    """A specialist learns popularity and its near misses early on, and a generalist everything."""
    percentile, popular = examples.outcomes["percentile"], answers[:, POPULAR_OUTPUT]
    near_misses = np.column_stack([percentile > 0.65, popular, popular, percentile > 0.85])
    learn = partial(Network.fit, inputs, items=len(examples.times))
    specialist, generalist = earlier or (None, None)
    return (
        learn(near_misses, weights * _emphasis(examples), seed=0, start=specialist),
        learn(answers, weights, seed=1, effort=GENERALIST_EFFORT, start=generalist),
    )


def _blend(specialist: Network, generalist: Network) -> Network:
    from_specialist = np.zeros((len(specialist.output_bias), len(generalist.output_bias)))
    from_specialist[:, POPULAR_OUTPUT] = POPULAR_SHARE / len(from_specialist)
    from_specialist[-1, BREAKOUT_OUTPUT] = BREAKOUT_SHARE
    from_generalist = np.diag(1 - from_specialist.sum(axis=0))
    return Network.joined([(specialist, from_specialist), (generalist, from_generalist)])


def _emphasis(examples: Examples) -> Array:
    """Early readings count for more: they are the ones that give warning, and late ones are easy."""
    age_s = examples.columns.get("votes.age_s", np.zeros(len(examples)))
    emphasis: Array = (1 + age_s / HOUR) ** -2
    emphasis /= emphasis.mean()
    return emphasis


def _answers(examples: Examples, *, of_comments: bool) -> Array:
    """A column of yes or no for each of the model's outputs."""
    outcomes = examples.outcomes
    passed = outcomes["percentile"][:, None] > CUTS[:POPULAR_OUTPUT]
    secondary = outcomes["score"] <= 0 if of_comments else outcomes["comments"][:, None] >= COMMENT_COUNTS
    return np.column_stack([passed, outcomes["popular"] == 1, outcomes["breakout"] == 1, secondary])


def _comment_steps(comments: Array) -> Array:
    """How much the mean count rises from each band of COMMENT_COUNTS to the next."""
    if not len(comments := comments[comments >= 0]):  # A dump may hold no counts.
        return np.full(len(COMMENT_COUNTS), np.nan)
    bands, size = np.searchsorted(COMMENT_COUNTS, comments, "right"), len(COMMENT_COUNTS) + 1
    means = np.bincount(bands, comments, size) / np.maximum(np.bincount(bands, minlength=size), 1)
    return np.diff(np.maximum.accumulate(means))


COVERAGE = 0.83  # Aimed a little over 80%, since tomorrow always differs from the trial.
TAIL_FIRMNESS = 200  # In examples.


def calibrated(
    network: Network, inputs: Array, answers: Array, weights: Array, firmness: tuple[float, float]
) -> Network:
    """Platt scaling of each output. `firmness` holds its intercept and its slope towards no change."""
    unchanged = np.array([0.0, 1.0])

    def loss(link: Array, odds: Array, truth: Array) -> tuple[float, Array]:
        linked, pull = link[0] + link[1] * odds, firmness * (link - unchanged)
        errors = weights * (expit(linked) - truth)
        value = weights @ (np.logaddexp(0, linked) - truth * linked) + pull @ (link - unchanged) / 2
        return value, np.array([errors.sum(), errors @ odds]) + pull

    bounds = [(None, None), (0.05, None)]  # It may flatten a ranking, but never reverse it.
    outputs = zip(network.log_odds(inputs).T, answers.T, strict=True)
    links = [minimize(loss, unchanged, output, jac=True, bounds=bounds).x for output in outputs]
    return network.rescaled(*np.transpose(links))


def tail_for(chances: Array, scores: Array, weights: Array, bar: Bar) -> float:
    """How much chance to leave outside each end of the range, so that it holds 80% of scores.

    Scores are whole numbers, so a plain 10% can cover far more. A small sample moves it only a little.
    """
    tails = np.linspace(0.04, 0.3, 27)
    low, high = (bar.score_at(quantiles(chances, levels.tolist())) for levels in (tails, 1 - tails))
    coverage = np.average((low <= scores) & (scores <= high), axis=1, weights=weights)
    best = tails[np.abs(coverage - COVERAGE).argmin()]
    return float(np.average([best, 0.1], weights=[len(scores), TAIL_FIRMNESS]))


FEWEST_ITEMS = 200  # With fewer, a model would be a guess.
FEWEST_TRIAL_ITEMS, MOST_TRIAL_ITEMS = 60, 1000
# The newest items are also the most useful to learn from, so a trial is small. The first must prove more.
SHARE, FIRST_SHARE = 0.06, 0.25
AUC_TOLERANCE = 0.01  # A challenger this close to the champion wins on being fresher.
LIKELY, SURE = 1.64, 2.58  # Standard errors from guessing. Refused first models are tried again and again.


class TooFewExamplesError(UpdraftError):
    """There is not enough that has settled for a fair training."""


def split(examples: Examples, job: TrainingJob, champion: ModelCard | None) -> tuple[Examples, Examples]:
    """What to learn from, and the newest items for the trial. The rows of one item stay on one side."""
    lane, times = f"{job.community}/{job.stage}", examples.times
    if len(times) < FEWEST_ITEMS:
        raise TooFewExamplesError(f"{lane} has {len(times)} settled items; training needs {FEWEST_ITEMS}.")
    unseen = int(np.sum(times > champion.through)) if champion else len(times)
    if unseen < FEWEST_TRIAL_ITEMS:
        raise TooFewExamplesError(
            f"{lane} has {unseen} settled items that the champion has not seen; "
            f"a fair trial needs {FEWEST_TRIAL_ITEMS}."
        )
    # At most half of what is new, since the challenger must learn something that the champion has not.
    wanted = min(int((SHARE if champion else FIRST_SHARE) * len(times)), unseen // 2)
    size = np.clip(wanted, FEWEST_TRIAL_ITEMS, MOST_TRIAL_ITEMS)
    cut = int(np.searchsorted(examples.outcomes["created"], times[-size]))
    return examples[:cut], examples[cut:]


def score(name: str, trial: Examples, chances: Array) -> TrialResult:
    result = metrics.probabilities(trial.outcomes["popular"], chances)
    return TrialResult(name, result.auc, result.average_precision, result.brier)


def objection(challenger: TrialResult, champion: TrialResult | None, trial: Examples) -> str | None:
    if _lead_on_guessing(challenger, trial) < (LIKELY if champion else SURE):
        return "not clearly better than guessing"
    if champion and (challenger.auc or 0) < (champion.auc or 0) - AUC_TOLERANCE:
        return "worse than the champion"
    return None


def is_misleading(model: TrialResult, trial: Examples) -> bool:
    return _lead_on_guessing(model, trial) < -SURE


def _lead_on_guessing(model: TrialResult, trial: Examples) -> float:
    """In standard errors. The readings of one post count as one piece of evidence."""
    error = metrics.auc_error(trial.outcomes["popular"]) * sqrt(len(trial) / len(trial.times))
    return 0 if model.auc is None else (model.auc - 0.5) / error
