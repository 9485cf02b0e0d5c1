"""Reposts and near-duplicates: how much a title resembles recent ones, and how those did."""

from copy import copy
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY, HOUR
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.terms import Field

MAX_TITLES = 3000  # Each new title is compared with so many.
WORD_BUCKETS = 1 << 15
# The weight of an imaginary average title in each weighted mean, which shrinks it when nothing is similar.
BROAD_PRIOR, CLOSE_PRIOR = 0.1, 0.02


class SimilarTitles(FeatureGroup):
    """Compares titles by the cosine of their TF-IDF vectors."""

    def __init__(self) -> None:
        # A row for each remembered post.
        self._name_hashes = np.empty(0, np.int64)
        self._sizes = np.empty(0, np.intp)  # How many of `_words` are its title's.
        self._created = np.empty(0)
        self._percentiles = np.empty(0)  # NaN until it settles.
        self._words = np.empty(0, np.intp)  # The word buckets of all the titles, end to end.

    def describe(self, batch: Batch) -> Columns:
        self.restore(batch)
        age_s = (batch.created[:, None] - self._created).astype(np.float32)
        similarity = self._similarity(len(self._created) - len(batch.items)) * (age_s > 0)
        today, squared = similarity * (age_s < DAY), similarity**2
        settled = ~np.isnan(self._percentiles)
        outcomes = np.array([np.where(settled, self._percentiles - 0.5, 0), settled], np.float32).T
        broad, broad_weight = (squared @ outcomes).T
        close, close_weight = (squared**2 @ outcomes).T
        nearest = np.arange(len(age_s)), similarity.argmax(axis=1)
        return {
            "repost.hours": (today * (age_s < 3 * HOUR)).max(axis=1),
            "repost.today": today.max(axis=1),
            "repost.week": (similarity * (age_s < 7 * DAY)).max(axis=1),
            "repost.ever": similarity[nearest],
            "repost.age_s": age_s[nearest],
            "same_subject.today": (today**2).sum(axis=1),
            "same_subject.month": squared.sum(axis=1),
            "similar_titles.broad": broad / (broad_weight + BROAD_PRIOR),
            "similar_titles.close": close / (close_weight + CLOSE_PRIOR),
        }

    def restore(self, batch: Batch) -> None:
        self._keep(np.arange(len(self._created)) >= len(self._created) - MAX_TITLES)
        words = batch.terms.only(Field.WORDS)
        percentiles = batch.columns.get("outcome.percentile", np.full(len(words), np.nan))
        self._name_hashes = np.append(self._name_hashes, [hash(item.name) for item in batch.items])
        self._sizes = np.append(self._sizes, words.sizes)
        self._words = np.append(self._words, words.buckets % WORD_BUCKETS)
        self._created = np.append(self._created, batch.created)
        self._percentiles = np.append(self._percentiles, percentiles)

    def learn(self, settled: SettledBatch) -> None:
        hashes = [hash(name) for name in settled.names]
        _, rows, settled_rows = np.intersect1d(self._name_hashes, hashes, return_indices=True)
        self._percentiles[rows] = settled.percentile[settled_rows]

    def for_draft(self) -> Self:
        return copy(self)  # `describe` replaces the arrays, and never changes them in place.

    def expire(self, before: float) -> None:
        self._keep(self._created >= before)

    def _similarity(self, first_new: int) -> Array:
        """Return the cosine of each title from `first_new` on with every title."""
        titles, words = len(self._sizes), self._words
        rows, old_words = np.arange(titles).repeat(self._sizes), self._sizes[:first_new].sum()
        # Word counts come from earlier batches only, so that a later title cannot inform an earlier forecast.
        counts = np.bincount(words[:old_words], minlength=WORD_BUCKETS)
        squares = np.log((first_new + 2) / (counts[words] + 1), dtype=np.float32) ** 2
        norms = np.sqrt(np.bincount(rows, squares, titles), dtype=np.float32) + 1e-9
        in_new = np.zeros((len(words) - old_words + 1, titles - first_new), np.float32)
        # Only the new titles' words can be shared. Each gets a row of `in_new`, and all others its first.
        row_of_word = np.zeros(WORD_BUCKETS, np.int32)
        row_of_word[words[old_words:]] = np.arange(1, len(in_new))
        word_rows = row_of_word[words]
        in_new[word_rows[old_words:], rows[old_words:] - first_new] = 1
        shared = word_rows > 0
        row_starts = np.searchsorted(rows[shared], np.arange(titles + 1))
        products = csr_array((squares[shared], word_rows[shared], row_starts), (titles, len(in_new))) @ in_new
        similarity: Array = np.ascontiguousarray(products.T) / norms / norms[first_new:, None]
        return similarity

    def _keep(self, kept: Array) -> None:
        if not kept.all():
            self._words = self._words[kept.repeat(self._sizes)]
            self._name_hashes, self._sizes = self._name_hashes[kept], self._sizes[kept]
            self._created, self._percentiles = self._created[kept], self._percentiles[kept]
