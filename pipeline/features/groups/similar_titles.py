"""Reposts and near-duplicates: how much a title resembles recent ones, and how those did."""

import numpy as np
from scipy.sparse import csr_array, vstack

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY, HOUR
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.scene import Scene
from pipeline.features.terms import Field
from pipeline.items import Kind

MOST_TITLES = 3000
WORDS = 1 << 15


class Echoes(FeatureGroup):
    """Compares titles by the cosine of their TF-IDF vectors."""

    def __init__(self) -> None:
        self._names = np.empty(0, np.int64)  # Hashed.
        self._titles = csr_array((0, WORDS), dtype=np.float32)
        self._created = np.empty(0)
        self._percentile = np.empty(0)

    def describe(self, batch: Batch) -> Columns:
        self.recall(batch)
        age_s = (batch.created[:, None] - self._created).astype(np.float32)
        similarity = self._similarity(len(self._names) - len(batch.items)) * (age_s > 0)
        today, pull = similarity * (age_s < DAY), similarity**2
        known = ~np.isnan(self._percentile)
        outcomes = np.array([np.where(known, self._percentile - 0.5, 0), known], np.float32).T
        (broad, broad_weight), (close, close_weight) = (pull @ outcomes).T, (pull**2 @ outcomes).T
        nearest = np.arange(len(age_s)), similarity.argmax(axis=1)
        return {
            "repost.hours": (today * (age_s < 3 * HOUR)).max(axis=1),
            "repost.today": today.max(axis=1),
            "repost.week": (similarity * (age_s < 7 * DAY)).max(axis=1),
            "repost.ever": similarity[nearest],
            "repost.age_s": age_s[nearest],
            "same_subject.today": (today**2).sum(axis=1),
            "same_subject.month": pull.sum(axis=1),
            "similar_titles.broad": broad / (broad_weight + 0.1),
            "similar_titles.close": close / (close_weight + 0.02),
        }

    def _similarity(self, first: int) -> Array:
        """Of each title from `first` on, to every title."""
        words, edges = self._titles.indices, self._titles.indptr
        # Rarity comes from earlier batches only, so that a later title cannot inform an earlier forecast.
        counts = np.bincount(words[: edges[first]], minlength=WORDS)
        rarity = np.log((first + 2) / (counts[words] + 1), dtype=np.float32)
        squares = csr_array((rarity**2, words, edges), shape=self._titles.shape)
        norms = np.sqrt(squares @ np.ones(WORDS, np.float32)) + 1e-9
        new = np.unique(words[edges[first] :])  # No other word can be shared, so these go in a dense matrix.
        shared = squares[:, new] @ self._titles[first:][:, new].toarray().T
        similarity: Array = np.ascontiguousarray(shared.T) / norms / norms[first:, None]
        return similarity

    def recall(self, batch: Batch) -> None:
        self._keep(np.arange(len(self._names))[-MOST_TITLES:])
        words = batch.terms.only(Field.WORDS)
        titles = csr_array(
            (np.ones(len(words.codes), np.float32), (words.rows, words.buckets % WORDS)),
            shape=(len(words), WORDS),
        )
        self._names = np.append(self._names, [hash(item.name) for item in batch.items])
        self._titles = vstack([self._titles, titles], format="csr")
        self._created = np.append(self._created, batch.created)
        self._percentile = np.append(
            self._percentile, batch.columns.get("outcome.percentile", np.full(len(words), np.nan))
        )

    def learn(self, settled: SettledBatch) -> None:
        _, kept, given = np.intersect1d(self._names, list(map(hash, settled.names)), return_indices=True)
        self._percentile[kept] = settled.percentile[given]

    def expire(self, before: float) -> None:
        self._keep(np.flatnonzero(self._created >= before))

    def _keep(self, places: Array) -> None:
        if len(places) < len(self._names):
            self._names, self._titles = self._names[places], self._titles[places]
            self._created, self._percentile = self._created[places], self._percentile[places]


def groups(_scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Echoes()] if kind == "post" else []
