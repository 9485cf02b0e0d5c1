"""Updraft's own learner on a fixed split: the live terms, wording model, topics, style features and network.

It also knows a post's circumstances, which the thesis's models do not, so it answers with and without them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline import labels
from pipeline.arrays import Array, matrix_of
from pipeline.features.group import Batch, SettledBatch
from pipeline.features.groups.style import CommentStyle, PostStyle
from pipeline.features.groups.topics import Topics, find_topics
from pipeline.features.groups.wording import Wording
from pipeline.features.terms import Field, Terms
from pipeline.items import Item, Kind
from pipeline.models.network import Network, Scaler
from pipeline.studies.circumstances import circumstances
from pipeline.studies.texts import SEED

# A wording model learns from each view of the text, and the network finds how far to trust each.
WHOLE, TITLE, BODY = tuple(Field), (Field.WORDS, Field.PAIRS, Field.LETTERS, Field.TAGS), (Field.BODY,)
VIEWS: dict[Kind, list[tuple[Field, ...]]] = {"post": [WHOLE, TITLE, BODY], "comment": [WHOLE]}
PASSES = 2
FOLDS = 5
ROUNDS = 4  # The groups learn online, so their luck with one order of the items is averaged out.
VISITS = 10_000  # Many items need fewer rounds.
FEWEST_ITEMS = 300  # Told of fewer, the network would shrink its weights to nothing.
TEXT, CIRCUMSTANCES, BOTH = "text alone", "circumstances alone", "both"


def log_odds(
    train: Sequence[Item], scores: Array, popular: Array, others: Sequence[Item]
) -> dict[str, Array]:
    """The log-odds that each of `others` is popular, by what the network may see."""
    percentile, random, size = _percentile(scores, popular), np.random.default_rng(SEED), len(train)
    items = [*train, *others]
    texts, known = _styled(items), circumstances(items, percentile - percentile.mean())
    # Like the live model, it also learns its near misses.
    answers = np.column_stack([percentile > 0.5, popular, popular, percentile > 0.85])
    odds: dict[str, list[Array]] = {TEXT: [], CIRCUMSTANCES: [], BOTH: []}
    for seed in range(np.clip(VISITS // size, 1, ROUNDS)):
        said = _said(texts, percentile, popular, random)
        for seen, matrix in ((TEXT, said), (CIRCUMSTANCES, known), (BOTH, np.hstack([said, known]))):
            inputs = Scaler.fit(matrix[:size]).apply(matrix)
            network = Network.fit(
                inputs[:size], answers, np.ones(size), items=max(size, FEWEST_ITEMS), seed=seed
            )
            odds[seen].append(network.log_odds(inputs[size:])[:, 1])
    return {seen: np.mean(rounds, axis=0) for seen, rounds in odds.items()}


def _said(texts: Batch, percentile: Array, popular: Array, random: np.random.Generator) -> Array:
    """What the groups say of each text. As in service, they have not learned from that text."""
    size, kind = len(percentile), texts.items[0].kind
    views, order = [_viewed(texts, fields) for fields in VIEWS[kind]], random.permutation(size)
    shares = find_topics([texts.items[row] for row in order[:VISITS]])
    logged, asked = [], []
    for fold in np.array_split(order, FOLDS):
        rows, topics = np.setdiff1d(order, fold), Topics()
        if shares is not None:
            topics.shares = shares
        topics.learn(_settled(texts, rows, percentile, popular))
        said = [texts.columns, topics.describe(texts)]
        for view in views:
            wording = Wording(kind)
            for _ in range(PASSES):
                wording.learn(_settled(view, random.permutation(rows), percentile, popular))
            said.append(wording.describe(view))
        matrix = np.hstack([matrix_of(columns, list(columns)) for columns in said])
        logged.append(matrix[fold])
        asked.append(matrix[size:])
    return np.vstack([np.concatenate(logged)[np.argsort(order)], np.mean(asked, axis=0)])


def _percentile(scores: Array, popular: Array) -> Array:
    """Percentiles as if the classes had not been balanced, with the popular ones in the top quarter."""
    percentile = np.empty(len(scores))
    for rows, low, high in ((~popular, 0, labels.POPULAR_QUANTILE), (popular, labels.POPULAR_QUANTILE, 1)):
        percentile[rows] = low + (high - low) * labels.Bar.of(scores[rows]).percentile(scores[rows])
    return percentile


def _styled(items: Sequence[Item]) -> Batch:
    bare = [
        Item(item.name, item.forum, item.community, item.kind, 0, title=item.title, body=item.body)
        for item in items
    ]
    batch = Batch(bare, np.empty((len(items), 0)))
    batch.columns |= (PostStyle() if items[0].kind == "post" else CommentStyle()).describe(batch)
    return batch


def _viewed(texts: Batch, fields: tuple[Field, ...]) -> Batch:
    view = replace(texts)
    view.terms = texts.terms.only(*fields)
    return view


def _settled(texts: Batch, rows: Array, percentile: Array, popular: Array) -> SettledBatch:
    blobs = texts.terms.blobs()
    unforecast = {"wording.soft_label": np.zeros(len(rows))}
    return SettledBatch(
        names=[texts.items[row].name for row in rows],
        now=0,
        terms=Terms.from_blobs([blobs[row] for row in rows]),
        keys=texts.keys[rows],
        columns={name: column[rows] for name, column in texts.columns.items()} | unforecast,
        percentile=percentile[rows],
        soft_label=labels.soft_label(percentile[rows], popular[rows]),
        secondary=popular[rows],
    )
