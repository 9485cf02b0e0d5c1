"""Time, as seconds since the Unix epoch, behind a seam that a simulation can replace."""

import time
from typing import Protocol

MINUTE = 60
HOUR = 3600
DAY = 86400


class Clock(Protocol):
    def now(self) -> float: ...

    async def sleep(self, seconds: float) -> None: ...


class WallClock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        import asyncio  # Costs 30 ms, which commands that only want the constants should not pay.

        await asyncio.sleep(seconds)
