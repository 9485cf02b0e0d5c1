"""The queries behind the signals. Each signal's rule is written once, for live and settled items alike."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.clock import MINUTE
from pipeline.items import Kind
from pipeline.ledger.actions import PUBLIC, REVIVAL, THREAD
from pipeline.ledger.connection import Ledger, as_list

OVERLOOKED_AFTER_S = 30 * MINUTE  # Before this age, no post counts as overlooked.


class _Rule(NamedTuple):
    """SQL expressions over `i`, an item, and `f`, one of its forecasts."""

    chance: str  # From 0 to 1, and NULL where the signal does not apply.
    right: str  # True if an alert on the settled item was right.
    evident_at: str = "NULL"  # The age at which a reading first showed the outcome, if one did.
    table: str = "forecasts"  # The one that `f` is a row of.


_RULES = {
    "busy": _Rule(chance="f.chance", right="i.busy", table="busy_chances"),
    "breakout": _Rule(
        chance="f.p_breakout",
        right="i.breakout",
        evident_at="""(SELECT min(r.age_s) FROM readings r WHERE r.item = i.id AND r.score > (
            SELECT breakout FROM bars
            WHERE community = i.community AND kind = 'post' AND day = CAST(i.created / 86400 AS INTEGER)))""",
    ),
    # The chance is the one given at posting. That the post deserved more shows only if it recovers.
    "overlooked": _Rule(
        chance=f"""iif(f.age_s < {OVERLOOKED_AFTER_S}, NULL, (
            SELECT posted.p_popular FROM readings r CROSS JOIN forecasts posted
            WHERE r.item = i.id AND r.age_s = f.age_s AND r.score <= 2 AND ifnull(r.comments, 0) <= 1
                  AND posted.item = i.id AND posted.age_s = 0 AND posted.p_popular > f.p_popular))""",
        right="i.percentile > 0.5",
    ),
    "trouble": _Rule(chance="f.p_buried", right="i.score <= 0"),
}

_RIGHT_BY_PURPOSE = " ".join(f"WHEN '{name}' THEN {rule.right}" for name, rule in _RULES.items())
# Over `a`, an action, and `i`, its item. NULL until the item has settled, and for what claims nothing.
ACTION_WAS_RIGHT = f"""iif(i.popular ISNULL OR a.occasion LIKE '{REVIVAL}%', NULL,
                           CASE a.purpose WHEN '{PUBLIC}' THEN i.popular {_RIGHT_BY_PURPOSE} END)"""


class JudgedAction(NamedTuple):
    """An action, with how its item ended. The last three fields are None until it has settled."""

    name: str  # The item's.
    channel: str
    decided_at: float
    status: str
    why: str
    text: str
    right: bool | None
    score: int | None
    comments: int | None


def reaching(
    ledger: Ledger, signal: str, names: Iterable[str], threshold: float
) -> dict[tuple[str, float], float]:
    """Return the chance of each of the items' forecasts that reaches the threshold, by name and age."""
    rule = _RULES[signal]
    rows = ledger.rows(
        f"""SELECT i.name, f.age_s, {rule.chance} AS chance
            FROM items i CROSS JOIN {rule.table} f ON f.item = i.id
            WHERE i.name IN (SELECT value FROM json_each(?)) AND chance >= ?""",
        [as_list(names), threshold],
    )
    return {(name, age_s): chance for name, age_s, chance in rows}


def record_busy_chances(ledger: Ledger, chances: Iterable[tuple[str, float, float]]) -> None:
    """Store chances, each given after its post's name and age. Of two at one age, the higher is kept."""
    ledger.run_many(
        """INSERT INTO busy_chances SELECT id, ?2, ?3 FROM items WHERE name = ?1
           ON CONFLICT DO UPDATE SET chance = max(chance, excluded.chance)""",
        chances,
    )


