"""Fitting a model to examples. One recipe serves every community; only its size follows the data."""

from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import Ridge

from pipeline.features.group import Array
from pipeline.models.examples import Examples
from pipeline.models.model import Model, squash, standardise

TREES = {
    "learning_rate": 0.07,
    "num_leaves": 31,
    "feature_fraction": 0.3,
    "extra_trees": True,
    "lambda_l2": 10,
    "max_bin": 31,
    "bin_construct_sample_cnt": 20_000,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
LINEAR_ROWS = 30_000  # A linear fit gains nothing from more.
RANGE_ROWS = 1000  # The fewest from which score ranges are read.

# Where calibration starts, and how firmly it is held there when the trial is small.
POPULAR_LINK, BREAKOUT_LINK = np.array([0.1, 1.15, 0.3]), np.array([-2.1, 1.15, 0])
LINK_FIRMNESS = np.array([30, 30, 30])


def fit(examples: Examples, trial: Examples, *, of_comments: bool, weights: Array | None = None) -> Model:
    """Learn from `examples`, and calibrate on the later `trial`."""
    target = examples.merit
    leaf = {"min_data_in_leaf": max(20, len(examples) // 500)}
    data = lightgbm.Dataset(examples.matrix, target, weight=weights, params=TREES | leaf)
    merit_trees = _boost(data, 200, objective="cross_entropy", **leaf)
    model = Model(
        names=examples.names,
        of_comments=of_comments,
        merit_trees=merit_trees,
        side_trees=_side_trees(data, examples, of_comments=of_comments, **leaf),
        **_line(
            examples.matrix[-LINEAR_ROWS:],
            target[-LINEAR_ROWS:],
            None if weights is None else weights[-LINEAR_ROWS:],
        ),
        popular_link=POPULAR_LINK,
        breakout_link=BREAKOUT_LINK,
        knots=np.empty(0),
        quantiles=np.empty(0),
        topics=np.empty(0),
        topics_at=0,
    )
    return _calibrate(
        model,
        trial,
        trial.after(examples[len(examples) - max(RANGE_ROWS - len(trial), 0) :])
        if len(trial) < RANGE_ROWS
        else trial,
    )


def _boost(data: lightgbm.Dataset, rounds: int, **parameters: Any) -> str:
    return lightgbm.train(TREES | parameters, data, rounds).model_to_string()


def _side_trees(data: lightgbm.Dataset, examples: Examples, *, of_comments: bool, **parameters: Any) -> str:
    if of_comments:
        data.set_label(examples.outcomes["score"] <= 0)
        return _boost(data, 40, objective="cross_entropy", learning_rate=0.2, num_leaves=15, **parameters)
    # The small addend lets a history with no comment counts at all still be fitted.
    data.set_label(np.nan_to_num(examples.outcomes["comments"]) + 1e-3)
    return _boost(data, 60, objective="tweedie", learning_rate=0.12, num_leaves=15, **parameters)


def _line(matrix: Array, target: Array, weights: Array | None) -> dict[str, Any]:
    """Ridge regression, rescaled to log-odds around the mean."""
    squashed = squash(matrix)
    known = np.ma.masked_invalid(squashed)
    centres, spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0) + 1e-3
    centres, spreads = centres.astype(np.float32), spreads.astype(np.float32)
    ridge = Ridge(alpha=300).fit(standardise(squashed, centres, spreads), target, weights)
    mean = float(np.average(target, weights=weights).clip(0.02, 0.98))
    scale = 1 / (mean * (1 - mean))
    return {
        "centres": centres,
        "spreads": spreads,
        "slopes": ridge.coef_ * scale,
        "intercept": float(logit(mean) + (ridge.intercept_ - mean) * scale),
    }


def _calibrate(model: Model, trial: Examples, recent: Examples) -> Model:
    evidence = model.evidence(recent.matrix)
    order = np.argsort(evidence[:, 1], kind="stable")
    groups = np.array_split(order, int(np.clip(len(order) // 120, 2, 20)))
    standing = recent.outcomes["standing"]
    return replace(
        model,
        popular_link=_link(evidence[-len(trial) :], trial.outcomes["popular"], POPULAR_LINK),
        breakout_link=_link(evidence[-len(trial) :], trial.outcomes["breakout"], BREAKOUT_LINK),
        knots=np.array([evidence[rows, 1].mean() for rows in groups]),
        quantiles=np.array([np.quantile(standing[rows], [0.1, 0.5, 0.9]) for rows in groups]).T,
    )


def _link(evidence: Array, truth: Array, prior: Array) -> Array:
    """Logistic regression, drawn towards a prior rather than towards zero."""

    def loss(weights: Array) -> tuple[float, Array]:
        odds, pull = evidence @ weights, LINK_FIRMNESS * (weights - prior)
        value = np.sum(np.logaddexp(0, odds) - truth * odds) + pull @ (weights - prior) / 2
        return value, evidence.T @ (expit(odds) - truth) + pull

    # Merit may count for little, but never against an item.
    found: Array = minimize(loss, prior, jac=True, bounds=[(None, None), (0.05, None), (None, None)]).x
    return found
