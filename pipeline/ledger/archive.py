"""Old history in compact form: dropping features that no training reads, and compressing items.

An archived item keeps its scores and forecasts, which `results` reads. It can no longer be found by name.
An item on which an action was decided is never archived.
"""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pipeline.items import Forecast, Kind, Stage, kind_for
from pipeline.ledger.connection import Ledger, as_list

Table = dict[str, Sequence[Any]]  # Each column's values, by its name.

# A row for each forecast, and for each item that has none.
COLUMNS = {
    "name": "i.name",
    "forum": "i.forum",
    "post": "i.post",
    "created": "i.created",
    "state": "i.state",
    "final_score": "i.score",
    "final_comments": "i.comments",
    "popular": "i.popular",
    "breakout": "i.breakout",
    "busy": "i.busy",
    "score_so_far": "r.score",
    "comments_so_far": "r.comments",
    **{field: f"f.{field}" for field in Forecast.__struct_fields__ if field != "name"},
}
JOINS = """LEFT JOIN forecasts f ON f.item = i.id
           LEFT JOIN readings r ON r.item = i.id AND r.age_s = f.age_s"""

_SLICE_ITEMS = 1000  # Few enough not to hold up the daemon, and enough to compress well.
_SLICE_BLOCKS = 20
_COMPRESSION_LEVEL = 1  # Several times faster than the default, for a fifth more bytes.
_IN_SLICE = """i.community = :community AND i.kind = :kind AND i.created >= :since AND i.created < :until
               AND NOT EXISTS (SELECT 1 FROM actions WHERE item = i.id)"""


def start_of_newest(ledger: Ledger, community: str, stage: Stage, rows: int) -> float | None:
    """Return the posting time at which a stage's newest `rows` examples begin, or None if it has fewer."""
    join = "CROSS JOIN readings r ON r.item = i.id" if stage == "reading" else ""
    start: float | None = ledger.value(
        f"""SELECT i.created FROM items i {join} WHERE i.community = ? AND i.kind = ? AND i.popular NOTNULL
            ORDER BY i.created DESC LIMIT 1 OFFSET ?""",
        [community, kind_for(stage), rows - 1],
    )
    return start


def drop_features(ledger: Ledger, community: str, stage: Stage, before: float) -> bool:
    """Drop some of the blocks whose items were all posted before a time. Return whether any were found."""
    with ledger.transaction():
        blocks = ledger.rows(
            """DELETE FROM feature_blocks WHERE community = ?1 AND stage = ?2 AND (newest, block) IN (
                   SELECT newest, block FROM feature_blocks
                   WHERE community = ?1 AND stage = ?2 AND newest < ?3 LIMIT ?4
               ) RETURNING block""",
            [community, stage, before, _SLICE_BLOCKS],
        )
        ledger.run_many("DELETE FROM features WHERE block = ?", blocks)
    return bool(blocks)


def archive_items(ledger: Ledger, community: str, kind: Kind, before: float) -> bool:
    """Archive the next slice of the items posted before a time. Return whether any were found."""
    with ledger.transaction():
        span = _next_slice(ledger, community, kind, before)
        if span is None:
            return False
        parameters = {"community": community, "kind": kind, "since": span[0], "until": span[1]}
        rows = ledger.rows(
            f"SELECT {', '.join(COLUMNS.values())} FROM items i {JOINS} WHERE {_IN_SLICE} ORDER BY i.created",
            parameters,
        )
        table = dict(zip(COLUMNS, zip(*rows, strict=True), strict=False))
        packed = zlib.compress(msgspec.msgpack.encode(table), _COMPRESSION_LEVEL)
        ledger.run("INSERT INTO archive VALUES (?, ?, ?, ?, ?)", [community, kind, *span, packed])
        ids = ledger.rows(f"DELETE FROM items AS i WHERE {_IN_SLICE} RETURNING id", parameters)
        # A replay's scratch ledger has no cascading deletes.
        for child in ("forecasts", "busy_chances", "readings", "texts", "pending"):
            query = f"DELETE FROM {child} WHERE item IN (SELECT value FROM json_each(?))"
            ledger.run(query, [as_list(item for (item,) in ids)])
    return True


def archived_until(ledger: Ledger, community: str, kind: Kind) -> float:
    """Return the posting time before which items have been archived, or 0 if none has."""
    query = "SELECT ifnull(max(until), 0) FROM archive WHERE community = ? AND kind = ?"
    return float(ledger.value(query, [community, kind]))


def tables(ledger: Ledger, community: str, kind: Kind, since: float, until: float) -> Iterator[Table]:
    """Yield the archived slices that overlap a span of posting times, oldest first.

    A column that was added after a slice was archived is filled with None.
    """
    cursor = ledger.db.execute(
        """SELECT columns FROM archive WHERE community = ? AND kind = ? AND until > ? AND since <= ?
           ORDER BY until""",
        [community, kind, since, until],
    )
    for (packed,) in cursor:
        stored = msgspec.msgpack.decode(zlib.decompress(packed))
        unknown = [None] * len(stored.get("name", ()))
        yield {name: stored.get(name, unknown) for name in COLUMNS}


def _next_slice(ledger: Ledger, community: str, kind: Kind, before: float) -> tuple[float, float] | None:
    """Return the posting times from which and until which to archive next, or None if nothing is left."""
    stream = [community, kind]
    first_from = "SELECT min(created) FROM items WHERE community = ? AND kind = ? AND created >= ?"
    since = ledger.value(first_from, [*stream, archived_until(ledger, community, kind)])
    if since is None or since >= before:
        return None
    full_at = ledger.value(
        """SELECT created FROM items WHERE community = ? AND kind = ? AND created > ?
           ORDER BY created LIMIT 1 OFFSET ?""",
        [*stream, since, _SLICE_ITEMS],
    )
    return since, min(full_at or before, before)
