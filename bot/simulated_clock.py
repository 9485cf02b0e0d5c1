"""A clock that moves only when told to."""

import asyncio


class SimulatedClock:
    def __init__(self, start: float) -> None:
        self._now = start
        self._sleepers: dict[asyncio.Future[None], float] = {}

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        """Move on, and wake those whose time has come, earliest first. Call it on the event loop."""
        self._now += seconds
        for sleeper, wake_at in sorted(self._sleepers.items(), key=lambda entry: entry[1]):
            if wake_at <= self._now and not sleeper.done():
                sleeper.set_result(None)

    async def sleep(self, seconds: float) -> None:
        if seconds <= 0:
            await asyncio.sleep(0)
            return
        sleeper = asyncio.get_running_loop().create_future()
        self._sleepers[sleeper] = self._now + seconds
        try:
            await sleeper
        finally:
            del self._sleepers[sleeper]
