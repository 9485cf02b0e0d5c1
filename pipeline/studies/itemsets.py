"""Frequent sets of words, counted level by level with sparse matrix products.

Throughout, `present` has a row for each text and a column for each word, and is 1 where the text has it.
A set's support is the number of texts that have all its words.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, triu

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.studies.result import Progress, no_progress, track

WordSet = tuple[int, ...]  # Columns, ascending.

# The number of sets grows exponentially as the support falls. Within these limits, mining takes seconds.
MAX_PAIRS = 50_000
MAX_SETS = 200_000
BLOCK_SIZE = 500  # The words or sets in one matrix product, which bounds its memory.


def frequent_pairs(present: csr_array, support: int, limit: int) -> tuple[Array, int]:
    """Return the pairs of words that reach a support, and the support used.

    The support is raised as far as is needed to leave at most `limit` pairs.
    """
    columns, pairs = present.T.tocsr(), np.empty((0, 3), np.int64)
    for start in range(0, present.shape[1], BLOCK_SIZE):
        block = triu(columns[start : start + BLOCK_SIZE] @ present, k=start + 1)
        found = np.column_stack([block.row + start, block.col, block.data.astype(np.int64)])
        pairs = np.concatenate([pairs, found[found[:, 2] >= support]])
        if len(pairs) > limit:
            support = int(np.sort(pairs[:, 2])[-limit - 1]) + 1
            pairs = pairs[pairs[:, 2] >= support]
    return pairs[:, :2], support


def mine(
    present: csr_array, support: int, longest: int, progress: Progress = no_progress
) -> dict[WordSet, int]:
    """Return every set of up to `longest` words that reaches a support, with its own support.

    Raises UpdraftError if there are too many.
    """
    counts = present.sum(axis=0).astype(int).tolist()
    found: dict[WordSet, int] = {(word,): count for word, count in enumerate(counts) if count >= support}
    if longest > 1:
        _require_few_pairs(present, support)
    for size in track(progress, "Mining word sets", range(1, longest)):
        shorter = [word_set for word_set in found if len(word_set) == size]
        for word_set, count in _extensions(present, shorter, support):
            found[word_set] = count
            if len(found) > MAX_SETS:
                raise UpdraftError(
                    f"A support of {support:,} gives over {MAX_SETS:,} sets of up to {longest} words. "
                    "Raise --support, or lower --longest."
                )
    return found


def matches(present: csr_array, sets: Sequence[WordSet]) -> csr_array:
    """Return a matrix of texts by sets, which is 1 where the text has all the words of the set."""
    return _texts_of_sets(_texts_of_words(present), sets, present.shape[0]).T.tocsr()


def _require_few_pairs(present: csr_array, support: int) -> None:
    _, needed = frequent_pairs(present, support, MAX_PAIRS)
    if needed > support:
        raise UpdraftError(
            f"A support of {support:,} gives over {MAX_PAIRS:,} word pairs, and far more longer sets. "
            f"Give --support {needed} or more, or leave it out."
        )


def _extensions(present: csr_array, sets: Sequence[WordSet], support: int) -> Iterator[tuple[WordSet, int]]:
    """Yield each frequent set made by adding a later word to one of `sets`, with its support."""
    texts_of_words = _texts_of_words(present)
    for start in range(0, len(sets), BLOCK_SIZE):
        block = sets[start : start + BLOCK_SIZE]
        counts = (_texts_of_sets(texts_of_words, block, present.shape[0]) @ present).tocoo()
        last_words = np.array([word_set[-1] for word_set in block])
        frequent = (counts.data >= support) & (counts.col > last_words[counts.row])
        entries = np.column_stack([counts.row, counts.col, counts.data])[frequent].astype(int)
        for row, word, count in entries.tolist():
            yield (*block[row], word), count


def _texts_of_words(present: csr_array) -> list[Array]:
    columns = present.T.tocsr()
    return list(np.split(columns.indices, columns.indptr[1:-1]))


def _texts_of_sets(texts_of_words: list[Array], sets: Sequence[WordSet], texts: int) -> csr_array:
    hits = []
    for first, *others in sets:
        rows = texts_of_words[first]
        for word in others:
            rows = np.intersect1d(rows, texts_of_words[word], assume_unique=True)
        hits.append(rows)
    edges = np.cumsum([0, *map(len, hits)])
    return csr_array((np.ones(edges[-1]), np.concatenate(hits), edges), (len(sets), texts))
