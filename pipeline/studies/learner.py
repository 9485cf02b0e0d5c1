"""Updraft's own learner on a fixed split: the live terms, wording model, topics, style features and network.

Like the other models of a study, it sees the text alone: no author, time, link, flair or thread.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline import labels
from pipeline.features.group import Array, Batch, Settled, matrix_of
from pipeline.features.style import CommentStyle, PostStyle
from pipeline.features.terms import Field, Terms
from pipeline.features.topics import Topics, find_topics
from pipeline.features.wording import Wording
from pipeline.items import Item, Kind
from pipeline.models.network import Network, Scaler
from pipeline.studies.texts import SEED

# A wording model learns from each view of the text, and the network finds how far to trust each.
WHOLE, TITLE, BODY = tuple(Field), (Field.WORDS, Field.PAIRS, Field.LETTERS, Field.TAGS), (Field.BODY,)
VIEWS: dict[Kind, list[tuple[Field, ...]]] = {"post": [WHOLE, TITLE, BODY], "comment": [WHOLE]}
PASSES = 2
FOLDS = 5
ROUNDS = 4  # The groups learn online, so their luck with one order of the items is averaged out.
VISITS = 10_000  # Many items need fewer rounds.
FEWEST_ITEMS = 300  # Told of fewer, the network would shrink its weights to nothing.


def log_odds(train: Sequence[Item], scores: Array, popular: Array, others: Sequence[Item]) -> Array:
    """The log-odds that each of `others` is popular."""
    standing, random = _standing(scores, popular), np.random.default_rng(SEED)
    texts, size, kind = _styled([*train, *others]), len(train), train[0].kind
    views = [_viewed(texts, fields) for fields in VIEWS[kind]]
    # Like the live model, it also learns its near misses.
    answers = np.column_stack([standing > 0.5, popular, popular, standing > 0.85])
    odds = []
    for seed in range(np.clip(VISITS // size, 1, ROUNDS)):
        order = random.permutation(size)
        shares = find_topics([train[row] for row in order[:VISITS]])
        logged, asked = [], []
        # As in service, the network learns from what the groups said of items that they had not learned from.
        for fold in np.array_split(order, FOLDS):
            rows, topics = np.setdiff1d(order, fold), Topics()
            if shares is not None:
                topics.shares = shares
            topics.learn(_settled(texts, rows, standing, popular))
            said = [texts.columns, topics.describe(texts)]
            for view in views:
                wording = Wording(kind)
                for _ in range(PASSES):
                    wording.learn(_settled(view, random.permutation(rows), standing, popular))
                said.append(wording.describe(view))
            matrix = np.hstack([matrix_of(columns, list(columns)) for columns in said])
            logged.append(matrix[fold])
            asked.append(matrix[size:])
        scaler = Scaler.fit(inputs := np.concatenate(logged))
        network = Network.fit(
            scaler.apply(inputs), answers[order], np.ones(size), items=max(size, FEWEST_ITEMS), seed=seed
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
    bare = [Item(item.name, item.community, 0, title=item.title, body=item.body) for item in items]
    batch = Batch(bare, np.empty((len(items), 0)))
    batch.columns |= (PostStyle() if items[0].kind == "post" else CommentStyle()).describe(batch)
    return batch


def _viewed(texts: Batch, fields: tuple[Field, ...]) -> Batch:
    view = replace(texts)
    view.terms = texts.terms.only(*fields)
    return view


def _settled(texts: Batch, rows: Array, standing: Array, popular: Array) -> Settled:
    blobs = texts.terms.blobs()
    unforecast = {"wording.merit": np.zeros(len(rows))}
    return Settled(
        names=[texts.items[row].name for row in rows],
        now=0,
        terms=Terms.from_blobs([blobs[row] for row in rows]),
        keys=texts.keys[rows],
        columns={name: column[rows] for name, column in texts.columns.items()} | unforecast,
        standing=standing[rows],
        merit=labels.merit(standing[rows], popular[rows]),
        side=popular[rows],
    )
