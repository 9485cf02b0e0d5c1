"""One daemon for each data directory. An embedded queue's lease cannot see other processes."""

import asyncio
import fcntl
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import structlog

log = structlog.get_logger()


@asynccontextmanager
async def sole_daemon(data_dir: Path) -> AsyncIterator[str]:
    """Wait for the lock. Yields a name that only its holder can have, and that survives a restart."""
    with (data_dir / "daemon.lock").open("a") as file:
        if not _lock(file.fileno()):
            log.info("daemon.waiting", why=f"another daemon is using {data_dir}")
            while not _lock(file.fileno()):  # noqa: ASYNC110 (no event spans processes)
                await asyncio.sleep(0.5)
        status = os.fstat(file.fileno())
        yield f"{socket.gethostname()}:{status.st_dev}:{status.st_ino}"


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
