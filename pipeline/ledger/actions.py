"""Actions, and the steps that carry them out."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from pipeline.ledger.connection import Ledger, Parameters, as_list

Status = Literal["intended", "done", "withheld", "failed"]

# The purposes of actions other than alerts. An alert's purpose is the name of its signal.
PUBLIC = "public"  # Flair or a reply.
FRONT_PAGE = "front page"  # Tells moderators that a post has reached the whole forum's front page.
NOTICE = "notice"  # Tells moderators that a signal's precision is out of reach.
DIGEST = "digest"
COMMAND = "command"  # Answers a moderator's command.

# The occasions of alerts that are not simply an item's first.
THREAD = "thread"  # It speaks for all the troubled comments of a thread.
REVIVAL = "revived on day"  # With a number. An old thread has become busy again.


class Intent(Struct, frozen=True, kw_only=True):
    """What is to be done. The `actions` table describes the fields."""

    community: str
    name: str = ""  # The item's, if it is about one.
    channel: str
    purpose: str
    occasion: str = ""
    cause: str
    label: str = ""
    text: str = ""
    arm: Literal["shown", "unshown"] | None = None
    awaiting: bool = False


class Action(Intent, frozen=True, kw_only=True):
    id: int
    decided_at: float
    status: Status
    why: str
    attempts: int
    due_at: float


class PastAlert(NamedTuple):
    """An alert, whatever its channels."""

    at: float
    post: str  # For a comment, its thread.
    occasion: str
    why: str  # Empty unless it was withheld on all of them.


_FIELDS = Action.__struct_fields__
_COLUMNS = ", ".join("ifnull(i.name, '')" if field == "name" else f"a.{field}" for field in _FIELDS)


def _select(ledger: Ledger, clauses: str, parameters: Parameters) -> list[Action]:
    query = f"SELECT {_COLUMNS} FROM actions a LEFT JOIN items i ON i.id = a.item {clauses}"
    return [Action(**dict(zip(_FIELDS, row, strict=True))) for row in ledger.rows(query, parameters)]


def record(ledger: Ledger, intent: Intent, why_withheld: str | None, now: float) -> list[int]:
    """Record an intent, or a withheld action. Return a list of its id, empty if there is nothing to do."""
    rows = ledger.rows(
        """INSERT INTO actions (community, item, channel, purpose, occasion, decided_at, cause, label, text,
                                arm, awaiting, status, why, due_at, closed_at)
           VALUES (:community, (SELECT id FROM items WHERE name = :name), :channel, :purpose, :occasion, :now,
                   :cause, :label, :text, :arm, :awaiting AND :why ISNULL,
                   iif(:why ISNULL, 'intended', 'withheld'), ifnull(:why, ''), :now,
                   iif(:why ISNULL, NULL, :now))
           ON CONFLICT DO NOTHING RETURNING id""",
        asdict(intent) | {"why": why_withheld, "now": now},
    )
    return [] if why_withheld else [action for (action,) in rows]


def due(ledger: Ledger, now: float, ids: Iterable[int] | None = None) -> list[Action]:
    """The intents that may be attempted now, oldest first."""
    return _select(
        ledger,
        """WHERE a.status = 'intended' AND a.due_at <= ?1
           AND (?2 ISNULL OR a.id IN (SELECT value FROM json_each(?2))) ORDER BY a.due_at""",
        [now, None if ids is None else as_list(ids)],
    )


def by_ids(ledger: Ledger, ids: Iterable[int]) -> list[Action]:
    """Newest first."""
    return _select(
        ledger, "WHERE a.id IN (SELECT value FROM json_each(?)) ORDER BY a.id DESC", [as_list(ids)]
    )


def of_items(ledger: Ledger, names: Iterable[str]) -> list[Action]:
    """Oldest first."""
    return _select(
        ledger,
        """WHERE a.item IN (SELECT id FROM items WHERE name IN (SELECT value FROM json_each(?)))
           ORDER BY a.id""",
        [as_list(names)],
    )


def of_purpose(ledger: Ledger, community: str, purpose: str, since: float) -> list[Action]:
    """Oldest first."""
    clauses = "WHERE a.community = ? AND a.purpose = ? AND a.decided_at > ? ORDER BY a.decided_at"
    return _select(ledger, clauses, [community, purpose, since])


def alerts_since(ledger: Ledger, community: str, purpose: str, since: float) -> list[PastAlert]:
    rows = ledger.rows(
        """SELECT a.decided_at, i.post, a.occasion, min(iif(a.status = 'withheld', a.why, ''))
           FROM actions a INDEXED BY actions_by_time CROSS JOIN items i ON i.id = a.item
           WHERE a.community = ? AND a.purpose = ? AND a.decided_at > ? GROUP BY a.item""",
        [community, purpose, since],
    )
    return list(map(PastAlert._make, rows))


def awaiting_communities(ledger: Ledger) -> set[str]:
    """Return the communities that have flair or replies still to be followed up."""
    return {name for (name,) in ledger.rows("SELECT DISTINCT community FROM actions WHERE awaiting")}


def take_awaiting(ledger: Ledger, community: str, channel: str) -> list[Action]:
    """Return a channel's closed actions whose items have since settled. Each is returned only once."""
    found = _select(
        ledger,
        """WHERE a.id IN (SELECT id FROM actions WHERE awaiting AND community = ?)
           AND a.channel = ? AND a.status != 'intended' AND i.state != 'pending'""",
        [community, channel],
    )
    ledger.run_many("UPDATE actions SET awaiting = 0 WHERE id = ?", ([action.id] for action in found))
    return found


