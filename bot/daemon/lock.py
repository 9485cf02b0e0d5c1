"""One daemon at a time: a file lock on the data directory, and a lease in Redis.

Both are needed. The lease of an embedded queue cannot see other processes, and the file lock cannot see
a daemon that has another data directory.
"""

import asyncio
import fcntl
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import structlog
from redis.exceptions import RedisError

from pipeline.errors import UpdraftError
from pipeline.ledger import backups

if TYPE_CHECKING:  # `updraft restore` takes the file lock, and should not have to load the engine.
    from bot.daemon.context import Context

log = structlog.get_logger()

_RETRY_S = 0.5
_RELEASE_TIMEOUT_S = 3


@asynccontextmanager
async def lock_directory(data_dir: Path) -> AsyncIterator[str]:
    """Wait for the file lock. Yields an id for the ledger, which a restart keeps and a copy does not."""
    with open_lock(data_dir) as file:
        if not take(file):
            log.info("daemon.waiting", why=f"another daemon is using {data_dir}")
            while not take(file):  # noqa: ASYNC110 (no event spans processes)
                await asyncio.sleep(_RETRY_S)
        status = os.fstat(file.fileno())
        yield f"{status.st_ino}:{status.st_mtime_ns}"  # The file is never written to.


def open_lock(data_dir: Path) -> TextIO:
    """Open the lock file, without locking it. Raises UpdraftError if the directory cannot be written."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return (data_dir / "daemon.lock").open("a")
    except OSError as error:
        raise UpdraftError(f"Cannot write to the data directory {data_dir}: {error.strerror}.") from None


def take(file: TextIO) -> bool:
    """Lock the file until it is closed. Return False if another process holds the lock."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class LeaseHolder:
    """Acquires the lease on the queue, perhaps from a daemon that has another ledger."""

    def __init__(self, context: "Context", ledger_id: str) -> None:
        self._context = context
        self._ledger_id = ledger_id
        self._taking_over = False  # Remembered here, since Redis may be flushed during the wait.
        self.lease = context.queue.lease(f"{socket.gethostname()}:{ledger_id}")

    async def acquire(self) -> None:
        """Wait for the lease. After another ledger's daemon, only what is posted from now on is acted on."""
        context = self._context
        while True:
            taken = await self.lease.take()
            self._taking_over |= await context.queue.serves_another(self._ledger_id)
            if taken:
                break
            context.health.fail("lease", "another daemon holds it")
            await asyncio.sleep(_RETRY_S)
        if self._taking_over:
            backups.mark_restored(context.ledger, context.clock.now(), "another daemon was at work")
            log.warning("daemon.took_over", why="another ledger was in use, so earlier items get no action")
        await context.queue.serve(self._ledger_id)
        self._taking_over = False
        context.health.recover("lease")

    async def release(self) -> None:
        """Give the lease back if Redis can be reached. Otherwise it expires by itself."""
        with suppress(RedisError, TimeoutError):
            async with asyncio.timeout(_RELEASE_TIMEOUT_S):
                await self.lease.release()
