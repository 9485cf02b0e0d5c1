"""What a subreddit's moderators want of each signal, and of the digest."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from bot.actions.channel import Load
from bot.actions.private import OUTLETS
from bot.config.templates import OF_A_POST, OF_ANY_ITEM, wording
from pipeline.settings import Duration, Section
from pipeline.signals.definitions import FRESH_FOR_S, Signal

if TYPE_CHECKING:
    from pipeline.ledger import Ledger
    from pipeline.ledger.thresholds import Threshold

_LONGEST = 1500  # With the quotation, this fits Discord's 2,000.


def _outlets_for(load: Load) -> BeforeValidator:
    def check(given: object) -> tuple[str, ...]:
        able = [name for name, outlet in OUTLETS.items() if load in outlet.carries]
        names = [str(name).lower() for name in (given if isinstance(given, list | tuple) else [given])]
        if not set(names) <= set(able):
            raise ValueError(f"choose among {', '.join(able)}")
        return tuple(dict.fromkeys(names))

    return BeforeValidator(check)


class AlertSettings(Section):
    send_to: Annotated[tuple[str, ...], _outlets_for("alert")] = ()
    precision: float = Field(default=0, ge=0, lt=1)
    per_day: int = Field(default=5, ge=1)
    per_hour: int = Field(default=3, ge=1)
    stale_after: Duration = timedelta(seconds=FRESH_FOR_S)
    text: str

    def threshold(self, ledger: "Ledger", community: str, signal: Signal) -> "Threshold":
        """The one that grants this wish, on the record as it stands."""
        from pipeline.signals import history, thresholds  # NumPy, which loading the config should not cost.

        record = history.SignalHistory.load(
            ledger, community, signal, fresh_for_s=self.stale_after.total_seconds()
        )
        return thresholds.find_threshold(record, precision=self.precision, per_day=self.per_day)


class BreakoutSettings(AlertSettings):
    text: Annotated[str, wording((*OF_A_POST, "bar"), _LONGEST)] = (
        "May take off: $odds posts like this reach the top 5% here ($bar+ points). "
        "Expect about $comments comments. Why: $reasons."
    )


class OverlookedSettings(AlertSettings):
    text: Annotated[str, wording(OF_A_POST, _LONGEST)] = (
        "Overlooked: $odds posts like this do well here, but this one has had almost no votes. "
        "Why it looked good: $reasons."
    )


class TroubleSettings(AlertSettings):
    text: Annotated[str, wording(OF_ANY_ITEM, _LONGEST)] = (
        "May be buried: $odds comments like this end at 0 points or fewer. Why: $reasons."
    )
    thread_text: Annotated[str, wording(("count", "subreddit"), _LONGEST)] = (
        "Trouble is gathering: $count comments in this thread may be buried. This is the latest."
    )


class DigestSettings(Section):
    send_to: Annotated[tuple[str, ...], _outlets_for("digest")] = ()
    every: Annotated[Duration, Field(ge=timedelta(days=1))] = timedelta(days=7)
