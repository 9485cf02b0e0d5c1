"""Running counts of what has been seen, forecast, settled and called right."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from pipeline.clock import DAY
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger

Count = Literal["ingested", "forecast", "settled", "judged", "popular", "correct"]


class Tally(Struct, frozen=True):
    ingested: int
    forecast: int  # Items that got a forecast at posting.
    settled: int
    judged: int  # Of those forecast, how many have settled.
    popular: int  # Of those judged.
    right: int  # Of those judged, calling an item popular when that was more likely than not.
    trainings: int


def add(ledger: Ledger, community: str, kind: Kind, count: Count, created: Iterable[float]) -> None:
    """Count items, each on its day of posting."""
    ledger.run_many(
        f"""INSERT INTO tallies (community, kind, day, {count}) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET {count} = {count} + excluded.{count}""",
        ((community, kind, day, n) for day, n in Counter(time // DAY for time in created).items()),
    )


def tally(ledger: Ledger, community: str | None = None) -> Tally:
    (totals,) = ledger.rows(
        """SELECT total(ingested), total(forecast), total(settled), total(judged), total(popular),
                  total(correct),
                  (SELECT count(*) FROM models WHERE community = ifnull(:community, community))
           FROM tallies WHERE community = ifnull(:community, community)""",
        {"community": community},
    )
    return Tally(*map(int, totals))
