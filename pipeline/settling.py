"""Settling: labelling items by their final scores, and preparing those labels for the features to learn."""

from collections.abc import Sequence

import numpy as np

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.features.community import CommunityFeatures
from pipeline.features.group import SettledBatch
from pipeline.features.terms import Terms
from pipeline.items import Kind, Reading
from pipeline.labels import CommunityBars, soft_busy, soft_label
from pipeline.ledger import Ledger, features, pending, tally
from pipeline.ledger.pending import Final, PendingItem

SATURATING_COMMENTS = 400  # A post's secondary target reaches 1 at this many comments.


def settle(
    ledger: Ledger,
    community: CommunityFeatures,
    items: Sequence[PendingItem],
    finals: Sequence[Reading],
    now: float,
) -> SettledBatch | None:
    """Settle items of one kind that were posted on one UTC day. `finals` has a reading for each.

    Returns what the features can learn from them, or None while the community has no bar.
    """
    kind, day = items[0].kind, int(items[0].created // DAY)
    created = np.array([item.created for item in items])
    scores = np.array([final.score for final in finals])
    comments = np.array([final.comments for final in finals], float)  # NaN where unknown.
    # These come first only for the sake of a provisional bar. No other counts its own day.
    community.bars.scores[kind].add(day, scores)
    if kind == "post":
        community.bars.comment_counts.add(day, comments[~np.isnan(comments)])
    labels = _labels(community.bars, kind, created, scores, comments)
    percentile, popular, _, _ = labels

    rows = map(Final, scores.tolist(), [final.comments for final in finals], *labels.tolist())
    pending.settle(ledger, [item.id for item in items], rows, now)
    community.bars.save(kind, created)
    tally.add(ledger, community.name, kind, day, **_counts(items, popular))
    if np.isnan(percentile).any():
        return None

    return SettledBatch(
        names=[item.name for item in items],
        now=now,
        terms=Terms.from_blobs([item.terms for item in items]),
        keys=np.frombuffer(b"".join([item.keys for item in items]), "<i8").reshape(len(items), -1),
        columns=features.read(ledger, [item.block for item in items], [item.row for item in items]),
        percentile=percentile,
        soft_label=soft_label(percentile, popular),
        secondary=_secondary_target(kind, scores, comments),
        created=created,
        soft_busy=soft_busy(comments, community.bars.busy(created)) if kind == "post" else None,
    )


def _labels(bars: CommunityBars, kind: Kind, created: Array, scores: Array, comments: Array) -> Array:
    """Return rows of percentile, popular, breakout and busy. A label is NaN while it has no bar."""
    labels = np.full((4, len(scores)), np.nan)
    for bar, rows in bars.scores[kind].over(created):
        own = scores[rows]
        labels[:3, rows] = bar.percentile(own), own > bar.popular, own > bar.breakout
    if kind == "post":
        labels[3] = np.heaviside(comments - bars.busy(created), 0)  # 1 above the bar, and NaN for NaN.
    return labels


def _counts(items: Sequence[PendingItem], popular: Array) -> dict[str, int]:
    """Return what the items add to the running totals. Only those with a forecast and a label are judged."""
    p_popular = np.array([item.p_popular for item in items], float)
    judged = ~np.isnan(p_popular + popular)
    return {
        "settled": len(items),
        "judged": int(judged.sum()),
        "popular": int(popular[judged].sum()),
        "correct": int(np.sum(judged & (popular == (p_popular >= 0.5)))),
    }


def _secondary_target(kind: Kind, scores: Array, comments: Array) -> Array:
    """Return whether each comment was buried, or how much each post was discussed, from 0 to 1."""
    if kind == "comment":
        return scores <= 0
    discussed: Array = np.log1p(np.nan_to_num(comments).clip(0)) / np.log(SATURATING_COMMENTS)
    return discussed.clip(max=1)
