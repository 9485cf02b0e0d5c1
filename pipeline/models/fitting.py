"""Fitting a model to examples. One recipe serves every community."""

from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipeline.features.group import Array
from pipeline.labels import Bar
from pipeline.models.examples import Examples
from pipeline.models.model import BREAKOUT, CUTS, POPULAR, Model, quantiles
from pipeline.models.network import Network, Scaler

NEAR_SHARE = 0.7  # Of the blend for popularity, how much comes from its own network.
COMMENT_COUNTS = np.array([1, 3, 8, 20, 50, 120, 300])
SCALER_ROWS = 20_000
LEVEL_ROWS = 5000
COVERAGE = 0.82  # Aimed a little over 80%, since tomorrow always differs from the trial.

# How firmly an intercept, a slope and the range's tail stay put against the evidence of a trial.
LEVEL_FIRMNESS, FIRMNESS = np.array([0.1, 1e4]), np.array([300, 150])
TAIL_FIRMNESS = 200


def fit(examples: Examples, trial: Examples, weights: Array, *, of_comments: bool) -> Model:
    """Learn from `examples`, and calibrate on the later `trial`."""
    scaler = Scaler.fit(examples.matrix[:: len(examples) // SCALER_ROWS + 1])
    inputs, answers = scaler.apply(examples.matrix), _answers(examples, of_comments=of_comments)
    standing, popular = examples.outcomes["standing"], answers[:, POPULAR]

    # Popularity has a network of its own, which also learns its near misses. A second learns every output.
    near = np.column_stack([standing > 0.65, popular, popular, standing > 0.85])
    near_mix, rest_mix = np.zeros((near.shape[1], answers.shape[1])), np.eye(answers.shape[1])
    near_mix[:, POPULAR], rest_mix[POPULAR, POPULAR] = NEAR_SHARE / near.shape[1], 1 - NEAR_SHARE
    near_mix[-1, BREAKOUT], rest_mix[BREAKOUT, BREAKOUT] = 0.5, 0.5
    learn = partial(Network.fit, inputs, weights=weights, items=len(np.unique(examples.outcomes["created"])))
    network = Network.joined([(learn(near, seed=0), near_mix), (learn(answers, seed=1), rest_mix)])

    # Blending shifts the odds, so they are first set level on what was learned, and then on the trial.
    network, _ = _calibrated(network, inputs[-LEVEL_ROWS:], answers[-LEVEL_ROWS:], LEVEL_FIRMNESS)
    network, chances = _calibrated(
        network, scaler.apply(trial.matrix), _answers(trial, of_comments=of_comments), FIRMNESS
    )
    return Model(
        names=examples.names,
        of_comments=of_comments,
        scaler=scaler,
        network=network,
        side_steps=np.ones(1) if of_comments else _comment_steps(examples.outcomes["comments"]),
        tail=_tail(chances, trial, Bar.of(trial.after(examples[-1000:]).outcomes["score"])),
    )


def _answers(examples: Examples, *, of_comments: bool) -> Array:
    """A column of yes or no for each of the model's outputs."""
    outcomes = examples.outcomes
    passed = outcomes["standing"][:, None] > CUTS[:POPULAR]
    side = outcomes["score"] <= 0 if of_comments else outcomes["comments"][:, None] >= COMMENT_COUNTS
    return np.column_stack([passed, outcomes["popular"] == 1, outcomes["breakout"] == 1, side])


def _comment_steps(comments: Array) -> Array:
    """How much the mean count rises from each band of COMMENT_COUNTS to the next."""
    comments = comments[comments >= 0]
    bands, size = np.searchsorted(COMMENT_COUNTS, comments, "right"), len(COMMENT_COUNTS) + 1
    means = np.bincount(bands, comments, size) / np.maximum(np.bincount(bands, minlength=size), 1)
    return np.diff(np.maximum.accumulate(means))


def _calibrated(network: Network, inputs: Array, answers: Array, firmness: Array) -> tuple[Network, Array]:
    """Platt scaling of each output, drawn towards no change. Also gives the resulting chances."""
    odds = network.log_odds(inputs).T
    evidence = np.stack([np.ones_like(odds), odds], axis=-1).astype(float)
    unchanged = np.array([0.0, 1.0])

    def loss(link: Array, evidence: Array, truth: Array) -> tuple[float, Array]:
        linked, pull = evidence @ link, firmness * (link - unchanged)
        value = np.sum(np.logaddexp(0, linked) - truth * linked) + pull @ (link - unchanged) / 2
        return value, evidence.T @ (expit(linked) - truth) + pull

    bounds = [(None, None), (0.05, None)]  # Calibration may flatten a ranking, but never reverse it.
    links = [
        minimize(loss, unchanged, pair, jac=True, bounds=bounds).x
        for pair in zip(evidence, answers.T, strict=True)
    ]
    network = network.rescaled(*np.transpose(links))
    return network, expit(network.log_odds(inputs))


def _tail(chances: Array, trial: Examples, bar: Bar) -> float:
    """How much chance to leave outside each end of the range, so that it holds 80% of scores.

    Scores are whole numbers, so a plain 10% can cover far more. A small trial moves it only a little.
    """
    tails, score = np.linspace(0.04, 0.3, 27), trial.outcomes["score"]
    low, high = (bar.score_at(quantiles(chances, levels.tolist())) for levels in (tails, 1 - tails))
    coverage = np.mean((low <= score) & (score <= high), axis=1)
    best = tails[np.abs(coverage - COVERAGE).argmin()]
    return float(np.average([best, 0.1], weights=[len(trial), TAIL_FIRMNESS]))
