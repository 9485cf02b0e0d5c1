"""One daemon for each data directory. An embedded queue's lease cannot see other processes."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TextIO

import structlog

from pipeline.errors import UpdraftError

log = structlog.get_logger()


@asynccontextmanager
async def sole_daemon(data_dir: Path) -> AsyncIterator[str]:
    """Wait for the lock. Yields a name for the directory, which a restart keeps and a copy does not."""
    with open_lock(data_dir) as file:
        if not take(file):
            log.info("daemon.waiting", why=f"another daemon is using {data_dir}")
            while not take(file):  # noqa: ASYNC110 (no event spans processes)
                await asyncio.sleep(0.5)
        status = os.fstat(file.fileno())
        yield f"{status.st_ino}:{status.st_mtime_ns}"  # The file is never written to.


def open_lock(data_dir: Path) -> TextIO:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return (data_dir / "daemon.lock").open("a")
    except OSError as error:
        raise UpdraftError(f"Cannot write to the data directory {data_dir}: {error.strerror}.") from None


def take(file: TextIO) -> bool:
    """The lock lasts until the file is closed."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
