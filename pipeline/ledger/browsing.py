"""The dashboard's queries. Each reads a bounded number of rows, so it stays quick on a large ledger."""

from typing import Literal

from msgspec import Struct

from pipeline.items import Forecast, Item, Kind, Reading, Stage, kind_for
from pipeline.ledger.connection import Ledger, as_list
from pipeline.ledger.forecasts import FORECAST_COLUMNS, forecast_from
from pipeline.ledger.items import ITEM_COLUMNS

MAX_ITEMS = 5000  # A list is chosen from this many of the newest items.

Order = Literal["popular", "buried", "busy"]

_NEWEST = f"""(SELECT id FROM items WHERE community = :community AND kind = :kind AND created > :since
               ORDER BY created DESC LIMIT {MAX_ITEMS})"""


class Outcome(Struct, frozen=True):
    """How an item settled, with the bars of the day on which it was posted. Unknown values are None."""

    state: str
    score: int | None  # The settled one.
    comments: int | None
    popular: bool | None
    breakout: bool | None
    busy: bool | None
    popular_bar: float | None
    breakout_bar: float | None


class ItemRow(Struct, frozen=True):
    """An item and one of its forecasts, for a row of a list."""

    item: Item
    forecast: Forecast
    settled: bool
    score: int | None  # The settled score, or else the latest that was read.


class ActionFilter(Struct, frozen=True):
    """Which actions to list. An empty field allows any."""

    status: str = ""
    whys: tuple[str, ...] = ()
    except_whys: tuple[str, ...] = ()


def data_version(ledger: Ledger) -> int:
    """Return a number that changes whenever another connection writes to the ledger."""
    return int(ledger.value("PRAGMA data_version"))


def last_item_time(ledger: Ledger, community: str) -> float:
    """Return when the community's newest item was posted, or 0 if it has none."""
    query = "SELECT ifnull(max(created), 0) FROM items WHERE community = ? AND kind = ?"
    return float(max(ledger.value(query, [community, kind]) for kind in ("post", "comment")))


def kind_totals(ledger: Ledger, community: str, kind: Kind) -> tuple[int, int]:
    """Return how many items of a kind have been read, and how many have settled."""
    query = "SELECT total(ingested), total(settled) FROM tallies WHERE community = ? AND kind = ?"
    ((read, settled),) = ledger.rows(query, [community, kind])
    return int(read), int(settled)


def has_later_forecasts(ledger: Ledger, community: str) -> bool:
    """Return whether any of the newest posts was forecast again after posting."""
    query = f"SELECT 1 FROM {_NEWEST} n CROSS JOIN forecasts f ON f.item = n.id AND f.age_s > 0 LIMIT 1"
    return bool(ledger.value(query, {"community": community, "kind": "post", "since": 0}))


def active_threads(ledger: Ledger, community: str, *, since: float, most: int) -> dict[str, int]:
    """Return the posts that drew the most comments since a time, with the number that each drew."""
    rows = ledger.rows(
        f"""SELECT i.post, count(*) FROM {_NEWEST} n CROSS JOIN items i ON i.id = n.id
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT :most""",
        {"community": community, "kind": "comment", "since": since, "most": most},
    )
    return dict(rows)


def ranked(
    ledger: Ledger, community: str, kind: Kind, order: Order, *, since: float, most: int
) -> list[ItemRow]:
    """Return the items posted since a time, highest latest forecast first. Deleted ones are left out."""
    return _item_rows(
        ledger,
        f"""SELECT f.item, f.age_s, -f.p_{order} AS sort_key
            FROM {_NEWEST} n CROSS JOIN forecasts f ON f.item = n.id
            WHERE f.age_s = (SELECT max(age_s) FROM forecasts WHERE item = n.id) AND f.p_{order} NOTNULL
                  AND EXISTS (SELECT 1 FROM texts WHERE item = n.id)
            ORDER BY sort_key LIMIT :most""",
        {"community": community, "kind": kind, "since": since, "most": most},
    )


def misses(
    ledger: Ledger, community: str, stage: Stage, since: float, *, popular: bool, most: int
) -> list[ItemRow]:
    """Return the wrongly called items that did, or did not, turn out popular. The worst come first.

    One whose score fell in its likely range is left out, since it missed the bar only narrowly.
    So is a sensitive post, which it would be callous to call a miss.
    """
    return _item_rows(
        ledger,
        f"""SELECT f.item, f.age_s, min(-abs(i.percentile - f.p_popular)) AS sort_key
            FROM {_NEWEST} n CROSS JOIN items i ON i.id = n.id CROSS JOIN forecasts f ON f.item = n.id
            WHERE i.popular = :popular AND (f.p_popular >= 0.5) != :popular AND (f.age_s > 0) = :later
                  AND iif(:popular, i.score > f.score_high, i.score < f.score_low) AND f.sensitive IS NOT 1
                  AND EXISTS (SELECT 1 FROM texts WHERE item = n.id)
            GROUP BY f.item ORDER BY sort_key LIMIT :most""",
        {
            "community": community,
            "kind": kind_for(stage),
            "since": since,
            "later": stage == "reading",
            "popular": popular,
            "most": most,
        },
    )


