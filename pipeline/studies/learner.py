"""Updraft's own learner on a fixed split: the live terms, wording model, style features and network.

It sees no author, time or thread, which the other models of a study do not see either.
"""

from collections.abc import Sequence

import numpy as np

from pipeline import labels
from pipeline.features.group import Array, Batch, Settled, matrix_of
from pipeline.features.style import CommentStyle, PostStyle
from pipeline.features.terms import Terms
from pipeline.features.wording import STEP_ITEMS, Wording
from pipeline.items import Item
from pipeline.models.network import Network, Scaler
from pipeline.studies.texts import SEED

ORDERS = 8  # The wording model learns online, so its luck with one order of the items is averaged out.
VISITS = 50_000  # Many items need fewer orders.


def log_odds(train: Sequence[Item], scores: Array, popular: Array, others: Sequence[Item]) -> Array:
    """The log-odds that each of `others` is popular."""
    standing, random = _standing(scores, popular), np.random.default_rng(SEED)
    known, unknown = _styled(train), _styled(others)
    # Like the live model, it also learns its near misses.
    answers = np.column_stack([standing > 0.5, popular, popular, standing > 0.85])
    odds = []
    for seed in range(np.clip(VISITS // len(train), 1, ORDERS)):
        order = random.permutation(len(train))
        wording, logged = _played(known, order, standing, popular)
        columns = unknown.columns | wording.describe(unknown)
        scaler = Scaler.fit(logged)
        network = Network.fit(
            scaler.apply(logged), answers[order], np.ones(len(order)), items=len(order), seed=seed
        )
        odds.append(network.log_odds(scaler.apply(matrix_of(columns, list(columns))))[:, 1])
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


def _played(whole: Batch, order: Array, standing: Array, popular: Array) -> tuple[Wording, Array]:
    """As in service, each item is described before its outcome is learned. Gives the rows so logged."""
    wording, blobs, logged = Wording(whole.items[0].kind), whole.terms.blobs(), []
    for rows in np.split(order, range(STEP_ITEMS, len(order), STEP_ITEMS)):
        columns = {name: column[rows] for name, column in whole.columns.items()}
        batch = Batch([whole.items[row] for row in rows], whole.keys[rows], columns)
        batch.terms = Terms.from_blobs([blobs[row] for row in rows])
        columns |= wording.describe(batch)
        logged.append(matrix_of(columns, list(columns)))
        merit = labels.merit(standing[rows], popular[rows])
        names = [item.name for item in batch.items]
        wording.learn(
            Settled(names, 0, batch.terms, batch.keys, columns, standing[rows], merit, popular[rows])
        )
    return wording, np.concatenate(logged)
