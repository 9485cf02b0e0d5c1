"""Making a network's chances mean what they say, and its score range hold what it claims."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipeline.features.group import Array
from pipeline.labels import Bar
from pipeline.models.model import quantiles
from pipeline.models.network import Network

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
