"""Penalised linear and logistic regression that adjust an existing forecast, the offset.

scikit-learn's take no offset, no soft labels and no separate penalty for each coefficient.
"""

import numpy as np
from scipy.special import expit

from pipeline.arrays import Array

MAX_NEWTON_STEPS = 12
TOLERANCE = 0.01  # Newton's method has converged when a step moves the mean log-odds by less.


def fit_linear(inputs: Array, targets: Array, weights: Array, penalties: Array) -> Array:
    """Return the coefficients of a weighted ridge regression."""
    weighted = inputs.T * weights.astype(inputs.dtype)
    coefficients: Array = np.linalg.solve(weighted @ inputs + np.diag(penalties), weighted @ targets)
    return coefficients


def fit_logistic(inputs: Array, targets: Array, weights: Array, penalties: Array, offset: Array) -> Array:
    """Return the coefficients that best add to `offset`, in log-odds. Targets run from 0 to 1."""
    coefficients, log_odds = np.zeros(inputs.shape[1]), offset
    for _ in range(MAX_NEWTON_STEPS):
        chances = expit(log_odds)
        gradient = (weights * (targets - chances)).astype(inputs.dtype) @ inputs - penalties * coefficients
        weighted = inputs.T * (weights * chances * (1 - chances)).astype(inputs.dtype)
        step = np.linalg.solve(weighted @ inputs + np.diag(penalties), gradient)
        change = inputs @ step.astype(inputs.dtype)
        size = np.abs(change).mean()
        damping = max(size, 1)  # A full step from far away can overshoot.
        coefficients, log_odds = coefficients + step / damping, log_odds + change / damping
        if size < TOLERANCE:
            break
    return coefficients


def platt_scaling(
    log_odds: Array, truth: Array, weights: Array, penalties: tuple[float, float]
) -> tuple[float, float]:
    """Return the intercept and slope that calibrate log-odds, each penalised for making a change."""
    inputs = np.column_stack([np.ones(len(log_odds)), log_odds])
    intercept, slope_change = fit_logistic(inputs, truth, weights, np.array(penalties), log_odds)
    return intercept, max(1 + slope_change, 0.05)  # It may flatten a ranking, but never reverse it.
