"""What an item's words say about its chances: logistic regressions that learn as items settle.

Their outputs are logged before the outcome is known, so the trained model can use them without a leak.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.terms import BUCKETS, Field, Terms
from pipeline.items import Kind

# There is one regression for each of these targets in `SettledBatch`. The numbers below were tuned on the
# mean AUC of `benchmarks.quality`.
TARGETS = ("soft_label", "percentile", "secondary")
LEARNING_RATES = np.array([0.5, 0.65, 0.8], np.float32)
INITIAL_INTERCEPTS = (-1.1, 0, -1.5)  # About the log-odds of each target's mean.
INTERCEPT_LEARNING_RATE = 0.005
FIELD_WEIGHTS = np.array([1, 0.7, 0.7, 1, 1.2], np.float32)  # In the order of `Field`.
MINIBATCH_ITEMS = 64
# Adagrad slows a term's learning by the root of its evidence, which here is the sum of its squared values.
# The floor limits a new term's first step. The cap lets a common term still follow a change of taste.
MIN_EVIDENCE, MAX_EVIDENCE = 0.13, 200

# The regressions start afresh if their correlation with outcomes, over the latest so many items, falls to
# a level that chance does not give. Comments need more, because those in one thread are not independent.
RESET_CORRELATION = -0.25
RESET_WINDOW_ITEMS: dict[Kind, int] = {"post": 200, "comment": 1000}

# The regressions also see these columns, so that words are credited only with what the context does not
# explain. Each column is cut into bins that are half a doubling wide.
CONTEXT_WEIGHT = 0.1
CONTEXT_BINS = 48
CONTEXT_COLUMNS: dict[Kind, tuple[str, ...]] = {
    "post": (
        "length.body",
        "author_activity.idle_s",
        "author_activity.week",
        "site_activity.week",
        "link_activity.idle_s",
        "competition.six_hours",
    ),
    "comment": (
        "thread_age.s",
        "thread_age.since_first_s",
        "thread_size.comments",
        "thread_speed.ten_minutes",
        "thread_speed.hour",
        "thread_speed.percent",
        "thread_speed.overall",
        "depth.level",
        "depth.rank_sum",
        "order.siblings",
        "order.branch",
        "parent_age.s",
        "parent_age.comments_since",
        "branch.percent",
        "branch.size",
        "branch.age_s",
        "role.poster",
        "role.answers_back",
        "role.earlier",
        "length.characters",
    ),
}


class Wording(FeatureGroup):
    """Logistic regression by Adagrad on hashed terms. Its columns are log-odds."""

    def __init__(self, kind: Kind) -> None:
        self._context_columns = CONTEXT_COLUMNS[kind]
        size = BUCKETS + len(self._context_columns) * CONTEXT_BINS  # The terms, and then the context.
        self._slopes = np.zeros((size, len(TARGETS)), np.float32)
        self._evidence = np.zeros(size, np.float32)
        self._intercepts = np.array(INITIAL_INTERCEPTS, np.float32)
        # For each of the latest items: the words' log-odds, and the soft label.
        self._recent = np.full((RESET_WINDOW_ITEMS[kind], 2), np.nan, np.float32)

    def weights(self) -> dict[str, Array]:
        return {
            "slopes": self._slopes,
            "evidence": self._evidence,
            "intercepts": self._intercepts,
            "recent": self._recent,
        }

    def text_scores(self, terms: Terms) -> Columns:
        """Return the log-odds that each item's terms add, whatever its context."""
        log_odds = _term_matrix(terms) @ self._slopes[:BUCKETS]
        return {f"wording.{target}": log_odds[:, index] for index, target in enumerate(TARGETS)}

    def describe(self, batch: Batch) -> Columns:
        terms, matrix = batch.terms, _term_matrix(batch.terms)
        wording = matrix @ self._slopes[:BUCKETS]
        context = CONTEXT_WEIGHT * self._slopes[self._context_buckets(batch.columns)].sum(axis=1)
        context += self._intercepts
        squares = matrix.data**2
        unfamiliar = terms.total(squares / np.sqrt(1 + self._evidence[terms.buckets] / MIN_EVIDENCE))
        return {
            **{f"wording.{target}": wording[:, index] for index, target in enumerate(TARGETS)},
            **{f"context.{target}": context[:, index] for index, target in enumerate(TARGETS)},
            "wording.novelty": unfamiliar / (terms.total(squares) + 1e-9),  # 1 if no term has been seen.
        }

    def learn(self, settled: SettledBatch) -> None:
        self._reset_if_reversed(settled)
        targets = np.column_stack([getattr(settled, target) for target in TARGETS]).astype(np.float32)
        terms, context = settled.terms, self._context_buckets(settled.columns)
        values = _term_values(terms)
        for start in range(0, len(targets), MINIBATCH_ITEMS):
            items = slice(start, min(start + MINIBATCH_ITEMS, len(targets)))
            own = slice(terms.row_starts[items.start], terms.row_starts[items.stop])
            context_rows = np.arange(items.stop - start).repeat(context.shape[1])
            self._step(
                np.concatenate([terms.rows[own] - start, context_rows]),
                np.concatenate([terms.buckets[own], context[items].ravel()]),
                np.concatenate([values[own], np.full(len(context_rows), CONTEXT_WEIGHT, np.float32)]),
                targets[items],
            )

    def _reset_if_reversed(self, settled: SettledBatch) -> None:
        """Forget the terms' weights if they now predict the opposite of what happens. Unlearning is slow."""
        latest = np.column_stack([settled.columns["wording.soft_label"], settled.soft_label])
        self._recent[...] = np.concatenate([self._recent, latest])[len(latest) :]
        if np.isnan(self._recent[0, 0]):
            return
        predicted, actual = (self._recent - self._recent.mean(axis=0)).T
        if predicted @ actual < RESET_CORRELATION * np.linalg.norm(predicted) * np.linalg.norm(actual):
            self._slopes[:BUCKETS] = self._evidence[:BUCKETS] = 0
            self._recent[...] = np.nan

    def _step(self, rows: Array, buckets: Array, values: Array, targets: Array) -> None:
        """Take one gradient step. The inputs are a sparse matrix, with a row for each row of the targets."""
        np.add.at(self._evidence, buckets, values**2)
        evidence = self._evidence[buckets] = np.minimum(self._evidence[buckets], MAX_EVIDENCE)
        steps = values / np.sqrt(MIN_EVIDENCE + evidence)
        for target, slopes in enumerate(self._slopes.T):
            log_odds = np.bincount(rows, values * slopes[buckets]) + self._intercepts[target]
            errors = (expit(log_odds) - targets[:, target]).astype(np.float32)
            np.subtract.at(slopes, buckets, steps * (LEARNING_RATES[target] * errors)[rows])
            self._intercepts[target] -= INTERCEPT_LEARNING_RATE * errors.sum()

    def _context_buckets(self, columns: Columns) -> Array:
        """Return each item's bin in each context column. An unknown value takes the column's last bin."""
        doublings = np.log2(1 + np.abs(matrix_of(columns, self._context_columns)))
        bins = np.fmin(2 * doublings, CONTEXT_BINS - 1).astype(np.intp)
        buckets: Array = BUCKETS + CONTEXT_BINS * np.arange(len(self._context_columns)) + bins
        return buckets


def _term_values(terms: Terms) -> Array:
    """Return each term's value. An item's terms in one field have about unit length, times its weight."""
    item_fields = terms.rows * len(Field) + terms.fields
    lengths = np.sqrt(np.bincount(item_fields) + 2, dtype=np.float32)
    values: Array = FIELD_WEIGHTS[terms.fields] / lengths[item_fields]
    return values


def _term_matrix(terms: Terms) -> csr_array:
    return csr_array((_term_values(terms), terms.buckets, terms.row_starts), shape=(len(terms), BUCKETS))
