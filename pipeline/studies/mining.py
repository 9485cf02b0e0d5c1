"""Frequent word sets, by mlxtend's FP-growth, with a guard against supports that would explode."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, triu

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.studies.result import Progress, quiet, steps

with warnings.catch_warnings():  # On import it turns on every DeprecationWarning in the process.
    from mlxtend.frequent_patterns.fpcommon import FPTree
    from mlxtend.frequent_patterns.fpgrowth import fpg_step

WordSet = tuple[int, ...]  # Columns, ascending.

MOST_PAIRS = 50_000
MOST_SETS = 200_000
BLOCK_WORDS = 500


def frequent_pairs(present: csr_array, support: int, most: int) -> tuple[Array, int]:
    """The pairs of columns that reach a support, and that support: raised, if it gives over `most` pairs."""
    columns, pairs = present.T.tocsr(), np.empty((0, 3), np.int64)
    for start in range(0, present.shape[1], BLOCK_WORDS):
        block = triu(columns[start : start + BLOCK_WORDS] @ present, k=start + 1)
        found = np.column_stack([block.row + start, block.col, block.data.astype(np.int64)])
        pairs = np.concatenate([pairs, found[found[:, 2] >= support]])
        if len(pairs) > most:
            support = int(np.sort(pairs[:, 2])[-most - 1]) + 1
            pairs = pairs[pairs[:, 2] >= support]
    return pairs[:, :2], support


def mine(present: csr_array, support: int, longest: int, progress: Progress = quiet) -> dict[WordSet, int]:
    """Every set of up to `longest` columns that are all 1 in `support` rows or more, with that count."""
    sizes = present.sum(axis=0).astype(int)
    found: dict[WordSet, int] = {(word,): size for word, size in enumerate(sizes.tolist()) if size >= support}
    if longest == 1:
        return found
    pairs, enough = frequent_pairs(present, support, MOST_PAIRS)
    if enough > support:
        raise UpdraftError(
            f"A support of {support:,} gives over {MOST_PAIRS:,} word pairs, and far more longer sets. "
            f"Give --support {enough} or more, or leave it out."
        )
    # The tree is driven directly: mlxtend's `fpgrowth` makes the matrix dense, and cannot be stopped.
    paired = np.unique(pairs)  # No other word can be in a longer set.
    order = paired[np.argsort(-sizes[paired], kind="stable")]
    tree, ranked = FPTree(), present[:, order].sorted_indices()
    for row in np.split(order[ranked.indices], ranked.indptr[1:-1]):
        tree.insert_itemset(row.tolist())
    for word in steps(progress, "Mining word sets", order.tolist()):
        for count, columns in fpg_step(tree.conditional_tree(word, support), support, None, longest, 0):
            found[tuple(sorted(columns))] = count
            if len(found) > MOST_SETS:
                raise UpdraftError(
                    f"A support of {support:,} gives over {MOST_SETS:,} sets of up to {longest} words. "
                    "Raise --support, or lower --longest."
                )
    return found


def matches(present: csr_array, sets: Sequence[WordSet]) -> csr_array:
    """The binary matrix: which rows hold all the words of each set."""
    columns = present.T.tocsr()
    rows_with = np.split(columns.indices, columns.indptr[1:-1])
    hits = []
    for first, *others in sets:
        rows = rows_with[first]
        for word in others:
            rows = np.intersect1d(rows, rows_with[word], assume_unique=True)
        hits.append(rows)
    edges = np.cumsum([0, *map(len, hits)])
    shape = (len(sets), present.shape[0])
    return csr_array((np.ones(edges[-1]), np.concatenate(hits), edges), shape).T.tocsr()
