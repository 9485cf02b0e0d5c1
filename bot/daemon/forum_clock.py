"""The host's clock, corrected by the forums'.

An item's age is the present time less a time that its forum gave. On a host whose clock is hours ahead,
every item would look too old to act on, and would be read and settled too early.
"""

from collections.abc import Collection

from bot.forums.base import Reader
from pipeline.clock import DAY, MINUTE, Clock

TOLERANCE_S = 2 * MINUTE  # A smaller difference does no harm, and may come from a cached answer.
_LARGEST_CORRECTION_S = 2 * DAY  # So that one server's error cannot make all the kept text expire.


class ForumClock:
    def __init__(self, host_clock: Clock, forums: Collection[Reader]) -> None:
        self.host_clock = host_clock
        self._forums = forums

    @property
    def correction_s(self) -> float:
        """The seconds added to the host's time. If any forum agrees with the host, the host is right."""
        offsets_s = [forum.clock_offset_s for forum in self._forums if forum.clock_offset_s is not None]
        least_s = min(offsets_s, key=abs, default=0)
        return least_s if TOLERANCE_S < abs(least_s) <= _LARGEST_CORRECTION_S else 0

    def now(self) -> float:
        return self.host_clock.now() + self.correction_s

    async def sleep(self, seconds: float) -> None:
        await self.host_clock.sleep(seconds)

    def problem(self) -> str | None:
        """Return a description of how the host's clock differs from a forum's, or None if it does not."""
        for forum in self._forums:
            offset_s = forum.clock_offset_s or 0
            if abs(offset_s) > TOLERANCE_S:
                direction = "behind" if offset_s > 0 else "ahead of"
                effect = "The forum's time is used for now" if self.correction_s else "Item ages are wrong"
                return (
                    f"this machine's clock is {abs(offset_s) / MINUTE:,.0f} minutes {direction} "
                    f"{forum.name}'s. {effect}. Set the clock, or turn on time synchronisation"
                )
        return None
