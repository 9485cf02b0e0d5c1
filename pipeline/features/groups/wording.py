"""What an item's words say about its chances: linear models that learn as items settle.

Their outputs are logged before the outcome is known, so they are honest inputs for the model.
"""

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import expit

from pipeline.arrays import Array, Columns, matrix_of
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.scene import Scene
from pipeline.features.terms import BUCKETS, Field, Terms
from pipeline.items import Kind

AFTER = ("thread_position", "style", "timing")  # They make the setting.

# A head for each outcome. All see the item's setting as well, so that its words are credited
# only with what the setting does not explain.
HEADS = ("soft_label", "percentile", "secondary")
RATES = np.array([0.5, 0.65, 0.8], np.float32)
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
    """Logistic regression by Adagrad on hashed terms."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self._setting = kind, SETTINGS[kind]
        size = BUCKETS + len(self._setting) * BINS
        self._slopes = np.zeros((size, len(RATES)), np.float32)
        self._evidence = np.zeros(size, np.float32)
        self._intercepts = np.array([-1.1, 0, -1.5], np.float32)
        self._recent = np.empty((0, 2))  # What the words said of the latest items, and their soft_label.

    def weights(self) -> dict[str, Array]:
        return {"slopes": self._slopes, "evidence": self._evidence, "intercepts": self._intercepts}

    def describe(self, batch: Batch) -> Columns:
        terms, words = batch.terms, _matrix(batch.terms)
        said = words @ self._slopes[:BUCKETS]
        setting = self._setting_matrix(batch.columns) @ self._slopes[BUCKETS:] + self._intercepts
        mass = words.data**2
        unfamiliar = terms.total(mass / np.sqrt(1 + self._evidence[terms.buckets] / LEAST_EVIDENCE))
        return {
            **{f"wording.{head}": said[:, index] for index, head in enumerate(HEADS)},
            **{f"context.{head}": setting[:, index] for index, head in enumerate(HEADS)},
            "wording.novelty": unfamiliar / (terms.total(mass) + 1e-9),
        }

    def learn(self, settled: SettledBatch) -> None:
        self._doubt(settled)
        targets = np.column_stack([settled.soft_label, settled.percentile, settled.secondary]).astype(
            np.float32
        )
        design = hstack([_matrix(settled.terms), self._setting_matrix(settled.columns)], format="csr")
        for start in range(0, len(targets), STEP_ITEMS):
            self._step(design, targets, slice(start, min(start + STEP_ITEMS, len(targets))))

    def _doubt(self, settled: SettledBatch) -> None:
        """If the words now predict the opposite of what happens, start afresh: unlearning is too slow."""
        latest = np.column_stack([settled.columns["wording.soft_label"], settled.soft_label])
        self._recent = np.concatenate([self._recent, latest])[-DOUBT_ITEMS[self._kind] :]
        if len(self._recent) == DOUBT_ITEMS[self._kind]:
            said, soft_label = (self._recent - self._recent.mean(axis=0)).T
            if said @ soft_label < REVERSED * np.linalg.norm(said) * np.linalg.norm(soft_label):
                self._slopes[:BUCKETS], self._evidence[:BUCKETS], self._recent = 0, 0, self._recent[:0]

    def _step(self, design: csr_array, targets: Array, items: slice) -> None:
        edges = design.indptr[items.start : items.stop + 1]
        buckets, values = design.indices[edges[0] : edges[-1]], design.data[edges[0] : edges[-1]]
        np.add.at(self._evidence, buckets, values**2)
        evidence = self._evidence[buckets] = np.minimum(self._evidence[buckets], MOST_EVIDENCE)
        steps = values / np.sqrt(LEAST_EVIDENCE + evidence)
        rows = csr_array((values, buckets, edges - edges[0]), shape=(len(edges) - 1, len(self._slopes)))
        errors = expit(rows @ self._slopes + self._intercepts) - targets[items]
        for head, slopes in enumerate(self._slopes.T):
            np.subtract.at(slopes, buckets, steps * (RATES[head] * errors[:, head]).repeat(np.diff(edges)))
        self._intercepts -= 0.005 * errors.sum(axis=0)

    def _setting_matrix(self, columns: Columns) -> csr_array:
        """One active bin for each column of the setting. Unknown values take the last."""
        octaves = np.log2(1 + np.abs(matrix_of(columns, self._setting)))
        bins = np.fmin(2 * octaves, BINS - 1).astype(np.intp) + BINS * np.arange(len(self._setting))
        values, edges = (
            np.full(bins.size, SETTING_WEIGHT, np.float32),
            np.arange(len(bins) + 1) * bins.shape[1],
        )
        return csr_array((values, bins.ravel(), edges), shape=(len(bins), len(self._setting) * BINS))


def _matrix(terms: Terms) -> csr_array:
    slots = terms.rows * len(Field) + terms.fields
    values = FIELD_WEIGHTS[terms.fields] / np.sqrt(np.bincount(slots) + 2, dtype=np.float32)[slots]
    edges = np.concatenate([[0], np.cumsum(terms.sizes)])
    return csr_array((values, terms.buckets, edges), shape=(len(terms), BUCKETS))


def groups(_scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Wording(kind)]
