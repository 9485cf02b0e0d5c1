"""What a person looks through. Each query reads a bounded stretch, so it is as quick on a large ledger."""

from typing import Literal

from msgspec import Struct

from pipeline.items import Forecast, Item, Kind, Reading, Stage, kind_for
from pipeline.ledger.connection import Ledger
from pipeline.ledger.forecasts import FORECAST_COLUMNS, forecast_from
from pipeline.ledger.items import ITEM_COLUMNS

LOOK_BACK = 5000  # Items.

Order = Literal["popular", "buried"]

_NEWEST = f"""(SELECT id FROM items WHERE community = :community AND kind = :kind AND created >= :since
               ORDER BY created DESC LIMIT {LOOK_BACK})"""


class Fate(Struct, frozen=True):
    state: str
    score: int | None  # The settled one.
    comments: int | None
    popular: bool | None
    breakout: bool | None
    popular_bar: float | None
    breakout_bar: float | None


class Entry(Struct, frozen=True):
    item: Item
    forecast: Forecast
    settled: bool
    score: int | None  # The settled score, or else the latest that was read.


def last_moment(ledger: Ledger, community: str) -> float:
    query = "SELECT ifnull(max(created), 0) FROM items WHERE community = ? AND kind = ?"
    return float(max(ledger.value(query, [community, kind]) for kind in ("post", "comment")))


def ranked(
    ledger: Ledger, community: str, kind: Kind, order: Order, *, since: float, most: int
) -> list[Entry]:
    """The items posted since a time whose latest forecast is highest. Deleted ones are left out."""
    return _entries(
        ledger,
        f"""SELECT f.item, f.age_s, -f.p_{order} AS place
            FROM {_NEWEST} n CROSS JOIN forecasts f ON f.item = n.id
            WHERE f.age_s = (SELECT max(age_s) FROM forecasts WHERE item = n.id)
                  AND EXISTS (SELECT 1 FROM texts WHERE item = n.id)
            ORDER BY place LIMIT :most""",
        {"community": community, "kind": kind, "since": since, "most": most},
    )


def misses(ledger: Ledger, community: str, stage: Stage, *, popular: bool, most: int) -> list[Entry]:
    """Of the items called wrongly that did or did not turn out popular, those furthest from the forecast."""
    return _entries(
        ledger,
        f"""SELECT f.item, f.age_s, min(-abs(i.percentile - f.p_popular)) AS place
            FROM {_NEWEST} n CROSS JOIN items i ON i.id = n.id CROSS JOIN forecasts f ON f.item = n.id
            WHERE i.popular = :popular AND (f.p_popular >= 0.5) != :popular AND (f.age_s > 0) = :later
                  AND EXISTS (SELECT 1 FROM texts WHERE item = n.id)
            GROUP BY f.item ORDER BY place LIMIT :most""",
        {
            "community": community,
            "kind": kind_for(stage),
            "since": ledger.value("SELECT min(created) FROM texts"),
            "later": stage == "reading",
            "popular": popular,
            "most": most,
        },
    )


def _entries(ledger: Ledger, chosen: str, parameters: dict[str, object]) -> list[Entry]:
    rows = ledger.rows(
        f"""SELECT i.state = 'settled',
                   ifnull(i.score, (SELECT score FROM readings WHERE item = i.id ORDER BY age_s DESC)),
                   {ITEM_COLUMNS}, {FORECAST_COLUMNS}
            FROM ({chosen}) c CROSS JOIN items i ON i.id = c.item CROSS JOIN texts t ON t.item = i.id
                 CROSS JOIN forecasts f ON f.item = i.id AND f.age_s = c.age_s
            ORDER BY c.place""",
        parameters,
    )
    width = len(Item.__struct_fields__)
    return [
        Entry(Item(*rest[:width]), forecast_from(rest[width:]), done, score) for done, score, *rest in rows
    ]


def fate(ledger: Ledger, name: str) -> Fate:
    (row,) = ledger.rows(
        """SELECT i.state, i.score, i.comments, i.popular, i.breakout, b.popular, b.breakout
           FROM items i LEFT JOIN bars b
                ON (b.community, b.kind, b.day) = (i.community, i.kind, CAST(i.created / 86400 AS INTEGER))
           WHERE i.name = ?""",
        [name],
    )
    return Fate(*row)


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
    """For each stretch of days: its middle, the share called right at posting, and the share not popular.

    The stretches hold about as many items each, and at least 50, so that a quiet day is not all noise.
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
