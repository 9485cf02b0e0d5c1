"""A network with one hidden layer: scikit-learn fits it, and plain arrays store, run and explain it."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pipeline.arrays import Array

UNITS = 64
BATCH_ROWS = 512
# The learning rate falls in stages, each taking a share of the steps. A head start needs under a third.
STAGES = ((6e-3, 0.6), (1.5e-3, 0.25), (4e-4, 0.15))
HEAD_START_STAGES = ((2.5e-3, 0.18), (4e-4, 0.12))
FEWEST_STEPS, MOST_STEPS = 250, 600
DECAY, DECAY_ITEMS = 1.2, 60_000
INHERITED = 0.97  # The rest of a head start is random, so that a unit that has died can learn again.
CACHED_ROWS = 512  # So many fit in a processor's cache, which makes several passes over them cheap.


class Scaler(Struct, frozen=True):
    """Tames long tails, and standardises. An unknown value becomes the mean."""

    centres: Array
    spreads: Array

    @classmethod
    def fit(cls, matrix: Array) -> Self:
        squashed = _squash(matrix)
        known = np.maximum(np.isfinite(squashed).sum(axis=0, dtype=np.float32), 1)
        centres = np.nansum(squashed, axis=0) / known
        spreads = np.sqrt(np.nansum((squashed - centres) ** 2, axis=0) / known)
        # A feature that never varied taught nothing, so it must count for nothing when it does.
        return cls(centres, np.where(spreads > 1e-4, spreads + 1e-3, np.inf).astype(np.float32))

    def apply(self, matrix: Array) -> Array:
        scaled = np.empty(matrix.shape, np.float32)
        for start in range(0, len(matrix), CACHED_ROWS):
            part = (_squash(matrix[start : start + CACHED_ROWS]) - self.centres) / self.spreads
            # These two take NaN for 0, and are much faster than a mask.
            scaled[start : start + CACHED_ROWS] = (np.fmax(part, 0) + np.fmin(part, 0)).clip(-4, 4)
        return scaled


def _squash(matrix: Array) -> Array:
    squashed: Array = np.abs(matrix)
    np.copysign(np.log1p(squashed, out=squashed), matrix, out=squashed)
    return squashed


class Network(Struct, frozen=True):
    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array

    @classmethod
    def fit(
        cls,
        inputs: Array,
        answers: Array,
        weights: Array,
        *,
        items: int,
        seed: int,
        effort: float = 1,
        start: Self | None = None,
    ) -> Self:
        """Learn the log-odds of several yes-or-no answers at once, from nothing or from an earlier network.

        `items` is how many independent items the rows describe. The cost stops growing with it.
        """
        from sklearn.exceptions import ConvergenceWarning  # Forecasting has no need to load these.
        from sklearn.neural_network import MLPClassifier

        rows, shares, random = len(inputs), np.cumsum(weights), np.random.default_rng(seed)
        batch, steps = min(BATCH_ROWS, rows // 4), min(MOST_STEPS, FEWEST_STEPS + items // 120)
        inputs, answers = np.ascontiguousarray(inputs), answers.astype(np.float32)  # Quick to draw rows from.
        learner = MLPClassifier(
            hidden_layer_sizes=[UNITS],
            alpha=(DECAY + DECAY_ITEMS / items) * batch / BATCH_ROWS,  # Fewer items need a firmer hand.
            batch_size=batch,
            max_iter=1,
            shuffle=False,
            warm_start=True,
            random_state=seed,
        )
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            if start:
                hidden, output = learner.fit(inputs[:batch], answers[:batch]).coefs_  # Draws random weights.
                hidden += INHERITED * (start.hidden - hidden)
                output += INHERITED * (start.output - output)
                learner.intercepts_ = [start.hidden_bias.copy(), start.output_bias.copy()]
            for rate, share in HEAD_START_STAGES if start else STAGES:
                marks = (np.arange(size := int(effort * share * steps) * batch) + random.random()) / size
                drawn = random.permutation(np.searchsorted(shares, marks * shares[-1]))  # Evenly, by weight.
                learner.set_params(learning_rate_init=rate).fit(inputs[drawn], answers[drawn])
        return cls(learner.coefs_[0], learner.intercepts_[0], learner.coefs_[1], learner.intercepts_[1])

    @classmethod
    def joined(cls, parts: Sequence[tuple[Self, Array]]) -> Self:
        """One network that adds up several, each with a matrix from its outputs to the new ones."""
        return cls(
            np.hstack([part.hidden for part, _ in parts]),
            np.concatenate([part.hidden_bias for part, _ in parts]),
            np.vstack([part.output @ mix for part, mix in parts]).astype(np.float32),
            np.sum([part.output_bias @ mix for part, mix in parts], axis=0),
        )

    def rescaled(self, intercepts: Array, slopes: Array) -> Self:
        output = (self.output * slopes).astype(np.float32)
        return replace(self, output=output, output_bias=self.output_bias * slopes + intercepts)

    def log_odds(self, inputs: Array) -> Array:
        odds: Array = np.maximum(inputs @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        return odds

    def contributions(self, inputs: Array, output: int) -> Array:
        """Each input's integrated gradient on one output.

        With one hidden layer these are exact: they sum to the change from an all-average item.
        """
        push = inputs @ self.hidden
        change = np.maximum(push + self.hidden_bias, 0) - np.maximum(self.hidden_bias, 0)
        active = np.divide(change, push, out=np.zeros_like(push), where=push != 0)
        shares: Array = inputs * ((active * self.output[:, output]) @ self.hidden.T)
        return shares
