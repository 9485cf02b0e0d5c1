"""Topics by gensim's LDA."""

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy.sparse import csr_array

from pipeline.arrays import Array
from pipeline.studies.texts import SEED

DOCUMENTS_READ = 8000  # Fitting reads so many documents: several passes over a few, or a sample of many.
MAX_PASSES = 10


class TopicModel:
    def __init__(self, counts: csr_array, topics: int) -> None:
        sample = counts[np.random.default_rng(SEED).permutation(counts.shape[0])[:DOCUMENTS_READ]]
        self._lda = LdaModel(
            Sparse2Corpus(sample, documents_columns=False),
            num_topics=topics,
            id2word=dict(enumerate(range(counts.shape[1]))),
            chunksize=500,
            passes=min(DOCUMENTS_READ // sample.shape[0], MAX_PASSES),
            iterations=20,
            eval_every=None,
            random_state=SEED,
            dtype=np.float64,
        )

    def mixtures(self, counts: csr_array) -> Array:
        """Return each document's share in each topic."""
        self._lda.random_state = np.random.RandomState(SEED)  # Inference starts from a random guess.
        weights, _ = self._lda.inference(list(Sparse2Corpus(counts, documents_columns=False)))
        shares: Array = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def top_words(self, words: Array, most: int) -> list[list[str]]:
        return [words[np.argsort(-topic)[:most]].tolist() for topic in self._lda.get_topics()]
