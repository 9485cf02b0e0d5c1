"""The three signals. Each is defined once, in SQL, for live forecasts and for the settled record alike."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from pipeline.clock import HOUR, MINUTE
from pipeline.items import Kind
from pipeline.ledger.connection import Ledger, as_list

SignalName = Literal["breakout", "overlooked", "trouble"]

FRESH_FOR_S = 4 * HOUR  # By default, an older item raises no alert.
QUIET_AFTER_S = 30 * MINUTE  # Before this, no post counts as overlooked.


class Signal(Struct, frozen=True, kw_only=True):
    """The expressions may use `i`, an item, and `f`, one of its forecasts."""

    name: SignalName
    title: str
    kind: Kind
    claim: str  # Completes "An alert is right if".
    strength: str  # From 0 to 1, and NULL where the signal does not apply.
    right: str
    floor: float  # No threshold goes lower, however few alerts that leaves.
    plain_at: str = "NULL"  # The age at which a reading showed the outcome, if one did.


_PAST_THE_BAR_AT = """(SELECT min(r.age_s) FROM readings r WHERE r.item = i.id AND r.score > (
    SELECT breakout FROM bars
    WHERE community = i.community AND kind = 'post' AND day = CAST(i.created / 86400 AS INTEGER)))"""

BREAKOUT = Signal(
    name="breakout",
    title="Breakout ahead",
    kind="post",
    claim="the post settles in the top 5%",
    strength="f.p_breakout",
    right="i.breakout",
    floor=0.1,
    plain_at=_PAST_THE_BAR_AT,
)
# Its strength is its promise at posting. That it deserved more shows only if it recovers.
OVERLOOKED = Signal(
    name="overlooked",
    title="Overlooked",
    kind="post",
    claim="the post settles in the better half despite its slow start",
    strength=f"""iif(f.age_s < {QUIET_AFTER_S}, NULL, (
        SELECT posted.p_popular FROM readings r CROSS JOIN forecasts posted
        WHERE r.item = i.id AND r.age_s = f.age_s AND r.score <= 2 AND ifnull(r.comments, 0) <= 1
              AND posted.item = i.id AND posted.age_s = 0 AND posted.p_popular > f.p_popular))""",
    right="i.percentile > 0.5",
    floor=0.3,
)
TROUBLE = Signal(
    name="trouble",
    title="Trouble",
    kind="comment",
    claim="the comment settles at 0 points or fewer",
    strength="f.p_buried",
    right="i.score <= 0",
    floor=0.15,
)
SIGNALS: dict[str, Signal] = {signal.name: signal for signal in (BREAKOUT, OVERLOOKED, TROUBLE)}


def reaching(
    ledger: Ledger, signal: Signal, names: Iterable[str], threshold: float
) -> dict[tuple[str, float], float]:
    """The strength of each of the items' forecasts that reaches the threshold, by name and age."""
    rows = ledger.rows(
        f"""SELECT i.name, f.age_s, {signal.strength} AS strength
            FROM items i CROSS JOIN forecasts f ON f.item = i.id
            WHERE i.name IN (SELECT value FROM json_each(?)) AND strength >= ?""",
        [as_list(names), threshold],
    )
    return {(name, age_s): strength for name, age_s, strength in rows}
