"""The dashboard's queries. Each reads a bounded number of rows, so it stays quick on a large ledger."""

from typing import Literal

from msgspec import Struct

from pipeline.items import Forecast, Item, Kind, Reading, Stage, kind_for
from pipeline.ledger.connection import Ledger
from pipeline.ledger.forecasts import FORECAST_COLUMNS, forecast_from
from pipeline.ledger.items import ITEM_COLUMNS

MAX_ITEMS = 5000  # A list is chosen from this many of the newest items.

Order = Literal["popular", "buried"]

_NEWEST = f"""(SELECT id FROM items WHERE community = :community AND kind = :kind AND created >= :since
               ORDER BY created DESC LIMIT {MAX_ITEMS})"""


class Outcome(Struct, frozen=True):
    """How an item settled, with the bars of the day on which it was posted. Unknown values are None."""

    state: str
    score: int | None  # The settled one.
    comments: int | None
    popular: bool | None
    breakout: bool | None
    popular_bar: float | None
    breakout_bar: float | None


class ItemRow(Struct, frozen=True):
    """An item and one of its forecasts, for a row of a list."""

    item: Item
    forecast: Forecast
    settled: bool
    score: int | None  # The settled score, or else the latest that was read.


def last_item_time(ledger: Ledger, community: str) -> float:
    """Return when the community's newest item was posted, or 0 if it has none."""
    query = "SELECT ifnull(max(created), 0) FROM items WHERE community = ? AND kind = ?"
    return float(max(ledger.value(query, [community, kind]) for kind in ("post", "comment")))


def ranked(
    ledger: Ledger, community: str, kind: Kind, order: Order, *, since: float, most: int
) -> list[ItemRow]:
    """Return the items posted since a time, highest latest forecast first. Deleted ones are left out."""
    return _item_rows(
        ledger,
        f"""SELECT f.item, f.age_s, -f.p_{order} AS sort_key
            FROM {_NEWEST} n CROSS JOIN forecasts f ON f.item = n.id
            WHERE f.age_s = (SELECT max(age_s) FROM forecasts WHERE item = n.id)
                  AND EXISTS (SELECT 1 FROM texts WHERE item = n.id)
            ORDER BY sort_key LIMIT :most""",
        {"community": community, "kind": kind, "since": since, "most": most},
    )


def misses(ledger: Ledger, community: str, stage: Stage, *, popular: bool, most: int) -> list[ItemRow]:
    """Return the wrongly called items that did, or did not, turn out popular. The worst come first."""
    return _item_rows(
        ledger,
        f"""SELECT f.item, f.age_s, min(-abs(i.percentile - f.p_popular)) AS sort_key
            FROM {_NEWEST} n CROSS JOIN items i ON i.id = n.id CROSS JOIN forecasts f ON f.item = n.id
            WHERE i.popular = :popular AND (f.p_popular >= 0.5) != :popular AND (f.age_s > 0) = :later
                  AND EXISTS (SELECT 1 FROM texts WHERE item = n.id)
            GROUP BY f.item ORDER BY sort_key LIMIT :most""",
        {
            "community": community,
            "kind": kind_for(stage),
            "since": ledger.value("SELECT min(created) FROM texts"),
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
        """SELECT i.state, i.score, i.comments, i.popular, i.breakout, b.popular, b.breakout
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
    ledger: Ledger, community: str, kind: Kind, steps: int
) -> list[tuple[float, float, float]]:
    """Return (middle time, share called right at posting, share not popular) for each run of days.

    The runs hold about as many items each, and at least 50, so that a quiet day is not all noise.
    """
    return ledger.rows(
        """SELECT (avg(day) + 0.5) * 86400,
                  total(correct) / total(judged), 1 - total(popular) / total(judged)
           FROM (SELECT *, sum(judged) OVER (ORDER BY day DESC) - judged AS later,
                        sum(judged) OVER () AS whole
                 FROM tallies WHERE community = ? AND kind = ? AND judged)
           GROUP BY later / max(50, whole / ?) HAVING total(judged) >= 25 ORDER BY 1""",
        [community, kind, steps],
    )
