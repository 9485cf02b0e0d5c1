"""Fitting the model for readings, as a correction to the forecast at posting.

It is linear, and penalised towards no correction, so a small community's later forecasts cannot lose what
the first one knew. The numbers were tuned on the figures at an hour of `benchmarks.quality`.
"""

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from pipeline.arrays import Array, matrix_of
from pipeline.clock import HOUR
from pipeline.ledger.examples import Examples
from pipeline.models.fitting import percentile_targets, range_tail
from pipeline.models.linear import fit_linear, fit_logistic, platt_scaling
from pipeline.models.model import (
    BREAKOUT_OUTPUT,
    POSTED,
    SECONDARY_OUTPUT,
    CorrectionModel,
    busy_margin,
    correction_inputs,
    correction_offsets,
)
from pipeline.models.network import Scaler

MAX_ROWS = 30_000  # A linear model gains nothing from more.

# The features that it reads, by how their names start: what is new since posting,
VOTES = ("votes.", "ratio.", "front_page.")
NEWS = (*VOTES, "discussion.", "competition.since")
# and those from posting that say how many comments are still to come.
ABOUT_COMMENTS = (
    "posted.comments",
    "posted.busy",
    "meaning.",
    "hour.day_",
    "hour.week_",
    "audience.",
    "format.self",
)

SCORE_PENALTY, COMMENTS_PENALTY = 50, 100  # L2, in examples.
BREAKOUT_PENALTY = 400  # Breakouts are few, so anything but votes must prove more before it moves them.
FREE, EXCLUDED = 0.01, 1e9
BUSY_SLOPE = 2.2  # The prior for the log-odds of being busy, for each unit of `busy_margin`.
BUSY_PENALTIES = (2, 10)  # On changing its intercept and that slope.


def fit_correction(examples: Examples, trial: Examples, weights: Array) -> CorrectionModel:
    """Learn from weighted readings. The later trial sets the width of the score range."""
    columns = examples.columns
    names = [name for name in examples.names if name.startswith(NEWS + ABOUT_COMMENTS)]
    matrix = matrix_of(columns, names)
    scaler = Scaler.fit(matrix)
    inputs, offsets = correction_inputs(scaler.apply(matrix), columns), correction_offsets(columns)

    # Early readings count for more: they give warning, and late ones are easy.
    earliness = 1 / (1 + columns["votes.age_s"] / HOUR)
    score_weights = weights * earliness**2 / np.mean(earliness**2)
    only_news = [SCORE_PENALTY if name.startswith(NEWS) else EXCLUDED for name in names]
    for_breakout = [SCORE_PENALTY if name.startswith(VOTES) else BREAKOUT_PENALTY for name in names]
    coefficients = []
    for output, targets in enumerate(percentile_targets(examples).T):
        if output == BREAKOUT_OUTPUT:
            penalties = _penalties([*for_breakout, SCORE_PENALTY, SCORE_PENALTY])
        else:
            penalties = _penalties([*only_news, SCORE_PENALTY, EXCLUDED])
        coefficients.append(fit_logistic(inputs, targets, score_weights, penalties, offsets[:, output]))

    final, so_far = examples.outcomes["comments"], columns["discussion.comments"]
    counted = ~np.isnan(final)  # A dump may hold no counts.
    to_come = np.fmax(final - so_far, 0)
    count_weights = counted * weights * earliness / earliness.mean()
    count_penalties = _penalties([COMMENTS_PENALTY] * (len(names) + len(POSTED)))
    for_counts = fit_linear(inputs, np.log1p(to_come), count_weights, count_penalties)
    log_to_come = inputs @ for_counts

    busy_intercept = busy_slope = mean_factor = np.nan
    if counted.any():
        mean_factor = count_weights @ (to_come + 1) / (count_weights @ np.exp(log_to_come))
        busy_intercept, busy_slope = _busy_line(examples, log_to_come, count_weights)
    model = CorrectionModel(
        names=names,
        scaler=scaler,
        coefficients=np.column_stack([*coefficients, for_counts]).astype(np.float32),
        busy_intercept=float(busy_intercept),
        busy_slope=float(busy_slope),
        mean_factor=float(mean_factor),
    )
    tail = range_tail(examples, trial, lambda rows: expit(model.outputs(rows.columns)[:, :SECONDARY_OUTPUT]))
    return replace(model, tail=tail)


def _penalties(of_features: list[float]) -> Array:
    """Return a penalty for each column of `correction_inputs`."""
    return np.array([FREE, *of_features, *of_features], float)


def _busy_line(examples: Examples, log_to_come: Array, weights: Array) -> tuple[float, float]:
    """Return the intercept and slope that turn `busy_margin` into log-odds, for posts not yet busy."""
    bar, so_far = matrix_of(examples.columns, ["busy_bar.comments", "discussion.comments"]).T
    undecided = so_far <= bar
    if not undecided.any():
        return 0, BUSY_SLOPE
    log_odds = BUSY_SLOPE * busy_margin(log_to_come, examples.columns)
    busy = examples.outcomes["comments"] > bar
    intercept, slope = platt_scaling(log_odds[undecided], busy[undecided], weights[undecided], BUSY_PENALTIES)
    return intercept, BUSY_SLOPE * slope
