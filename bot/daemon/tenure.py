"""Taking the lease, perhaps from a daemon whose ledger this one cannot see, and giving it back."""

import asyncio
import socket
from contextlib import suppress

import structlog
from redis.exceptions import RedisError

from bot.daemon.context import Context
from pipeline.ledger import backups

log = structlog.get_logger()

_AGAIN_S = 1
_RELEASE_S = 3


class Tenure:
    def __init__(self, context: Context, ledger_name: str) -> None:
        self._context, self._name = context, ledger_name
        self._relieving = False  # Kept here, since Redis may be flushed during the wait.
        self.lease = context.queue.lease(f"{socket.gethostname()}:{ledger_name}")

    async def begin(self) -> None:
        """Wait for the lease. After another ledger's daemon, only what is posted from then on is acted on."""
        context = self._context
        while True:
            taken = await self.lease.take()
            self._relieving |= await context.queue.serves_another(self._name)
            if taken:
                break
            context.health.fail("lease", "another daemon holds it")
            await asyncio.sleep(_AGAIN_S)
        if self._relieving:
            backups.mark_restored(context.ledger, context.clock.now(), "another daemon was at work")
            log.warning("daemon.took_over", why="another ledger was in use, so earlier items get no action")
        await context.queue.serve(self._name)
        self._relieving = False
        context.health.recover("lease")

    async def end(self) -> None:
        with suppress(RedisError, TimeoutError):
            async with asyncio.timeout(_RELEASE_S):
                await self.lease.release()
