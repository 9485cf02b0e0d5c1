"""Fitting a model to examples. One recipe serves every community."""

from functools import partial

import numpy as np
from scipy.special import expit

from pipeline.clock import HOUR
from pipeline.features.group import Array
from pipeline.labels import Bar
from pipeline.models.calibration import calibrated, tail_for
from pipeline.models.examples import Examples
from pipeline.models.model import BREAKOUT, CUTS, POPULAR, Model, Parts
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
        side_steps=np.ones(1) if of_comments else _comment_steps(examples.outcomes["comments"]),
        tail=tail_for(chances, lately.outcomes["score"], _emphasis(lately), bar),
    )


def _learn(examples: Examples, inputs: Array, answers: Array, weights: Array, earlier: Parts | None) -> Parts:
    """A specialist learns popularity and its near misses early on, and a generalist everything."""
    standing, popular = examples.outcomes["standing"], answers[:, POPULAR]
    near_misses = np.column_stack([standing > 0.65, popular, popular, standing > 0.85])
    learn = partial(Network.fit, inputs, items=len(examples.times))
    specialist, generalist = earlier or (None, None)
    return (
        learn(near_misses, weights * _emphasis(examples), seed=0, start=specialist),
        learn(answers, weights, seed=1, effort=GENERALIST_EFFORT, start=generalist),
    )


def _blend(specialist: Network, generalist: Network) -> Network:
    from_specialist = np.zeros((len(specialist.output_bias), len(generalist.output_bias)))
    from_specialist[:, POPULAR] = POPULAR_SHARE / len(from_specialist)
    from_specialist[-1, BREAKOUT] = BREAKOUT_SHARE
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
    passed = outcomes["standing"][:, None] > CUTS[:POPULAR]
    side = outcomes["score"] <= 0 if of_comments else outcomes["comments"][:, None] >= COMMENT_COUNTS
    return np.column_stack([passed, outcomes["popular"] == 1, outcomes["breakout"] == 1, side])


def _comment_steps(comments: Array) -> Array:
    """How much the mean count rises from each band of COMMENT_COUNTS to the next."""
    if not len(comments := comments[comments >= 0]):  # A dump may hold no counts.
        return np.full(len(COMMENT_COUNTS), np.nan)
    bands, size = np.searchsorted(COMMENT_COUNTS, comments, "right"), len(COMMENT_COUNTS) + 1
    means = np.bincount(bands, comments, size) / np.maximum(np.bincount(bands, minlength=size), 1)
    return np.diff(np.maximum.accumulate(means))
