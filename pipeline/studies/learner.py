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
ITEMS_READ = 10_000  # Many items need fewer rounds.
MIN_ITEMS = 300  # For fewer items, regularisation would shrink the weights to zero.
TEXT, CIRCUMSTANCES, BOTH = "text alone", "circumstances alone", "both"


def log_odds(
    train: Sequence[Item], scores: Array, popular: Array, others: Sequence[Item]
) -> dict[str, Array]:
    """Return the log-odds that each of `others` is popular, for each set of inputs."""
    percentile, random, size = _percentile(scores, popular), np.random.default_rng(SEED), len(train)
    items = [*train, *others]
    texts, known = _text_batch(items), circumstances(items, percentile - percentile.mean())
    # Like the live model, it also learns cuts on either side of the one that matters.
    targets = np.column_stack([percentile > 0.5, popular, popular, percentile > 0.85])
    odds: dict[str, list[Array]] = {TEXT: [], CIRCUMSTANCES: [], BOTH: []}
    for seed in range(np.clip(ITEMS_READ // size, 1, ROUNDS)):
        described = _text_features(texts, percentile, popular, random)
        for input_set, matrix in (
            (TEXT, described),
            (CIRCUMSTANCES, known),
            (BOTH, np.hstack([described, known])),
        ):
            inputs = Scaler.fit(matrix[:size]).apply(matrix)
            network = Network.fit(
                inputs[:size], targets, np.ones(size), items=max(size, MIN_ITEMS), seed=seed
            )
            odds[input_set].append(network.log_odds(inputs[size:])[:, 1])
    return {input_set: np.mean(rounds, axis=0) for input_set, rounds in odds.items()}


def _text_features(texts: Batch, percentile: Array, popular: Array, random: np.random.Generator) -> Array:
    """Return each text's features, from groups that have not learned from that text."""
    size, kind = len(percentile), texts.items[0].kind
    views, order = [_with_fields(texts, fields) for fields in VIEWS[kind]], random.permutation(size)
    shares = find_topics([texts.items[row] for row in order[:ITEMS_READ]])
    out_of_fold, held_out = [], []
    for fold in np.array_split(order, FOLDS):
        rows, topics = np.setdiff1d(order, fold), Topics()
        if shares is not None:
            topics.shares = shares
        topics.learn(_settled(texts, rows, percentile, popular))
        described = [texts.columns, topics.describe(texts)]
        for view in views:
            wording = Wording(kind)
            for _ in range(PASSES):
                wording.learn(_settled(view, random.permutation(rows), percentile, popular))
            described.append(wording.describe(view))
        matrix = np.hstack([matrix_of(columns, list(columns)) for columns in described])
        out_of_fold.append(matrix[fold])
        held_out.append(matrix[size:])
    return np.vstack([np.concatenate(out_of_fold)[np.argsort(order)], np.mean(held_out, axis=0)])


def _percentile(scores: Array, popular: Array) -> Array:
    """Return percentiles as if the classes were not balanced, with the popular ones in the top quarter."""
    percentile = np.empty(len(scores))
    for rows, low, high in ((~popular, 0, labels.POPULAR_QUANTILE), (popular, labels.POPULAR_QUANTILE, 1)):
        percentile[rows] = low + (high - low) * labels.Bar.of(scores[rows]).percentile(scores[rows])
    return percentile


def _text_batch(items: Sequence[Item]) -> Batch:
    bare = [
        Item(item.name, item.forum, item.community, item.kind, 0, title=item.title, body=item.body)
        for item in items
    ]
    batch = Batch(bare, np.empty((len(items), 0)))
    batch.columns |= (PostStyle() if items[0].kind == "post" else CommentStyle()).describe(batch)
    return batch


def _with_fields(texts: Batch, fields: tuple[Field, ...]) -> Batch:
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
