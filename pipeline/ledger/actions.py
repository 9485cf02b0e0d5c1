"""Actions, and the steps that carry them out."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from pipeline.ledger.connection import Ledger, as_list

Status = Literal["intended", "done", "withheld", "failed"]


class Action(Struct, frozen=True):
    id: int
    name: str  # The item's.
    community: str
    channel: str
    decided_at: float
    cause: str
    text: str
    status: Status
    why: str
    attempts: int
    due_at: float


_SELECT = """
    SELECT a.id, i.name, i.community, a.channel, a.decided_at, a.cause, a.text, a.status, a.why, a.attempts,
           a.due_at
    FROM actions a CROSS JOIN items i ON i.id = a.item
"""


def decide(
    ledger: Ledger, name: str, channel: str, *, cause: str, text: str, objection: str | None, now: float
) -> int | None:
    """Record an intent, or with an objection a withheld action. None if the item had one already."""
    rows = ledger.rows(
        """INSERT INTO actions (item, channel, decided_at, cause, text, status, why, due_at, closed_at)
           SELECT id, :channel, :now, :cause, :text, iif(:why ISNULL, 'intended', 'withheld'),
                  ifnull(:why, ''), :now, iif(:why ISNULL, NULL, :now)
           FROM items WHERE name = :name ON CONFLICT DO NOTHING RETURNING id""",
        {"name": name, "channel": channel, "cause": cause, "text": text, "why": objection, "now": now},
    )
    return rows[0][0] if rows else None


def due(ledger: Ledger, now: float, ids: Iterable[int] | None = None) -> list[Action]:
    """The intents that may be attempted now, oldest first."""
    rows = ledger.rows(
        f"""{_SELECT} WHERE a.status = 'intended' AND a.due_at <= ?1
            AND (?2 ISNULL OR a.id IN (SELECT value FROM json_each(?2))) ORDER BY a.due_at""",
        [now, None if ids is None else as_list(ids)],
    )
    return [Action(*row) for row in rows]


def latest(ledger: Ledger, limit: int) -> list[Action]:
    return [Action(*row) for row in ledger.rows(f"{_SELECT} ORDER BY a.id DESC LIMIT ?", [limit])]


def count(ledger: Ledger) -> dict[tuple[str, Status], int]:
    """How many actions there are of each channel and status."""
    rows = ledger.rows("SELECT channel, status, count(*) FROM actions GROUP BY 1, 2")
    return {(channel, status): number for channel, status, number in rows}


def postpone(ledger: Ledger, action: int, until: float, why: str) -> None:
    query = "UPDATE actions SET due_at = max(due_at, ?), why = ?, attempts = attempts + 1 WHERE id = ?"
    ledger.run(query, [until, why, action])


def close(ledger: Ledger, action: int, status: Status, why: str, now: float) -> None:
    query = "UPDATE actions SET status = ?, why = ?, closed_at = ? WHERE id = ?"
    ledger.run(query, [status, why, now, action])


def steps(ledger: Ledger, action: int) -> dict[str, str | None]:
    """The result of each step that was begun: None if its outcome is unknown."""
    return dict(ledger.rows("SELECT name, result FROM steps WHERE action = ?", [action]))


def begin_step(ledger: Ledger, action: int, name: str, check_at: float) -> None:
    """Should nothing more be recorded, the action is taken up again at `check_at`."""
    with ledger.transaction():
        ledger.run("INSERT OR REPLACE INTO steps VALUES (?, ?, NULL)", [action, name])
        ledger.run("UPDATE actions SET due_at = ? WHERE id = ?", [check_at, action])


def finish_step(ledger: Ledger, action: int, name: str, result: str) -> None:
    ledger.run("UPDATE steps SET result = ? WHERE action = ? AND name = ?", [result, action, name])


def forget_step(ledger: Ledger, action: int, name: str) -> None:
    """For a write that is known not to have happened."""
    ledger.run("DELETE FROM steps WHERE action = ? AND name = ?", [action, name])


def replied_to(ledger: Ledger, names: Iterable[str]) -> set[str]:
    """Those of the items that have a comment from the bot."""
    rows = ledger.rows(
        """SELECT i.name FROM items i CROSS JOIN actions a ON a.item = i.id
                CROSS JOIN steps s ON s.action = a.id
           WHERE i.name IN (SELECT value FROM json_each(?)) AND s.name = 'reply' AND s.result NOTNULL""",
        [as_list(names)],
    )
    return {name for (name,) in rows}
