"""Working folders. They hold users' text, so they must not outlive their process, however it ends."""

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
def temporary_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """Make a folder that is removed when the block ends, or when this process is killed.

    A small shell process does the removing, as soon as its pipe from this process closes.
    """
    folder = Path(mkdtemp(prefix=prefix, dir=parent)).absolute()
    remover = ["/bin/sh", "-c", _REMOVE_AT_END_OF_INPUT, str(folder)]
    with subprocess.Popen(remover, stdin=subprocess.PIPE, start_new_session=True):
        yield folder


@contextmanager
def scratch_folder(data_dir: Path) -> Iterator[Path]:
    """Make a replay's temporary folder in `data_dir`. It is locked, so that it is not taken for abandoned."""
    remove_abandoned(data_dir)
    with temporary_folder(_PREFIX, data_dir) as folder, _locked(folder):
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
