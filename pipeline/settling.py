"""Recording how items ended, and handing that to the features that learn from it."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Literal, NamedTuple

import numpy as np

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.features.community import Community
from pipeline.features.group import SettledBatch
from pipeline.features.terms import Terms
from pipeline.items import Kind, Reading
from pipeline.labels import Bars, soft_label
from pipeline.ledger import Ledger, features, tally
from pipeline.ledger.connection import as_list

Loss = Literal["missing", "deleted", "hidden"]
BUSY_THREAD = 400  # The comment count at which "much discussed" saturates.


class Waiting(NamedTuple):
    """An item that has yet to settle, as it was logged at posting."""

    community: str
    kind: Kind
    created: float
    id: int
    name: str
    terms: bytes
    keys: bytes
    block: int
    place: int
    p_popular: float | None


def waiting(ledger: Ledger, names: Sequence[str]) -> list[Waiting]:
    """Those of the named items that are still waiting, by community and kind, oldest first."""
    rows = ledger.rows(
        """SELECT i.community, i.kind, i.created, i.id, i.name, p.terms, p.keys, i.block, i.place, f.p_popular
           FROM json_each(?) j CROSS JOIN items i ON i.name = j.value CROSS JOIN pending p ON p.item = i.id
           LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0""",
        [as_list(dict.fromkeys(names))],
    )
    return sorted(map(Waiting._make, rows))


def settle(
    ledger: Ledger, community: Community, items: Sequence[Waiting], finals: Mapping[str, Reading], now: float
) -> None:
    """Settle items of one kind, posted on one UTC day."""
    _, (kind, *_), times, ids, names, terms, keys, blocks, places, chances = zip(*items, strict=True)
    created = np.array(times)
    scores, comments = [finals[name].score for name in names], [finals[name].comments for name in names]
    score, bars = np.array(scores), community.bars[kind]
    percentile, popular, _ = labels = _labels(bars, created, score)
    ledger.run_many(
        """UPDATE items SET state = 'settled', settled_at = ?, score = ?, comments = ?,
                            percentile = ?, popular = ?, breakout = ? WHERE id = ?""",
        zip(repeat(now), scores, comments, *labels.tolist(), ids),  # SQLite stores NaN as NULL.
    )
    ledger.run("DELETE FROM pending WHERE item IN (SELECT value FROM json_each(?))", [as_list(ids)])
    bars.record(created)
    bars.count(day := int(times[0] // DAY), score)
    p_popular = np.array(chances, float)
    judged = ~np.isnan(p_popular + popular)
    tally.add(
        ledger,
        community.name,
        kind,
        day,
        settled=len(items),
        judged=int(judged.sum()),
        popular=int(popular[judged].sum()),
        correct=int(np.sum(judged & (popular == (p_popular >= 0.5)))),
    )
    if np.isnan(percentile).any():
        return
    discussed = np.minimum(
        np.log1p(np.nan_to_num(np.array(comments, float)).clip(0)) / np.log(BUSY_THREAD), 1
    )
    community.learn(
        kind,
        SettledBatch(
            names=names,
            now=now,
            terms=Terms.from_blobs(terms),
            keys=np.frombuffer(b"".join(keys), "<i8").reshape(len(items), -1),
            columns=features.read(ledger, blocks, places),
            percentile=percentile,
            soft_label=soft_label(percentile, popular),
            secondary=discussed if kind == "post" else score <= 0,
        ),
    )


def _labels(bars: Bars, created: Array, score: Array) -> Array:
    """Rows of percentile, popular and breakout. They are NaN in a community's first days, before any bar."""
    labels = np.full((3, len(score)), np.nan)
    for bar, rows in bars.over(created):
        labels[:, rows] = bar.percentile(score[rows]), score[rows] > bar.popular, score[rows] > bar.breakout
    return labels


def abandon(ledger: Ledger, names: Sequence[str], why: Loss, now: float) -> None:
    """Close items that will never have a score. They count in no bar, figure or training."""
    named = "name IN (SELECT value FROM json_each(:names))"
    parameters = {"names": as_list(names), "why": why, "now": now}
    ledger.run(
        f"UPDATE items SET state = :why, settled_at = :now WHERE {named} AND state = 'pending'", parameters
    )
    ledger.run(f"DELETE FROM pending WHERE item IN (SELECT id FROM items WHERE {named})", parameters)
    if why != "hidden":
        ledger.run(f"DELETE FROM texts WHERE item IN (SELECT id FROM items WHERE {named})", parameters)
