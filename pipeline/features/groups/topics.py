"""A post's LDA topics, and how those topics have done lately.

Outcomes are summed by word, and only then pooled by topic. So the features keep their meaning when a
training finds new topics, and rows logged under the old ones stay usable.
"""

from collections.abc import Sequence
from math import ceil

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.terms import Field, Terms
from pipeline.items import Item

TOPICS = 20
WORD_BUCKETS = 1 << 13
# Each word has three decaying sums: its recent count, its recent centred percentile, and its usual count.
HALF_LIVES_S = np.array([[7], [7], [60]]) * DAY
PRIOR_WORDS = 10  # A topic's mean percentile is shrunk as if so many average words had come first.

MIN_DOCUMENTS = 50
MIN_WORD_COUNT, MAX_WORD_SHARE = 3, 0.1  # Rarer and commoner words say nothing about a topic.
CHUNK_DOCUMENTS, MIN_UPDATES = 100, 12  # LDA updates once a chunk, so a small corpus takes several passes.


def find_topics(items: Sequence[Item]) -> Array | None:
    """Fit LDA, and return each word bucket's share in each topic. Returns None for too little text."""
    from gensim.matutils import Sparse2Corpus  # Only the trainer needs gensim, which is slow to load.
    from gensim.models import LdaModel

    if len(items) < MIN_DOCUMENTS:
        return None
    bags = _bags_of_words(Terms.of(items))
    counts = bags.sum(axis=0)
    vocabulary = np.flatnonzero((counts >= MIN_WORD_COUNT) & (counts <= MAX_WORD_SHARE * len(items)))
    if len(vocabulary) < TOPICS:
        return None
    lda = LdaModel(
        Sparse2Corpus(bags[:, vocabulary], documents_columns=False),
        num_topics=TOPICS,
        id2word=dict(enumerate(vocabulary)),
        chunksize=CHUNK_DOCUMENTS,
        passes=ceil(MIN_UPDATES * CHUNK_DOCUMENTS / len(items)),
        iterations=15,
        eval_every=None,
        random_state=0,
    )
    assigned = lda.state.sstats.T
    shares = np.zeros((WORD_BUCKETS, TOPICS), np.float32)
    shares[vocabulary] = assigned / (assigned.sum(axis=1, keepdims=True) + 1e-9)
    return shares


class Topics(FeatureGroup):
    def __init__(self) -> None:
        self.shares: Array = np.zeros((WORD_BUCKETS, TOPICS), np.float32)  # From `find_topics`.
        self._word_sums = np.zeros((len(HALF_LIVES_S), WORD_BUCKETS), np.float32)
        self._updated_at = np.zeros(1)

    def weights(self) -> dict[str, Array]:
        return {"topic_tallies": self._word_sums, "topic_time": self._updated_at}

    def describe(self, batch: Batch) -> Columns:
        mixture = (_bags_of_words(batch.terms) @ self.shares) ** 2  # Squaring favours a post's main topic.
        with np.errstate(invalid="ignore"):  # A post with no known word has no topic.
            mixture /= mixture.sum(axis=1, keepdims=True)
        recent, percentile, usual = self._word_sums @ self.shares
        trend = np.log((recent + 1) / (recent + 1).sum() * (usual + 1).sum() / (usual + 1))
        return {
            "topic.percentile": mixture @ (percentile / (recent + PRIOR_WORDS)),
            "topic.focus": mixture.max(axis=1),
            "topic_trend.week": mixture @ trend,
        }

    def learn(self, settled: SettledBatch) -> None:
        self._word_sums *= 0.5 ** (max(settled.now - self._updated_at[0], 0) / HALF_LIVES_S)
        self._updated_at[0] = settled.now
        ones = np.ones(len(settled.names))
        added = np.column_stack([ones, settled.percentile - 0.5, ones])
        self._word_sums += (_bags_of_words(settled.terms).T @ added).T


def _bags_of_words(terms: Terms) -> csr_array:
    words = terms.only(Field.WORDS, Field.BODY)
    ones = np.ones(len(words.codes), np.float32)
    return csr_array((ones, words.buckets % WORD_BUCKETS, words.row_starts), (len(words), WORD_BUCKETS))
