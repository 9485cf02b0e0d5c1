"""A replay's working folder. It holds users' text, so it must not outlive the replay, however that ends."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

_PREFIX = "replay-"
_REMOVE_AT_END_OF_INPUT = 'read -r line; rm -rf -- "$0"'


@contextmanager
def scratch_folder(data_dir: Path) -> Iterator[Path]:
    """Make a folder in `data_dir` that is removed when the block ends or this process is killed.

    A small shell process does the removing, as soon as its pipe from this process closes.
    """
    remove_abandoned(data_dir)
    folder = Path(mkdtemp(prefix=_PREFIX, dir=data_dir)).absolute()
    remover = ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, str(folder)]
    with _locked(folder), subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


def remove_abandoned(data_dir: Path) -> None:
    """Remove the working folders that no replay is using, such as those left by a power cut."""
    for folder in data_dir.glob(f"{_PREFIX}{'?' * 8}"):  # mkdtemp adds eight characters.
        if any(folder.glob("**/ledger.sqlite3")):
            with suppress(BlockingIOError, FileNotFoundError), _locked(folder):
                shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock. Raise BlockingIOError if another process has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
