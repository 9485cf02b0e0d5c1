"""One budget for every request, following Reddit's rate-limit headers.

Each priority must leave part of the quota to those above it: a share of what an even pace would
still spend in this window. As requests grow scarce, the lowest priority is the first to wait.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

from bot.forums.base import Priority
from pipeline.clock import Clock

WINDOW_S = 600
# The share of an even pace that each priority must leave unspent.
_RESERVED_SHARE = {
    Priority.ACT: 0.0,
    Priority.POLL: 0.5,
    Priority.SETTLE: 0.85,
    Priority.SPARE: 0.92,
    Priority.IDLE: 0.96,
}
_MARGIN = 0.01  # Of the quota, never spent: answers can arrive out of order.


class Budget:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.quota = 1000.0
        self.remaining = self.quota
        self.waiting = 0
        self.in_flight = 0
        self._resets_at = 0.0
        self._paused_until = 0.0

    @asynccontextmanager
    async def spend(self, priority: Priority) -> AsyncIterator[None]:
        """Wait until this priority may make one request."""
        while (wait_s := self.wait_s(priority)) > 0:
            self.waiting += 1
            try:
                await self._clock.sleep(max(wait_s, 0.01))
            finally:
                self.waiting -= 1
        self.remaining -= 1
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1

    def wait_s(self, priority: Priority) -> float:
        if paused_s := self.paused_s:
            return paused_s
        now = self._clock.now()
        if now >= self._resets_at:
            self.remaining, self._resets_at = self.quota - self.in_flight, now + WINDOW_S
        left_s = self._resets_at - now
        spare = self.remaining - 1 - _MARGIN * self.quota
        if spare < 0:
            return left_s
        reserved_per_s = _RESERVED_SHARE[priority] * self.quota / WINDOW_S
        return max(0.0, min(left_s, WINDOW_S) - spare / reserved_per_s) if reserved_per_s else 0.0

    def observe(self, headers: Mapping[str, str]) -> None:
        """Take Reddit's count over ours, since it includes other processes and earlier runs."""
        with suppress(KeyError, ValueError):
            remaining, used, reset_s = (
                float(headers[f"x-ratelimit-{name}"]) for name in ("remaining", "used", "reset")
            )
            self.quota = max(1.0, remaining + used)
            self.remaining = remaining - max(0, self.in_flight - 1)
            self._resets_at = self._clock.now() + reset_s + 1  # The header is rounded down.

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, self._clock.now() + seconds)

    @property
    def paused_s(self) -> float:
        return max(0.0, self._paused_until - self._clock.now())
