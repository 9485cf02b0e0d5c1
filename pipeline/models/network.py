"""A network with one hidden layer: scikit-learn fits it, and plain arrays store, run and explain it."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pipeline.arrays import Array

# These were tuned on the means of `benchmarks.quality`, against the time that a replay takes.
HIDDEN_UNITS = 64
BATCH_ROWS = 512
MIN_STEPS, MAX_STEPS, ITEMS_PER_EXTRA_STEP = 250, 600, 120
# The learning rate falls in phases, each with its share of the steps. A warm start needs under a third.
COLD_PHASES = ((6e-3, 0.6), (1.5e-3, 0.25), (4e-4, 0.15))
WARM_PHASES = ((2.5e-3, 0.18), (4e-4, 0.12))
L2_PENALTY, L2_PENALTY_ITEMS = 1.2, 60_000  # The second is divided by the items: small samples need more.
WARM_SHARE = 0.97  # The rest of a warm start's weights is random, so that a dead unit can learn again.

MAX_DEVIATIONS = 4  # Scaled inputs are clipped to this.
CHUNK_ROWS = 512  # So many rows fit in a processor's cache, which makes several passes over them cheap.


class Scaler(Struct, frozen=True):
    """Takes signed logarithms, to shorten tails, and standardises. An unknown value becomes the mean."""

    centres: Array
    spreads: Array

    @classmethod
    def fit(cls, matrix: Array) -> Self:
        logged = _signed_log(matrix)
        known = np.maximum(np.isfinite(logged).sum(axis=0, dtype=np.float32), 1)
        centres = np.nansum(logged, axis=0) / known
        spreads = np.sqrt(np.nansum((logged - centres) ** 2, axis=0) / known)
        # A feature that never varied taught nothing, so it must count for nothing when it does.
        return cls(centres, np.where(spreads > 1e-4, spreads + 1e-3, np.inf).astype(np.float32))

    def apply(self, matrix: Array) -> Array:
        scaled = np.empty(matrix.shape, np.float32)
        for start in range(0, len(matrix), CHUNK_ROWS):
            part = (_signed_log(matrix[start : start + CHUNK_ROWS]) - self.centres) / self.spreads
            # These two take NaN for 0, and are much faster than a mask.
            scaled[start : start + CHUNK_ROWS] = (np.fmax(part, 0) + np.fmin(part, 0)).clip(
                -MAX_DEVIATIONS, MAX_DEVIATIONS
            )
        return scaled


def _signed_log(matrix: Array) -> Array:
    logged: Array = np.abs(matrix)
    logged += 1  # `log1p` has no SIMD version on most processors, and takes several times as long.
    np.copysign(np.log(logged, out=logged), matrix, out=logged)
    return logged


class Network(Struct, frozen=True):
    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array

    @classmethod
    def fit(
        cls,
        inputs: Array,
        targets: Array,
        weights: Array,
        *,
        items: int,
        seed: int,
        effort: float = 1,
        start: Self | None = None,
    ) -> Self:
        """Learn the log-odds of several yes-or-no targets at once, from nothing or from an earlier network.

        `items` is how many independent items the rows describe, and sets the steps and the regularisation.
        `effort` scales the steps.
        """
        from sklearn.exceptions import ConvergenceWarning  # Forecasting has no need to load these.
        from sklearn.neural_network import MLPClassifier

        random = np.random.default_rng(seed)
        batch = min(BATCH_ROWS, len(inputs) // 4)
        steps = effort * min(MAX_STEPS, MIN_STEPS + items // ITEMS_PER_EXTRA_STEP)
        inputs, targets = np.ascontiguousarray(inputs), targets.astype(np.float32)  # Quick to draw rows from.
        learner = MLPClassifier(
            hidden_layer_sizes=[HIDDEN_UNITS],
            alpha=(L2_PENALTY + L2_PENALTY_ITEMS / items) * batch / BATCH_ROWS,
            batch_size=batch,
            max_iter=1,
            shuffle=False,
            warm_start=True,
            random_state=seed,
        )
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            if start:
                hidden, output = learner.fit(inputs[:batch], targets[:batch]).coefs_  # Draws random weights.
                hidden += WARM_SHARE * (start.hidden - hidden)
                output += WARM_SHARE * (start.output - output)
                learner.intercepts_ = [start.hidden_bias.copy(), start.output_bias.copy()]
            for rate, share in WARM_PHASES if start else COLD_PHASES:
                drawn = _weighted_sample(weights, int(share * steps) * batch, random)
                learner.set_params(learning_rate_init=rate).fit(inputs[drawn], targets[drawn])
        return cls(learner.coefs_[0], learner.intercepts_[0], learner.coefs_[1], learner.intercepts_[1])

    @classmethod
    def joined(cls, parts: Sequence[tuple[Self, Array]]) -> Self:
        """Return one network that sums several. Each comes with a matrix from its outputs to the new ones."""
        return cls(
            np.hstack([part.hidden for part, _ in parts]),
            np.concatenate([part.hidden_bias for part, _ in parts]),
            np.vstack([part.output @ mix for part, mix in parts]).astype(np.float32),
            np.sum([part.output_bias @ mix for part, mix in parts], axis=0),
        )

    def rescaled(self, intercepts: Array, slopes: Array) -> Self:
        """Return this network with each output's log-odds multiplied by a slope, plus an intercept."""
        output = (self.output * slopes).astype(np.float32)
        return replace(self, output=output, output_bias=self.output_bias * slopes + intercepts)

    def log_odds(self, inputs: Array) -> Array:
        odds: Array = np.maximum(inputs @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        return odds

    def contributions(self, inputs: Array, mix: Array) -> Array:
        """Return each input's integrated gradient on a weighted sum of the outputs, given for each row.

        With one hidden layer these are exact: they sum to the change from an all-average item.
        """
        weighted = inputs @ self.hidden
        change = np.maximum(weighted + self.hidden_bias, 0) - np.maximum(self.hidden_bias, 0)
        active = np.divide(change, weighted, out=np.zeros_like(weighted), where=weighted != 0)
        shares: Array = inputs * ((active * (mix @ self.output.T)) @ self.hidden.T)
        return shares


def _weighted_sample(weights: Array, size: int, random: np.random.Generator) -> Array:
    """Return shuffled row numbers. Systematic sampling draws each row as nearly as it can by its weight."""
    cumulative = np.cumsum(weights)
    marks = (np.arange(size) + random.random()) / size
    return random.permutation(np.searchsorted(cumulative, marks * cumulative[-1]))
