"""What an item is about, and how that topic has fared lately.

Outcomes are tallied by word and only then pooled by topic. So the features keep their meaning
when a training finds new topics, and rows logged under the old ones stay usable.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.scene import Scene
from pipeline.features.terms import Field, Terms
from pipeline.items import Item, Kind

TOPICS = 20
WORDS = 1 << 13
RECENT_COUNT, RECENT_STANDING, USUAL_COUNT = range(3)
HALF_LIVES_S = np.array([[7], [7], [60]]) * DAY
FEWEST_DOCUMENTS = 50
CHUNK_DOCUMENTS, FEWEST_UPDATES = 100, 12


def _bags(terms: Terms) -> csr_array:
    words = terms.only(Field.WORDS, Field.BODY)
    edges = np.concatenate([[0], np.cumsum(words.sizes)])
    return csr_array(
        (np.ones(len(words.codes), np.float32), words.buckets % WORDS, edges), (len(words), WORDS)
    )


def find_topics(items: Sequence[Item]) -> Array | None:
    """Fit LDA, and give each hashed word's share in each topic. None if there is too little text."""
    from gensim.matutils import Sparse2Corpus  # Only the trainer needs gensim, which is slow to load.
    from gensim.models import LdaModel

    if len(items) < FEWEST_DOCUMENTS:
        return None
    bags = _bags(Terms.of(items))
    counts = bags.sum(axis=0)
    telling = np.flatnonzero((counts >= 3) & (counts <= 0.1 * len(items)))
    if len(telling) < TOPICS:
        return None
    lda = LdaModel(
        Sparse2Corpus(bags[:, telling], documents_columns=False),
        num_topics=TOPICS,
        id2word=dict(enumerate(telling)),
        chunksize=CHUNK_DOCUMENTS,
        passes=-(-FEWEST_UPDATES * CHUNK_DOCUMENTS // len(items)),
        iterations=15,
        eval_every=None,
        random_state=0,
    )
    assigned = lda.state.sstats.T
    shares = np.zeros((WORDS, TOPICS), np.float32)
    shares[telling] = assigned / (assigned.sum(axis=1, keepdims=True) + 1e-9)
    return shares


class Topics(FeatureGroup):
    def __init__(self) -> None:
        self.shares: Array = np.zeros((WORDS, TOPICS), np.float32)
        self._tallies = np.zeros((len(HALF_LIVES_S), WORDS), np.float32)
        self._updated_at = np.zeros(1)

    def weights(self) -> dict[str, Array]:
        return {"topic_tallies": self._tallies, "topic_time": self._updated_at}

    def describe(self, batch: Batch) -> Columns:
        bags = _bags(batch.terms)
        mixture = (bags @ self.shares) ** 2
        with np.errstate(invalid="ignore"):  # An item with no known word has no topic.
            mixture /= mixture.sum(axis=1, keepdims=True)
        recent, percentile, usual = self._tallies @ self.shares
        trend = np.log((recent + 1) / (recent + 1).sum() * (usual + 1).sum() / (usual + 1))
        return {
            "topic.percentile": mixture @ (percentile / (recent + 10)),
            "topic.focus": mixture.max(axis=1),
            "topic_trend.week": mixture @ trend,
        }

    def learn(self, settled: SettledBatch) -> None:
        self._tallies *= 0.5 ** (max(settled.now - self._updated_at[0], 0) / HALF_LIVES_S)
        self._updated_at[0] = settled.now
        one = np.ones(len(settled.names))
        self._tallies += (_bags(settled.terms).T @ np.column_stack([one, settled.percentile - 0.5, one])).T


def groups(_scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Topics()] if kind == "post" else []
