"""Reddit's request quota: fixed windows that reset on the clock's ten-minute marks."""

import math

from bot.forums.reddit.sandbox.api.protocol import html_error
from pipeline.clock import MINUTE, Clock

WINDOW_S = 10 * MINUTE


class Quota:
    def __init__(self, clock: Clock, limit: int) -> None:
        self.limit = limit
        self.peak = 0  # The most requests seen in any window, refused ones included.
        self._clock = clock
        self._resets_at = -math.inf
        self._used = 0

    def spend(self) -> dict[str, str]:
        """Count a request, and return the headers for its answer."""
        now = self._clock.now()
        if now >= self._resets_at:
            self._resets_at, self._used = (now // WINDOW_S + 1) * WINDOW_S, 0
        self._used += 1
        self.peak = max(self.peak, self._used)
        reset = str(math.ceil(self._resets_at - now))
        headers = {
            "x-ratelimit-remaining": f"{max(0, self.limit - self._used):.1f}",
            "x-ratelimit-used": str(self._used),
            "x-ratelimit-reset": reset,
        }
        if self._used > self.limit:
            raise html_error(429, headers | {"retry-after": reset})
        return headers
