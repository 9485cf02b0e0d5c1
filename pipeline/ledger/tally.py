"""Running counts of what has been seen, forecast, settled and called right."""

from msgspec import Struct

from pipeline.items import Kind
from pipeline.ledger.connection import Ledger


class Tally(Struct, frozen=True):
    ingested: int
    forecast: int  # Items that got a forecast at posting.
    settled: int
    judged: int  # Of those forecast, how many have settled.
    popular: int  # Of those judged.
    right: int  # Of those judged, calling an item popular when that was more likely than not.
    trainings: int  # Including those whose models have since been deleted.


def add(ledger: Ledger, community: str, kind: Kind, day: int, **counts: int) -> None:
    """Add to the counts of a UTC day of posting. The keywords are columns of `tallies`."""
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in counts)
    ledger.run(
        f"""INSERT INTO tallies (community, kind, day, {", ".join(counts)})
            VALUES (?, ?, ?{", ?" * len(counts)}) ON CONFLICT DO UPDATE SET {sums}""",
        [community, kind, day, *counts.values()],
    )


def tally(ledger: Ledger, community: str | None = None) -> Tally:
    """Return the totals of one community, or of all."""
    (totals,) = ledger.rows(
        """SELECT total(ingested), total(forecast), total(settled), total(judged), total(popular),
                  total(correct),
                  (SELECT total(latest) FROM (
                       SELECT max(version) AS latest FROM models
                       WHERE community = ifnull(:community, community) GROUP BY community, stage
                  ))
           FROM tallies WHERE community = ifnull(:community, community)""",
        {"community": community},
    )
    return Tally(*map(int, totals))
