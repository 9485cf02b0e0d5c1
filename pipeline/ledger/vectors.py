"""The encoder's vectors of posts. They are stored with the text, so they are deleted with it."""

from collections.abc import Sequence

import numpy as np

from pipeline.arrays import Array
from pipeline.ledger.connection import Ledger, as_list

# A stored vector is its encoder's fingerprint and then float16 values. Another encoder's reads as missing.


def save(ledger: Ledger, ids: Sequence[int], vectors: Array, fingerprint: str) -> None:
    blobs = (fingerprint.encode() + vector.tobytes() for vector in vectors.astype("<f2"))
    ledger.run_many("UPDATE texts SET vector = ? WHERE item = ?", zip(blobs, ids, strict=True))


def of_items(ledger: Ledger, ids: Sequence[int], fingerprint: str, dimensions: int) -> Array:
    """Return a row for each item. It is NaN for one that has no vector."""
    query = "SELECT vector FROM json_each(?) LEFT JOIN texts ON item = value ORDER BY key"
    return _decode([blob for (blob,) in ledger.rows(query, [as_list(ids)])], fingerprint, dimensions)


def latest(
    ledger: Ledger, community: str, limit: int, fingerprint: str, dimensions: int
) -> tuple[list[str], Array]:
    """Return the names and vectors of those of the newest posts that have one."""
    rows = ledger.rows(
        """SELECT i.name, t.vector FROM (
               SELECT id, name FROM items WHERE community = ? AND kind = 'post' ORDER BY created DESC LIMIT ?
           ) i CROSS JOIN texts t ON t.item = i.id WHERE substr(t.vector, 1, ?) = ?""",
        [community, limit, len(fingerprint), fingerprint.encode()],
    )
    return [name for name, _ in rows], _decode([blob for _, blob in rows], fingerprint, dimensions)


def _decode(blobs: Sequence[bytes | None], fingerprint: str, dimensions: int) -> Array:
    prefix = fingerprint.encode()
    vectors = np.full((len(blobs), dimensions), np.nan, np.float32)
    for row, blob in enumerate(blobs):
        if blob and blob.startswith(prefix):
            vectors[row] = np.frombuffer(blob, "<f2", offset=len(prefix))
    return vectors
