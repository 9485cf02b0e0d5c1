"""Training on a second core while a replay goes on.

A routine retraining takes effect a set stretch of history after it began, however long it really took.
So the forecasts are the same on any machine, with or without a second core.
"""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from pipeline.clock import DAY
from pipeline.items import Item, Stage, kind_for
from pipeline.ledger import Ledger
from pipeline.ledger.registry import TrainingJob
from pipeline.models import training
from pipeline.models.worker import Worker
from pipeline.settings import ForecastSettings

# The stretch is a week, or the time in which the community posts a tenth as much as the training read, if
# that is less. A longer one overlaps more of the work, but leaves an older model in service.
_MAX_DELAY_S = 7 * DAY
_MAX_DELAY_SHARE = 0.1
_ROUTINE_CAUSES = ("schedule", "growth")  # With any other, no sound model is serving, so there is no delay.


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
            outcome=self._worker.submit(training.run, plan) if self._worker else Future(),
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
