"""What the policies for alerts and for public output share: their inputs, and how they record an action."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions import withheld
from bot.actions.pausing import is_paused
from bot.config.community import CommunitySettings
from pipeline.engine import Engine
from pipeline.ledger import actions
from pipeline.ledger.actions import Intent
from pipeline.ledger.pauses import Pause


@dataclass(frozen=True)
class Policy:
    engine: Engine
    community: str
    settings: CommunitySettings
    now: float | None  # None in a dry run, which decides on history and sends nothing.
    pauses: Sequence[Pause] = ()

    @property
    def is_dry_run(self) -> bool:
        return self.now is None

    def decision_time(self, made_at: float) -> float:
        """Return the present or, in a dry run, the moment at which the forecast would have been made."""
        return made_at if self.now is None else self.now

    def record(self, intent: Intent, why_withheld: str | None, at: float) -> list[int]:
        """Record an action. Return a list of its id, empty unless it is to be sent."""
        if not why_withheld and is_paused(self.pauses, intent.channel, intent.purpose):
            why_withheld = withheld.PAUSED
        if not why_withheld and self.is_dry_run:
            why_withheld = withheld.DRY_RUN
        return actions.record(self.engine.ledger, intent, why_withheld, at)
