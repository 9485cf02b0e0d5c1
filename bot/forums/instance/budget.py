"""How fast the bot may send requests to an instance.

Every request takes a token from one bucket. Writes also count against windows of their own, since
servers allow far fewer of them. Instances are run by volunteers, so the bot stays well below their
limits, and slows down when they do.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from bot.forums.base import Priority
from pipeline.clock import MINUTE, Clock


class Rate(NamedTuple):
    requests: int
    window_s: float


_MOST_PER_S = 1.0  # However much a server allows.
_MOST_TOKENS = 20.0
_SHARE_OF_LIMIT = 0.5  # The rest is for bursts, and for other programs at the same address.
_SHARE_OF_TIME = 0.5  # The most of the time that a server spends on answering the bot.
_LONGEST_PAUSE_S = 2 * MINUTE
_DEFAULT_WINDOW = Rate(30, MINUTE)  # For writes on which a server sets no limit.

# The share of the bucket that each priority must leave to those above it. Polling and settling leave
# the same, so that neither can starve the other.
_RESERVED = {
    Priority.ACT: 0.0,
    Priority.POLL: 0.4,
    Priority.SETTLE: 0.4,
    Priority.SPARE: 0.6,
    Priority.IDLE: 0.8,
}


class Budget:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.per_s = _MOST_PER_S
        self.capacity = _MOST_TOKENS
        self._tokens = self.capacity
        self._counted_at = clock.now()
        self._paused_until = 0.0
        self._failures = 0  # In a row.
        self._windows: Mapping[str, Rate] = {}
        self._writes: defaultdict[str, deque[float]] = defaultdict(deque)  # When each was answered.
        self._closed_until: defaultdict[str, float] = defaultdict(float)

    def obey(self, limit: Rate | None, windows: Mapping[str, Rate]) -> None:
        """Adopt a server's limit on all requests, if it has one, and its limits on kinds of write."""
        self._windows = windows
        if limit:
            allowed = max(1.0, _SHARE_OF_LIMIT * limit.requests)
            self.per_s = min(_MOST_PER_S, allowed / max(1, limit.window_s))
            self.capacity = min(_MOST_TOKENS, allowed)

    @property
    def tokens(self) -> float:
        """The requests that could be sent at once. It is negative after slow answers."""
        elapsed_s = max(0.0, self._clock.now() - self._counted_at)
        return min(self.capacity, self._tokens + elapsed_s * self.per_s)

    def wait_s(self, priority: Priority) -> float:
        """Return how long a request of this priority would have to wait now."""
        needed = 1 + _RESERVED[priority] * (self.capacity - 1)
        return max(0.0, self._paused_until - self._clock.now(), (needed - self.tokens) / self.per_s)

    async def take(self, priority: Priority) -> None:
        """Wait until this priority may send one request."""
        while (wait_s := self.wait_s(priority)) > 0:
            await self._clock.sleep(max(wait_s, 0.01))
        self._spend(1)

    def record_answer(self, took_s: float) -> None:
        """Charge more for a slow answer, so that the bot rests for as long as the server worked."""
        self._spend(max(0.0, took_s * self.per_s / _SHARE_OF_TIME - 1))

    def record_success(self) -> None:
        self._failures = 0

    def back_off(self, at_least_s: float = 0) -> float:
        """Pause every request, twice as long with each failure in a row. Returns the seconds."""
        pause_s = max(at_least_s, min(_LONGEST_PAUSE_S, 2.0 ** min(self._failures, 16)))
        self._failures += 1
        self._paused_until = max(self._paused_until, self._clock.now() + pause_s)
        return self._paused_until - self._clock.now()

    def write_wait_s(self, window: str) -> float:
        """Return how long it is until this window has room for another write."""
        rate, writes, now = self._rate(window), self._writes[window], self._clock.now()
        while writes and writes[0] <= now - rate.window_s:
            writes.popleft()
        opens_at = self._closed_until[window]
        if writes and len(writes) >= rate.requests:
            opens_at = max(opens_at, writes[0] + rate.window_s)
        return max(0.0, opens_at - now)

    def record_write(self, window: str) -> None:
        self._writes[window].append(self._clock.now())

    def close_window(self, window: str) -> float:
        """Allow no such write for a whole window, after the server refused one. Returns the seconds."""
        window_s = self._rate(window).window_s
        self._closed_until[window] = self._clock.now() + window_s
        return window_s

    def _rate(self, window: str) -> Rate:
        return self._windows.get(window, _DEFAULT_WINDOW)

    def _spend(self, tokens: float) -> None:
        self._tokens, self._counted_at = self.tokens - tokens, self._clock.now()
