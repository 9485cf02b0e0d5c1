"""Training on a second core while a replay goes on.

A routine retraining takes effect a set stretch of history after it began, however long it really took.
So the forecasts are the same on any machine, with or without a second core.
"""

import multiprocessing
import os
import signal
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from pipeline.clock import DAY
from pipeline.items import Item, Stage, kind_for
from pipeline.ledger import Ledger
from pipeline.ledger.registry import TrainingJob
from pipeline.models import training
from pipeline.settings import ForecastSettings

# The stretch is a week, or the time in which the community posts a tenth as much as the training read, if
# that is less. A longer one overlaps more of the work, but leaves an older model in service.
_MAX_DELAY_S = 7 * DAY
_MAX_DELAY_SHARE = 0.1
_ROUTINE_CAUSES = ("schedule", "growth")  # With any other, no sound model is serving, so there is no delay.


class Worker:
    """A process that runs trainings in turn. One that it has not begun can be cancelled."""

    def __init__(self, queue: Executor, process: Executor) -> None:
        self._queue, self._process = queue, process
        queue.submit(lambda: process.submit(_load_libraries).result())

    def submit(self, plan: training.Plan) -> Future[training.Result]:
        return self._queue.submit(lambda: self._process.submit(training.run, plan).result())


@contextmanager
def start_worker() -> Iterator[Worker]:
    # A process pool takes work ahead of time, which then cannot be cancelled. So a thread holds the queue.
    queue = ThreadPoolExecutor(1)
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_end_with_parent)
    try:
        yield Worker(queue, process)
    finally:
        queue.shutdown(wait=False, cancel_futures=True)
        process.shutdown(wait=False)


def _load_libraries() -> None:
    import_module("sklearn.neural_network")


def _end_with_parent() -> None:
    def wait_and_exit() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and is the parent's job.
    threading.Thread(target=wait_and_exit, daemon=True).start()


@dataclass
class _Training:
    plan: training.Plan
    due_at: float
    items_left: float  # It is also due once so many more items have been played.
    outcome: Future[training.Result]

    def take_over(self) -> None:
        """Run it in this process, unless the worker has begun it."""
        if self.outcome.cancel():
            self.outcome = Future()
            self.outcome.set_result(training.run(self.plan))


class BackgroundTrainer:
    """Starts trainings, and records each when it falls due. Without a worker it then runs them itself."""

    def __init__(self, ledger: Ledger, settings: ForecastSettings, worker: Worker | None) -> None:
        self._ledger, self._settings, self._worker = ledger, settings, worker
        self._under_way: dict[tuple[str, Stage], _Training] = {}

    @property
    def stages_in_training(self) -> set[tuple[str, Stage]]:
        return set(self._under_way)

    def start(self, job: TrainingJob) -> None:
        plan = training.prepare(self._ledger, job, self._settings)
        self._under_way[job.community, job.stage] = _Training(
            plan,
            due_at=job.now + (_MAX_DELAY_S if job.cause in _ROUTINE_CAUSES else 0),
            items_left=_MAX_DELAY_SHARE * len(plan.past.times),
            outcome=self._worker.submit(plan) if self._worker else Future(),
        )

    def count(self, items: Iterable[Item]) -> None:
        """Note that these items have been played."""
        played = Counter((item.community, item.kind) for item in items)
        for (community, stage), each in self._under_way.items():
            each.items_left -= played[community, kind_for(stage)]

    def finish_due(self, now: float) -> None:
        """Wait for the trainings that are due by `now`, and record them in the order in which they began."""
        due = {
            key: each for key, each in self._under_way.items() if each.due_at <= now or each.items_left <= 0
        }
        # Rather than wait idle, take over what the worker has not begun, and what is due first of all.
        for each in [*reversed(due.values()), *self._under_way.values()]:
            if all(waited.outcome.done() for waited in due.values()):
                break
            each.take_over()
        for key, each in due.items():
            training.conclude(self._ledger, each.outcome.result())
            del self._under_way[key]
