"""What the features learn as items settle: the counters behind track records, and the online weights."""

import io
from collections.abc import Mapping
from itertools import repeat

import numpy as np

from pipeline.arrays import Array, row_bytes
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list

MIN_SPARSE_SIZE = 4096  # A smaller array of weights is always stored whole. A larger one must start as zeros.


def read_counters(ledger: Ledger, keys: Array, width: int) -> tuple[Array, Array]:
    """Return when each key was last updated, and its `width` sums then. Both are zero for an unknown key."""
    updated_at, sums = np.zeros(len(keys)), np.zeros((len(keys), width))
    rows = ledger.rows(
        "SELECT j.key, updated_at, tallies FROM json_each(?) j CROSS JOIN counters c ON c.key = j.value",
        [as_list(keys.tolist())],
    )
    if rows:
        positions, times, blobs = zip(*rows, strict=True)
        found = np.array(positions)
        updated_at[found] = times
        sums[found] = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), width)
    return updated_at, sums


def save_counters(
    ledger: Ledger, community: str, keys: Array, sums: Array, author_seen_at: Array, now: float
) -> None:
    """Store counters. `author_seen_at` is when an author last posted, and NaN for other subjects."""
    blobs = row_bytes(sums.astype("<f4"))
    ledger.insert(
        "REPLACE INTO counters (key, community, updated_at, tallies, author_seen_at)",
        zip(keys.tolist(), repeat(community), repeat(now), map(bytearray, blobs), author_seen_at.tolist()),
    )


def read_weights(ledger: Ledger, community: str, kind: Kind) -> dict[str, Array]:
    """Return the stored arrays by name, with every update applied. There are none before the first save."""
    archives = ledger.rows(
        """SELECT 0, arrays FROM weights WHERE community = ?1 AND kind = ?2 UNION ALL
           SELECT rowid, arrays FROM weight_updates WHERE community = ?1 AND kind = ?2 ORDER BY 1""",
        [community, kind],
    )
    arrays: dict[str, Array] = {}
    for _, archive in archives:
        _apply(archive, arrays)
    return arrays


def save_weights(ledger: Ledger, community: str, kind: Kind, arrays: Mapping[str, Array]) -> None:
    """Store the arrays in place of all that was stored for this community and kind."""
    with ledger.transaction():
        ledger.run("DELETE FROM weight_updates WHERE community = ? AND kind = ?", [community, kind])
        ledger.run(
            "REPLACE INTO weights (community, kind, arrays) VALUES (?, ?, ?)",
            [community, kind, _changes({}, arrays)],
        )


def save_update(
    ledger: Ledger, community: str, kind: Kind, before: Mapping[str, Array], after: Mapping[str, Array]
) -> int:
    """Store how the arrays changed, which is far less than all of them. Returns the bytes written."""
    archive = _changes(before, after)
    ledger.run("INSERT INTO weight_updates VALUES (?, ?, ?)", [community, kind, archive])
    return len(archive)


def merge_updates(ledger: Ledger, limit: int = -1) -> None:
    """Fold updates into their weights. An update made for few items would show their hashed terms.

    With a limit, only so many sets of weights are rewritten: those whose updates have waited longest.
    """
    query = "SELECT community, kind FROM weight_updates GROUP BY community, kind ORDER BY min(rowid) LIMIT ?"
    with ledger.transaction():
        for community, kind in ledger.rows(query, [limit]):
            save_weights(ledger, community, kind, read_weights(ledger, community, kind))


def _changes(before: Mapping[str, Array], after: Mapping[str, Array]) -> bytes:
    """Return an .npz archive of the arrays. A large one that has changed little is stored as its changes."""
    members = {}
    for name, array in after.items():
        changed = np.flatnonzero(array != before.get(name, 0))
        if array.size < MIN_SPARSE_SIZE or len(changed) > array.size / 2:
            members[name] = array
        else:
            members[f"{name}:shape"] = np.array(array.shape)
            members[f"{name}:indexes"] = changed.astype(np.int32)
            members[f"{name}:values"] = array.flat[changed]
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **members)
    return archive.getvalue()


def _apply(archive: bytes, arrays: dict[str, Array]) -> None:
    """Apply an archive from `_changes` to the arrays. One that they lack starts as zeros."""
    members = np.load(io.BytesIO(archive), allow_pickle=False)
    for member in members:
        name, _, part = member.partition(":")
        if not part:
            arrays[name] = members[name]
        elif part == "values":
            values, shape = members[member], tuple(members[f"{name}:shape"])
            if name not in arrays or arrays[name].shape != shape:
                arrays[name] = np.zeros(shape, values.dtype)
            arrays[name].flat[members[f"{name}:indexes"]] = values