def _item_rows(ledger: Ledger, chosen: str, parameters: dict[str, object]) -> list[ItemRow]:
    rows = ledger.rows(
        f"""SELECT i.state = 'settled',
                   ifnull(i.score, (SELECT score FROM readings WHERE item = i.id ORDER BY age_s DESC)),
                   {ITEM_COLUMNS}, {FORECAST_COLUMNS}
            FROM ({chosen}) c CROSS JOIN items i ON i.id = c.item CROSS JOIN texts t ON t.item = i.id
                 CROSS JOIN forecasts f ON f.item = i.id AND f.age_s = c.age_s
            ORDER BY c.sort_key""",
        parameters,
    )
    width = len(Item.__struct_fields__)
    return [
        ItemRow(Item(*rest[:width]), forecast_from(rest[width:]), done, score) for done, score, *rest in rows
    ]


def outcome(ledger: Ledger, name: str) -> Outcome:
    (row,) = ledger.rows(
        """SELECT i.state, i.score, i.comments, i.popular, i.breakout, i.busy, b.popular, b.breakout
           FROM items i LEFT JOIN bars b
                ON (b.community, b.kind, b.day) = (i.community, i.kind, CAST(i.created / 86400 AS INTEGER))
           WHERE i.name = ?""",
        [name],
    )
    return Outcome(*row)


def readings(ledger: Ledger, name: str) -> list[Reading]:
    rows = ledger.rows(
        """SELECT i.name, r.age_s, r.score, r.comments, r.ratio FROM items i JOIN readings r ON r.item = i.id
           WHERE i.name = ? ORDER BY r.age_s""",
        [name],
    )
    return [Reading(*row) for row in rows]


def accuracy_over_time(
    ledger: Ledger, community: str, kind: Kind, since: float, steps: int
) -> list[tuple[float, float, float]]:
    """Return (middle time, share called right at posting, share not popular) for each run of days.

    The runs hold about as many items each, and at least 50, so that a quiet day is not all noise.
    """
    return ledger.rows(
        """SELECT (avg(day) + 0.5) * 86400,
                  total(correct) / total(judged), 1 - total(popular) / total(judged)
           FROM (SELECT *, sum(judged) OVER (ORDER BY day DESC) - judged AS later,
                        sum(judged) OVER () AS whole
                 FROM tallies WHERE community = ? AND kind = ? AND day >= ? / 86400.0 AND judged)
           GROUP BY later / max(50, whole / ?) HAVING total(judged) >= 25 ORDER BY 1""",
        [community, kind, since, steps],
    )


def search_acted_on(ledger: Ledger, community: str, text: str, linked: str | None) -> list[int]:
    """Return the ids of a community's items that have actions and match a search.

    An item matches if it is, or is in the thread of, the item named `linked`. It also matches if its title,
    text or link contains `text`, whatever the case.
    """
    ledger.db.create_function("casefold", 1, str.casefold, deterministic=True)
    rows = ledger.rows(
        """SELECT i.id FROM (SELECT DISTINCT item FROM actions WHERE community = ?1) a
                CROSS JOIN items i ON i.id = a.item LEFT JOIN texts t ON t.item = i.id
           WHERE ?3 IN (i.name, i.post)
                 OR (t.item NOTNULL AND instr(casefold(t.title || ' ' || t.body || ' ' || t.url), ?2))""",
        [community, text.casefold(), linked],
    )
    return [item for (item,) in rows]


def action_ids(
    ledger: Ledger, community: str, only: ActionFilter, items: list[int] | None, *, before: int, most: int
) -> list[int]:
    """Return the ids of a community's actions, newest first, after the one whose id is `before`.

    `items` limits them to those items' actions.
    """
    rows = ledger.rows(
        """SELECT id FROM actions
           WHERE community = ?1 AND ?3 IN ('', status)
                 AND ifnull((decided_at, id) < (SELECT decided_at, id FROM actions WHERE id = ?2), 1)
                 AND (?4 = '[]' OR why IN (SELECT value FROM json_each(?4)))
                 AND why NOT IN (SELECT value FROM json_each(?5))
                 AND (?6 ISNULL OR item IN (SELECT value FROM json_each(?6)))
           ORDER BY decided_at DESC, id DESC LIMIT ?7""",
        [
            community,
            before,
            only.status,
            as_list(only.whys),
            as_list(only.except_whys),
            None if items is None else as_list(items),
            most,
        ],
    )
    return [action for (action,) in rows]
