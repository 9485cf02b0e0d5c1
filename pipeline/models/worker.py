"""A second process that runs a replay's trainings.

It is light to import, so that the process can load its libraries while the replay loads its own.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import TypeVar

from joblib import cpu_count

T = TypeVar("T")

_WORTHWHILE_ITEMS = 3000  # A shorter replay is over before a second process has loaded its libraries.
_LIBRARIES = ("pipeline.models.training", "sklearn.neural_network", "gensim.models")


class Worker:
    """Calls functions in turn. A call that it has not begun can be cancelled."""

    def __init__(self, queue: Executor, process: Executor) -> None:
        self._queue, self._process = queue, process

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        return self._queue.submit(lambda: self._process.submit(function, *arguments).result())


@contextmanager
def worker_for(items: int) -> Iterator[Worker | None]:
    """Start a worker for a replay of so many items. Yield None if they are few, or there is only one core."""
    if items < _WORTHWHILE_ITEMS or cpu_count() < 2:
        yield None
        return
    # A process pool takes work ahead of time, which then cannot be cancelled. So a thread holds the queue.
    queue = ThreadPoolExecutor(1)
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_end_with_parent)
    try:
        worker = Worker(queue, process)
        worker.submit(_load_libraries)
        yield worker
    finally:
        queue.shutdown(wait=False, cancel_futures=True)
        process.shutdown(wait=False)


def _load_libraries() -> None:
    for name in _LIBRARIES:
        import_module(name)


def _end_with_parent() -> None:
    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the parent's job.
    threading.Thread(target=wait_and_exit, daemon=True).start()
