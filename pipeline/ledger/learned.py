"""What the features learn as items settle: the counters behind track records, and the online weights."""

import io
from collections.abc import Mapping
from itertools import repeat

import numpy as np

from pipeline.arrays import Array
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list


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
    # Viewing each row as one opaque value turns them all into bytes in a single call.
    blobs = sums.astype("<f4").view(f"V{4 * sums.shape[1]}").ravel().tolist()
    ledger.insert(
        "REPLACE INTO counters (key, community, updated_at, tallies, author_seen_at)",
        zip(keys.tolist(), repeat(community), repeat(now), map(bytearray, blobs), author_seen_at.tolist()),
    )


def read_weights(ledger: Ledger, community: str, kind: Kind) -> dict[str, Array]:
    """Return the saved arrays by name. There are none before the first save."""
    archive = ledger.value("SELECT arrays FROM weights WHERE community = ? AND kind = ?", [community, kind])
    return dict(np.load(io.BytesIO(archive), allow_pickle=False)) if archive else {}


def save_weights(ledger: Ledger, community: str, kind: Kind, arrays: Mapping[str, Array]) -> None:
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    ledger.run(
        "REPLACE INTO weights (community, kind, arrays) VALUES (?, ?, ?)",
        [community, kind, archive.getvalue()],
    )