def settled_forecasts(
    ledger: Ledger,
    community: str,
    signal: str,
    kind: Kind,
    *,
    since: float,
    until: float,
    max_items: int,
    max_age_s: float,
) -> Iterator[tuple[int, float, float, float | None, int, float | None]]:
    """Yield a row for each forecast of the latest items posted after `since` and settled by `until`.

    A row holds the item's id and posting time, the forecast's age and chance, whether an alert would have
    been right, and if so the age at which a reading showed that, if one did.
    """
    rule = _RULES[signal]
    return ledger.db.execute(
        f"""SELECT i.id, i.created, f.age_s, {rule.chance}, {rule.right},
                   iif({rule.right}, {rule.evident_at}, NULL)
            FROM (SELECT id, community, created, score, percentile, breakout, busy FROM items
                  WHERE community = ?1 AND kind = ?2 AND created > ?3 AND created < ?4
                        AND settled_at <= ?4 AND popular NOTNULL
                  ORDER BY created DESC LIMIT ?5) i
            CROSS JOIN {rule.table} f ON f.item = i.id AND f.age_s <= ?6
            WHERE ({rule.right}) NOTNULL""",
        [community, kind, since, until, max_items, max_age_s],
    )


def posts_above(ledger: Ledger, item_ids: Iterable[int]) -> dict[int, str]:
    """Return the name of the post that each item is under, by id."""
    query = "SELECT id, post FROM items WHERE id IN (SELECT value FROM json_each(?))"
    return dict(ledger.rows(query, [as_list(item_ids)]))


def judged_counts(ledger: Ledger, community: str) -> Counter[Kind]:
    """Return how many items of each kind were forecast at posting and have settled against a bar."""
    query = "SELECT kind, sum(judged) FROM tallies WHERE community = ? GROUP BY kind"
    return Counter(dict(ledger.rows(query, [community])))


def comments_at(ledger: Ledger, post: str, age_s: float) -> int:
    """Return a post's number of comments at one of its readings, or 0."""
    query = (
        "SELECT r.comments FROM items i CROSS JOIN readings r ON r.item = i.id WHERE name = ? AND age_s = ?"
    )
    return int(ledger.value(query, [post, age_s]) or 0)


def breakout_bar(ledger: Ledger, community: str, day: float) -> float:
    """Return the score that a post of a UTC day had to beat to break out, or 0 if there is none."""
    query = "SELECT breakout FROM bars WHERE community = ? AND kind = 'post' AND day <= ? ORDER BY day DESC"
    return float(ledger.value(query, [community, day]) or 0)


def judged_actions(
    ledger: Ledger, community: str, purpose: str, since: float, until: float
) -> list[JudgedAction]:
    """Return the actions on items posted after `since`, up to `until`, without later updates to them."""
    rows = ledger.rows(
        f"""SELECT i.name, a.channel, a.decided_at, a.status, a.why, a.text,
                   {ACTION_WAS_RIGHT}, i.score, i.comments
            FROM actions a INDEXED BY actions_by_time CROSS JOIN items i ON i.id = a.item
            WHERE a.community = ?1 AND a.purpose = ?2 AND a.decided_at > ?3 AND a.occasion IN ('', '{THREAD}')
                  AND i.created > ?3 AND i.created <= ?4""",
        [community, purpose, since, until],
    )
    return list(map(JudgedAction._make, rows))


def revival_alerts(ledger: Ledger, community: str, since: float, until: float, whys: Iterable[str]) -> int:
    """Count the alerts on revived threads decided in a period: those sent, or withheld for one of `whys`."""
    query = f"""SELECT count(DISTINCT item || occasion) FROM actions
                WHERE community = ? AND purpose = 'busy' AND decided_at > ? AND decided_at <= ?
                      AND occasion LIKE '{REVIVAL}%'
                      AND (status = 'done' OR why IN (SELECT value FROM json_each(?)))"""
    return int(ledger.value(query, [community, since, until, as_list(whys)]))


def were_right(ledger: Ledger, action_ids: Iterable[int]) -> dict[int, bool]:
    """Return whether each action turned out right, by id. Those that cannot be judged are left out."""
    rows = ledger.rows(
        f"""SELECT a.id, {ACTION_WAS_RIGHT} FROM actions a CROSS JOIN items i ON i.id = a.item
            WHERE a.id IN (SELECT value FROM json_each(?))""",
        [as_list(action_ids)],
    )
    return {action: bool(right) for action, right in rows if right is not None}
