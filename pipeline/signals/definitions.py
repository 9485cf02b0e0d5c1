"""The signals: the events that moderators can be alerted to. Their rules are in `ledger.signals`."""

from msgspec import Struct

from pipeline.clock import HOUR
from pipeline.items import Kind, Outcome

FRESH_FOR_S = 4 * HOUR  # By default, an older item raises no alert.


class Signal(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    kind: Kind
    claim: str  # Completes "An alert is right if".
    outcome: Outcome  # The one that an alert's reasons explain.
    floor: float  # No threshold goes lower, however few alerts that leaves.


BUSY = Signal(
    name="busy",
    title="Busy thread",
    kind="post",
    claim="the post ends in the top 5% by comments",
    outcome="busy",
    floor=0.1,
)
BREAKOUT = Signal(
    name="breakout",
    title="Breakout ahead",
    kind="post",
    claim="the post settles in the top 5% by score",
    outcome="breakout",
    floor=0.1,
)
OVERLOOKED = Signal(
    name="overlooked",
    title="Overlooked",
    kind="post",
    claim="the post settles in the better half despite its slow start",
    outcome="popular",
    floor=0.3,
)
TROUBLE = Signal(
    name="trouble",
    title="Trouble",
    kind="comment",
    claim="the comment settles at 0 points or fewer",
    outcome="buried",
    floor=0.15,
)
SIGNALS = {signal.name: signal for signal in (BUSY, BREAKOUT, TROUBLE, OVERLOOKED)}
