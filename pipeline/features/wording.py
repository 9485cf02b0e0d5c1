"""What an item's words say about its chances: linear models that learn as items settle.

Their outputs are logged before the outcome is known, so they are honest inputs for the model.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from pipeline.features.group import Array, Batch, Columns, Group, Settled, matrix_of
from pipeline.features.terms import BUCKETS, Field, Terms
from pipeline.items import Kind

# `alone` learns from the words only. The other heads also see the setting, so that their words are
# credited only with what the setting does not explain.
ALONE, IN_SETTING, SIDE = range(3)
RATES = np.array([0.2, 0.2, 0.3], np.float32)
FIELD_WEIGHTS = np.array([1, 0.7, 0.7, 1, 1.2], np.float32)  # In the order of Field.
SETTING_WEIGHT = 0.1
BINS = 48  # For each column of the setting, half an octave wide.
STEP_ITEMS = 64
LEAST_EVIDENCE = 0.13
MOST_EVIDENCE = 200  # Caps Adagrad's memory, so that common terms can still follow a change of taste.

REVERSED = -0.25  # A correlation that chance does not give over so many items. Comments share their luck.
DOUBT_ITEMS: dict[Kind, int] = {"post": 200, "comment": 1000}

SETTINGS: dict[Kind, tuple[str, ...]] = {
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
        "depth.detours",
        "order.siblings",
        "order.branch",
        "parent_age.s",
        "parent_age.comments_since",
        "branch.percent",
        "branch.heat",
        "branch.age_s",
        "role.poster",
        "role.answers_back",
        "role.earlier",
        "length.characters",
    ),
}


class Wording(Group):
    """Logistic regression by Adagrad on hashed terms. Comes after the groups that make its setting."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self._setting = kind, SETTINGS[kind]
        size = BUCKETS + len(self._setting) * BINS
        self._slopes = np.zeros((size, len(RATES)), np.float32)
        self._evidence = np.zeros(size, np.float32)
        self._intercepts = np.array([-1.1, -1.1, -1.5], np.float32)
        self._recent = np.empty((0, 2))  # What the words said of the latest items, and their merit.

    def weights(self) -> dict[str, Array]:
        return {"slopes": self._slopes, "evidence": self._evidence, "intercepts": self._intercepts}

    def describe(self, batch: Batch) -> Columns:
        terms = batch.terms
        words = _matrix(terms)
        said = words @ self._slopes[:BUCKETS]
        setting = SETTING_WEIGHT * self._slopes[self._bins(batch.columns)].sum(axis=1)
        logits = said + setting + self._intercepts
        unfamiliar = terms.total(words.data**2 / np.sqrt(1 + self._evidence[terms.buckets] / LEAST_EVIDENCE))
        return {
            "wording.alone": logits[:, ALONE],
            "wording.in_setting": said[:, IN_SETTING],
            "wording.side": said[:, SIDE],
            "wording.novelty": unfamiliar / (terms.total(words.data**2) + 1e-9),
            "setting.merit": setting[:, IN_SETTING] + self._intercepts[IN_SETTING],
            "setting.side": setting[:, SIDE] + self._intercepts[SIDE],
        }

    def learn(self, settled: Settled) -> None:
        self._doubt(settled)
        targets = np.column_stack([settled.merit, settled.merit, settled.side]).astype(np.float32)
        terms, values, bins = settled.terms, _matrix(settled.terms).data, self._bins(settled.columns)
        edges = np.concatenate([[0], np.cumsum(terms.sizes)])
        for start in range(0, len(terms), STEP_ITEMS):
            items = slice(start, min(start + STEP_ITEMS, len(terms)))
            span = slice(edges[items.start], edges[items.stop])
            self._step(
                terms.rows[span] - start, terms.buckets[span], values[span], bins[items], targets[items]
            )

    def _doubt(self, settled: Settled) -> None:
        """If the words now predict the opposite of what happens, start afresh: unlearning is too slow."""
        latest = np.column_stack([settled.columns["wording.in_setting"], settled.merit])
        self._recent = np.concatenate([self._recent, latest])[-DOUBT_ITEMS[self._kind] :]
        if len(self._recent) == DOUBT_ITEMS[self._kind]:
            said, merit = (self._recent - self._recent.mean(axis=0)).T
            if said @ merit < REVERSED * np.linalg.norm(said) * np.linalg.norm(merit):
                self._slopes[:BUCKETS], self._evidence[:BUCKETS], self._recent = 0, 0, self._recent[:0]

    def _step(self, rows: Array, buckets: Array, values: Array, bins: Array, targets: Array) -> None:
        words = len(buckets)
        rows = np.concatenate([rows, np.arange(len(bins)).repeat(bins.shape[1])])
        buckets = np.concatenate([buckets, bins.ravel()])
        values = np.concatenate([values, np.full(bins.size, SETTING_WEIGHT, np.float32)])
        np.add.at(self._evidence, buckets, values**2)
        evidence = self._evidence[buckets] = np.minimum(self._evidence[buckets], MOST_EVIDENCE)
        steps = values / np.sqrt(0.15 * (LEAST_EVIDENCE + evidence))
        for head, slopes in enumerate(self._slopes.T):
            seen = slice(words if head == ALONE else None)
            logits = np.bincount(rows[seen], values[seen] * slopes[buckets[seen]], len(targets))
            errors = (expit(logits + self._intercepts[head]) - targets[:, head]).astype(np.float32)
            np.subtract.at(slopes, buckets[seen], steps[seen] * (RATES[head] * errors)[rows[seen]])
            self._intercepts[head] -= 0.005 * errors.sum()

    def _bins(self, columns: Columns) -> Array:
        octaves = np.log2(1 + np.abs(matrix_of(columns, self._setting)))
        bins: Array = np.fmin(2 * octaves, BINS - 1).astype(np.intp)  # Unknown values take the last bin.
        return bins + np.arange(BUCKETS, len(self._slopes), BINS)


def _matrix(terms: Terms) -> csr_array:
    slots = terms.rows * len(Field) + terms.fields
    values = FIELD_WEIGHTS[terms.fields] / np.sqrt(np.bincount(slots) + 2, dtype=np.float32)[slots]
    edges = np.concatenate([[0], np.cumsum(terms.sizes)])
    return csr_array((values, terms.buckets, edges), shape=(len(terms), BUCKETS))
