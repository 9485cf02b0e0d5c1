"""Items that wait for their final score, and recording how they ended."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list

# Why an item will never have a final score. A late one was read too long after `settle_after`.
AbandonReason = Literal["missing", "deleted", "hidden", "late"]


class PendingItem(NamedTuple):
    """An item that has yet to settle, as it was logged at posting. The first fields give its sort order."""

    community: str
    kind: Kind
    created: float
    id: int
    name: str
    forum: str
    terms: bytes  # As from `Terms.blobs`. Empty once its text has been purged.
    keys: bytes  # Its track records' keys, as little-endian int64.
    block: int  # Its logged features are in this block,
    row: int  # at this row.
    # Its forecast at posting. These are None if no model was in service.
    p_popular: float | None
    p_breakout: float | None
    p_busy: float | None
    expected_comments: float | None
    sensitive: int | None


class Final(NamedTuple):
    """How an item settled. The labels are NaN, and stored as NULL, while its community has no bar."""

    score: int | None
    comments: int | None
    percentile: float
    popular: float
    breakout: float
    busy: float


def find(ledger: Ledger, names: Iterable[str]) -> list[PendingItem]:
    """Return those of the named items that are pending, by community and kind, oldest first."""
    rows = ledger.rows(
        """SELECT i.community, i.kind, i.created, i.id, i.name, i.forum, p.terms, p.keys, i.block, i.place,
                  f.p_popular, f.p_breakout, f.p_busy, f.comments, f.sensitive
           FROM json_each(?) j CROSS JOIN items i ON i.name = j.value CROSS JOIN pending p ON p.item = i.id
           LEFT JOIN forecasts f ON f.item = i.id AND f.age_s = 0""",
        [as_list(dict.fromkeys(names))],
    )
    return sorted(map(PendingItem._make, rows))


def settle(ledger: Ledger, ids: Sequence[int], finals: Iterable[Final], now: float) -> None:
    """Store the final figures of each item, which then is no longer pending."""
    ledger.run_many(
        """UPDATE items SET state = 'settled', score = ?, comments = ?, percentile = ?, popular = ?,
                            breakout = ?, busy = ?, settled_at = ? WHERE id = ?""",
        ((*final, now, item) for item, final in zip(ids, finals, strict=True)),
    )
    ledger.run("DELETE FROM pending WHERE item IN (SELECT value FROM json_each(?))", [as_list(ids)])


def abandon(ledger: Ledger, names: Iterable[str], reason: AbandonReason, now: float) -> None:
    """Close items that will never have a score. A missing or deleted one also loses its text."""
    named = "name IN (SELECT value FROM json_each(:names))"
    parameters = {"names": as_list(names), "reason": reason, "now": now}
    ledger.run(
        f"UPDATE items SET state = :reason, settled_at = :now WHERE {named} AND state = 'pending'", parameters
    )
    ledger.run(f"DELETE FROM pending WHERE item IN (SELECT id FROM items WHERE {named})", parameters)
    if reason in ("missing", "deleted"):
        ledger.run(f"DELETE FROM texts WHERE item IN (SELECT id FROM items WHERE {named})", parameters)
