"""Loads the sentence encoder in the background, and reports a fault for as long as that fails."""

import asyncio
import threading
import time

from bot.daemon.context import Context
from pipeline.clock import MINUTE

_RETRY_S = 5 * MINUTE
_CHECK_EVERY_S = 0.02
# A post that is forecast without the encoder gets nothing public, so posts wait this long for it at a
# start. That is enough to read it from disk. A download may take longer, and is not waited for.
_WAIT_AT_START_S = 10


class EncoderLoader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._wait_until = time.monotonic() + _WAIT_AT_START_S
        self.has_tried = False

    async def run(self) -> None:
        """Try until the encoder is loaded. Returns at once if none is configured."""
        engine, health = self._context.engine, self._context.health
        while True:
            # Not on the event loop's executor, which would make a shutdown wait for a download.
            thread = threading.Thread(target=engine.load_encoder, daemon=True)
            thread.start()
            while thread.is_alive():  # noqa: ASYNC110 (a thread has no event to await)
                await asyncio.sleep(_CHECK_EVERY_S)
            self.has_tried = True
            health.report("encoder", engine.encoder_fault)
            if not engine.encoder_fault:
                return
            await self._context.clock.sleep(_RETRY_S)

    async def wait_briefly(self) -> None:
        """Wait for the first attempt to end, but only in the daemon's first seconds."""
        while not self.has_tried and time.monotonic() < self._wait_until:  # noqa: ASYNC110 (as above)
            await asyncio.sleep(_CHECK_EVERY_S)
