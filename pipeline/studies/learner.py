"""Updraft's own learner on a fixed split: the live terms, wording model, topics, style features and network.

It sees no author, time or thread, which the other models of a study do not see either.
"""

from collections.abc import Sequence

import numpy as np

from pipeline import labels
from pipeline.features.group import Array, Batch, Columns, Group, Settled, matrix_of
from pipeline.features.style import CommentStyle, PostStyle
from pipeline.features.terms import Terms
from pipeline.features.topics import Topics, find_topics
from pipeline.features.wording import Wording
from pipeline.items import Item
from pipeline.models.network import Network, Scaler
from pipeline.studies.texts import SEED

FOLDS = 5
ROUNDS = 4  # The groups learn online, so their luck with one order of the items is averaged out.
VISITS = 10_000  # Many items need fewer rounds.


def log_odds(train: Sequence[Item], scores: Array, popular: Array, others: Sequence[Item]) -> Array:
    """The log-odds that each of `others` is popular."""
    standing, random = _standing(scores, popular), np.random.default_rng(SEED)
    known, unknown = _styled(train), _styled(others)
    # Like the live model, it also learns its near misses.
    answers = np.column_stack([standing > 0.5, popular, popular, standing > 0.85])
    odds = []
    for seed in range(np.clip(VISITS // len(train), 1, ROUNDS)):
        order = random.permutation(len(train))
        shares = find_topics([train[row] for row in order[:VISITS]])
        logged, asked = [], []
        # As in service, the network learns from what the groups said of items that they had not learned from.
        for fold in np.array_split(order, FOLDS):
            groups = _taught(known, random.permutation(np.setdiff1d(order, fold)), standing, popular, shares)
            logged.append(_described(known, groups)[fold])
            asked.append(_described(unknown, groups))
        scaler = Scaler.fit(inputs := np.concatenate(logged))
        network = Network.fit(
            scaler.apply(inputs), answers[order], np.ones(len(order)), items=len(order), seed=seed
        )
        odds.append(network.log_odds(scaler.apply(np.mean(asked, axis=0)))[:, 1])
    mean: Array = np.mean(odds, axis=0)
    return mean


def _standing(scores: Array, popular: Array) -> Array:
    """Percentiles as if the classes had not been balanced, with the popular ones in the top quarter."""
    standing = np.empty(len(scores))
    for rows, low, high in ((~popular, 0, labels.POPULAR), (popular, labels.POPULAR, 1)):
        standing[rows] = low + (high - low) * labels.Bar.of(scores[rows]).standing(scores[rows])
    return standing


def _styled(items: Sequence[Item]) -> Batch:
    batch = Batch(items, np.empty((len(items), 0)))
    batch.columns |= (PostStyle() if items[0].kind == "post" else CommentStyle()).describe(batch)
    return batch


def _taught(whole: Batch, rows: Array, standing: Array, popular: Array, shares: Array | None) -> list[Group]:
    topics, wording = Topics(), Wording(whole.items[0].kind)
    if shares is not None:
        topics.shares = shares
    logged: Columns = whole.columns | wording.describe(whole)
    blobs = whole.terms.blobs()
    settled = Settled(
        names=[whole.items[row].name for row in rows],
        now=0,
        terms=Terms.from_blobs([blobs[row] for row in rows]),
        keys=whole.keys[rows],
        columns={name: column[rows] for name, column in logged.items()},
        standing=standing[rows],
        merit=labels.merit(standing[rows], popular[rows]),
        side=popular[rows],
    )
    topics.learn(settled)
    wording.learn(settled)
    return [topics, wording]


def _described(batch: Batch, groups: list[Group]) -> Array:
    columns = batch.columns | {
        name: column for group in groups for name, column in group.describe(batch).items()
    }
    return matrix_of(columns, list(columns))