def item_outcome(ledger: Ledger, name: str) -> tuple[int | None, bool | None]:
    """Return an item's final score and whether it was popular. Each is None if it is not known."""
    ((score, popular),) = ledger.rows("SELECT score, popular FROM items WHERE name = ?", [name])
    return score, popular


def outcomes_by_arm(ledger: Ledger, community: str) -> list[tuple[str, int, float, float, float]]:
    """Return each arm, its settled posts, the share popular, and their percentiles' mean and mean square."""
    return ledger.rows(
        """SELECT arm, count(*), avg(popular), avg(percentile), avg(percentile * percentile)
           FROM (SELECT DISTINCT item, arm FROM actions
                 WHERE community = ? AND purpose = ? AND arm NOTNULL) a
           CROSS JOIN items i ON i.id = a.item WHERE i.popular NOTNULL GROUP BY arm""",
        [community, PUBLIC],
    )


def items_acted_on(ledger: Ledger) -> dict[str, int]:
    """Return the number of items with a completed action, by purpose."""
    query = "SELECT purpose, count(DISTINCT item) FROM actions WHERE status = 'done' GROUP BY purpose"
    return dict(ledger.rows(query))


def count(ledger: Ledger) -> dict[tuple[str, Status], int]:
    """How many actions there are of each channel and status."""
    rows = ledger.rows("SELECT channel, status, count(*) FROM actions GROUP BY 1, 2")
    return {(channel, status): number for channel, status, number in rows}


def count_since(ledger: Ledger, community: str, since: float) -> Counter[Status]:
    """Return how many of a community's actions were decided after a time, by status. Answers are left out."""
    query = """SELECT status, count(*) FROM actions WHERE community = ? AND decided_at > ? AND purpose != ?
               GROUP BY status"""
    return Counter(dict(ledger.rows(query, [community, since, COMMAND])))


def postpone(ledger: Ledger, action: int, until: float, why: str, *, failed: bool) -> None:
    """Put an intent off. `failed` counts an attempt, where a mere wait does not."""
    query = "UPDATE actions SET due_at = max(due_at, ?), why = ?, attempts = attempts + ? WHERE id = ?"
    ledger.run(query, [until, why, failed, action])


def close(ledger: Ledger, action: int, status: Status, why: str, now: float) -> None:
    query = "UPDATE actions SET status = ?, why = ?, closed_at = ? WHERE id = ?"
    ledger.run(query, [status, why, now, action])


def steps(ledger: Ledger, action: int) -> dict[str, str | None]:
    """The result of each step that was begun: None if its outcome is unknown."""
    return dict(ledger.rows("SELECT name, result FROM steps WHERE action = ?", [action]))


def has_written(ledger: Ledger, action: int) -> bool:
    return any(result is not None for result in steps(ledger, action).values())


def begin_step(ledger: Ledger, action: int, name: str, now: float, *, check_at: float) -> None:
    """Should nothing more be recorded, the action is taken up again at `check_at`."""
    with ledger.transaction():
        ledger.run("INSERT OR REPLACE INTO steps VALUES (?, ?, NULL, ?)", [action, name, now])
        ledger.run("UPDATE actions SET due_at = ? WHERE id = ?", [check_at, action])


def step_sent_at(ledger: Ledger, action: int, name: str) -> float:
    return float(ledger.value("SELECT sent_at FROM steps WHERE action = ? AND name = ?", [action, name]))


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
