"""Reposts and near-duplicates: how much a title resembles recent ones, and how those did."""

import numpy as np
from scipy.sparse import csr_array, vstack

from pipeline.clock import DAY, HOUR
from pipeline.features.group import Array, Batch, Columns, Group, Settled
from pipeline.features.terms import Field

MOST_TITLES = 3000
WORDS = 1 << 15


class Echoes(Group):
    """Compares titles by the cosine of their TF-IDF vectors."""

    def __init__(self) -> None:
        self._names = np.empty(0, np.int64)  # Hashed.
        self._titles = csr_array((0, WORDS), dtype=np.float32)
        self._created = np.empty(0)
        self._standing = np.empty(0)

    def describe(self, batch: Batch) -> Columns:
        self.recall(batch)
        titles, first = self._titles, len(self._names) - len(batch.items)
        # Rarity comes from earlier batches only, so that a later title cannot inform an earlier forecast.
        counts = np.bincount(titles.indices[: titles.indptr[first]], minlength=WORDS)
        rarity = np.log((first + 2) / (counts[titles.indices] + 1)).astype(np.float32)
        weighted = csr_array((rarity, titles.indices, titles.indptr), shape=titles.shape)
        norms = np.sqrt(weighted.power(2).sum(axis=1)) + 1e-9
        similarity = (weighted @ weighted[first:].T).toarray().T / norms / norms[first:, None]
        age_s = batch.created[:, None] - self._created
        similarity[(age_s <= 0)] = 0
        today = np.where(age_s < DAY, similarity, 0)
        known = ~np.isnan(self._standing)
        pull = similarity[:, known] ** 2
        sharp = pull**2
        outcome = self._standing[known] - 0.5
        nearest = similarity.argmax(axis=1)
        return {
            "repost.hours": np.where(age_s < 3 * HOUR, similarity, 0).max(axis=1),
            "repost.today": today.max(axis=1),
            "repost.week": np.where(age_s < 7 * DAY, similarity, 0).max(axis=1),
            "repost.ever": similarity.max(axis=1),
            "repost.age_s": age_s[np.arange(len(nearest)), nearest],
            "buzz.today": (today**2).sum(axis=1),
            "buzz.month": (similarity**2).sum(axis=1),
            "lookalikes.broad": pull @ outcome / (pull.sum(axis=1) + 0.1),
            "lookalikes.close": sharp @ outcome / (sharp.sum(axis=1) + 0.02),
        }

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
        self._standing = np.append(
            self._standing, batch.columns.get("outcome.standing", np.full(len(words), np.nan))
        )

    def learn(self, settled: Settled) -> None:
        _, kept, given = np.intersect1d(self._names, list(map(hash, settled.names)), return_indices=True)
        self._standing[kept] = settled.standing[given]

    def expire(self, before: float) -> None:
        self._keep(np.flatnonzero(self._created >= before))

    def _keep(self, places: Array) -> None:
        if len(places) < len(self._names):
            self._names, self._titles = self._names[places], self._titles[places]
            self._created, self._standing = self._created[places], self._standing[places]
