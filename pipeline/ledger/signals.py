"""The queries behind the signals. Each signal's rule is written once, for live and settled items alike."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.clock import MINUTE
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list

OVERLOOKED_AFTER_S = 30 * MINUTE  # Before this age, no post counts as overlooked.


class _Rule(NamedTuple):
    """SQL expressions over `i`, an item, and `f`, one of its forecasts."""

    chance: str  # From 0 to 1, and NULL where the signal does not apply.
    right: str  # True if an alert on the settled item was right.
    evident_at: str = "NULL"  # The age at which a reading first showed the outcome, if one did.


_RULES = {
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


def reaching(
    ledger: Ledger, signal: str, names: Iterable[str], threshold: float
) -> dict[tuple[str, float], float]:
    """Return the chance of each of the items' forecasts that reaches the threshold, by name and age."""
    rows = ledger.rows(
        f"""SELECT i.name, f.age_s, {_RULES[signal].chance} AS chance
            FROM items i CROSS JOIN forecasts f ON f.item = i.id
            WHERE i.name IN (SELECT value FROM json_each(?)) AND chance >= ?""",
        [as_list(names), threshold],
    )
    return {(name, age_s): chance for name, age_s, chance in rows}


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
    settle_after_s: float,
) -> Iterator[tuple[int, float, float, float | None, int, float]]:
    """Yield a row for each forecast of the latest items posted after `since` and settled by `until`.

    A row holds the item's id and posting time, the forecast's age and chance, whether an alert would have
    been right, and if so the age at which that became known.
    """
    rule = _RULES[signal]
    return ledger.db.execute(
        f"""SELECT i.id, i.created, f.age_s, {rule.chance}, {rule.right},
                   iif({rule.right}, ifnull({rule.evident_at}, ?7), 0)
            FROM (SELECT id, community, created, score, percentile, breakout FROM items
                  WHERE community = ?1 AND kind = ?2 AND created > ?3 AND created < ?4
                        AND settled_at <= ?4 AND popular NOTNULL
                  ORDER BY created DESC LIMIT ?5) i
            CROSS JOIN forecasts f ON f.item = i.id AND f.age_s <= ?6""",
        [community, kind, since, until, max_items, max_age_s, settle_after_s],
    )


def judged_count(ledger: Ledger, community: str, kind: Kind) -> int:
    """Return how many items were forecast at posting and have settled against a bar."""
    query = "SELECT total(judged) FROM tallies WHERE community = ? AND kind = ?"
    return int(ledger.value(query, [community, kind]))


def breakout_bar(ledger: Ledger, community: str, kind: Kind, day: float) -> float:
    """Return the score that an item posted on a UTC day had to beat to break out, or 0 if there is none."""
    query = "SELECT breakout FROM bars WHERE community = ? AND kind = ? AND day <= ? ORDER BY day DESC"
    return float(ledger.value(query, [community, kind, day]) or 0)


def alert_counts(ledger: Ledger, community: str, signal: str, since: float) -> list[int]:
    """Return how many alerts were sent and withheld, and how many of those sent settled and were right."""
    (counts,) = ledger.rows(
        f"""SELECT total(sent), total(NOT sent), total(sent AND i.popular NOTNULL),
                   total(sent AND i.popular NOTNULL AND {_RULES[signal].right})
            FROM (SELECT item, max(status = 'done') AS sent FROM actions
                  WHERE community = ? AND purpose = ? AND decided_at > ? GROUP BY item) a
            CROSS JOIN items i ON i.id = a.item""",
        [community, signal, since],
    )
    return list(map(int, counts))
