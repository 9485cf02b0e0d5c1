"""Replay: the daemon's loop of forecasting, settling and retraining, run on history.

History moves in steps of a UTC day, or of `STEP_ITEMS` items if that is less. While a large community waits
for its first model, a step is an hour. An outcome is revealed at the start of the first step after it was
known, so never early.

`play` runs that loop on any engine. `replay` runs it in a blank scratch ledger, so that the result is
repeatable and nothing later can leak in, and then copies the result into the operator's ledger.
"""

import heapq
import math
import shutil
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec
from joblib import Parallel, cpu_count, delayed
from msgspec import Struct

from pipeline import retention
from pipeline.arrays import Array
from pipeline.clock import DAY, HOUR
from pipeline.engine import Engine
from pipeline.evaluation import Evaluation, evaluate
from pipeline.files.history import History
from pipeline.files.reddit import hot_rank
from pipeline.items import STAGES, Forecast, Item, Kind, Reading, Record
from pipeline.ledger import Ledger, adoption, items
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.tally import Tally, tally
from pipeline.models.background import BackgroundTrainer, Worker, start_worker
from pipeline.models.fitting import MIN_ITEMS
from pipeline.scratch import scratch_folder
from pipeline.settings import ForecastSettings

STEP_ITEMS = 5000  # Bounds the memory of a step, and how late a busy community's outcomes are revealed.
LATE_READING = 1.25  # A file's reading is used up to this multiple of the last configured age.
_FAST_START_S = 2 * DAY  # A community that posts enough for a first model in this time is a large one.
_WORKER_FROM_ITEMS = 3000  # A shorter replay is over before a second process has loaded its libraries.
_CHUNK_RECORDS, _CHUNKS_AHEAD = 500, 8  # How far the encoder runs ahead.
_COMPACT_EVERY_ITEMS = 100_000
_FORECASTS_FILE = "forecasts.jsonl"


class Step(Struct, frozen=True):
    """A stretch of history that has just been forecast. Nothing has settled since its start."""

    start: float
    items: list[Item]  # Those posted in it, oldest first.
    forecasts: list[Forecast]  # Of those items, and of the readings taken in it.


StepHook = Callable[[Step], object]


class Replayed(Struct, frozen=True):
    """The result of one community's replay."""

    community: str
    tally: Tally
    evaluations: list[Evaluation]
    kept: bool  # False where the data directory already follows the community live.


def replay(
    history: History,
    data_dir: Path,
    settings: ForecastSettings,
    *,
    forecasts: BinaryIO | None = None,
    jobs: int = 1,
    progress: Callable[[int], object] = int,
    hook_for: Callable[[Engine], StepHook] | None = None,
) -> list[Replayed]:
    """Play a history, and keep the result in `data_dir`. With several jobs, each community is played alone.

    `forecasts` receives a JSON line for each forecast, and `progress` the number of items newly played.
    `hook_for` is called with each engine, perhaps in another process, and its result after each step.
    """
    with Ledger(data_dir) as ledger:
        play_in = partial(_play_in, settings, ledger.hash_key, hook_for)
    in_parallel = jobs > 1 and len(history.communities) > 1
    results = []
    with scratch_folder(data_dir) as scratch:
        if in_parallel:
            folders = Parallel(jobs, return_as="generator")(
                delayed(play_in)(scratch / str(number), history.of(community))
                for number, community in enumerate(sorted(history.communities))
            )
        else:
            has_worker = len(history) >= _WORKER_FROM_ITEMS and cpu_count() > 1
            with start_worker() if has_worker else nullcontext() as worker:
                folders = [play_in(scratch, history, progress, worker)]
        for folder in folders:
            results += _evaluate_and_adopt(folder, data_dir)
            if in_parallel:
                progress(results[-1].tally.ingested)
            if forecasts:
                with (folder / _FORECASTS_FILE).open("rb") as part:
                    shutil.copyfileobj(part, forecasts)
    return results


def play(
    engine: Engine, records: Iterable[Record], *, hook: StepHook | None = None
) -> Iterator[tuple[int, list[Forecast]]]:
    """Play records, oldest first. For each step, yield its number of items and its forecasts."""
    for step in _Playback(engine, engine.settings.read_at_s).run(records):
        if hook:
            hook(step)
        yield len(step.items), step.forecasts


def play_settled(engine: Engine, records: Sequence[Record], now: float) -> Iterator[Step]:
    """Play the settled items that a new community's listings still show, and train along the way.

    Each step is committed before it is yielded. Playing the same records again records nothing twice.
    """
    return _Playback(engine, until=now).run(_settled_by(now, records, engine.settings))


def learn_settled(engine: Engine, records: Sequence[Record], now: float) -> None:
    """Learn from the records that have settled by `now`, in one transaction and with no training."""
    with engine.transaction():
        for _ in _Playback(engine, training=False).run(_settled_by(now, records, engine.settings)):
            pass


class _Playback:
    """Feeds records to an engine in the order in which a daemon would have met them."""

    def __init__(
        self,
        engine: Engine,
        reading_ages_s: Sequence[float] = (),
        *,
        until: float = math.inf,
        training: bool = True,
        worker: Worker | None = None,
    ) -> None:
        self._engine = engine
        self._settle_after_s = engine.settings.settle_after_s
        self._reading_ages_s = reading_ages_s
        self._until = until
        self._training = training
        self._trainer = BackgroundTrainer(engine.ledger, engine.settings, worker)
        self._hourly_until = -math.inf
        self._first_times: defaultdict[tuple[str, Kind], list[float]] = defaultdict(list)
        self._outcomes: deque[tuple[float, Reading]] = deque()  # Each with the time at which it is known.
        self._readings: list[tuple[float, str, float, Reading]] = []  # A heap, soonest first.
        self._latest: dict[str, float] = {}  # When each community's latest item was posted.
        self._unexpired: set[str] = set()  # The communities that have had items since the last expiry.
        self._vectors: dict[str, Array] = {}  # Of the posts that were encoded ahead, by name.
        self._with_comments: set[str] = set()

    def run(self, records: Iterable[Record]) -> Iterator[Step]:
        for start, end, posted in self._steps(self._encoded_ahead(records)):
            now = min(start, self._until)
            self._settle(now)
            if self._training and start % DAY == 0:
                self._expire(now)
            if self._training and start % HOUR == 0:
                self._train(now)
            step = self._forecast(now, end, posted)
            self._trainer.count(step.items)
            yield step
        self._trainer.finish_due(math.inf)
        self._engine.checkpoint()

    def compact(self) -> None:
        """Compact each community's old history, as the daemon would have by its latest item."""
        retention_s = self._engine.settings.retention_days * DAY
        for community, now in self._latest.items():
            deque(retention.compact(self._engine.ledger, now, retention_s, [community]), maxlen=0)

    def _encoded_ahead(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield the records, while another thread encodes the posts among the next few thousand."""
        source = iter(records)
        ahead: deque[tuple[list[Record], Future[dict[str, Array]] | None]] = deque()
        with ThreadPoolExecutor(1) as thread:
            while True:
                while len(ahead) < _CHUNKS_AHEAD and (chunk := list(islice(source, _CHUNK_RECORDS))):
                    posts = [record.item for record in chunk if record.item.kind == "post"]
                    wanted = posts and self._engine.encoder
                    ahead.append((chunk, thread.submit(self._engine.encode, posts) if wanted else None))
                if not ahead:
                    return
                chunk, encoding = ahead.popleft()
                if encoding:
                    self._vectors |= encoding.result()
                yield from chunk

    def _steps(self, records: Iterable[Record]) -> Iterator[tuple[float, float, list[Record]]]:
        """Yield each step's start, end and records, including the empty steps in which something settles."""
        start = end = -math.inf
        posted: list[Record] = []
        for record in records:
            if len(posted) == STEP_ITEMS:
                cut = posted[-1].item.created
                yield start, cut, posted
                start, posted = cut, []
            while record.item.created >= end:
                if posted or self._outcomes:
                    yield start, end, posted
                start = end if self._outcomes else record.item.created // DAY * DAY
                end, posted = self._step_end(start), []
            posted.append(record)
        while posted or self._outcomes:
            yield start, end, posted
            start, end, posted = end, self._step_end(end), []

    def _step_end(self, start: float) -> float:
        length_s = HOUR if start < self._hourly_until else DAY
        return (start // length_s + 1) * length_s

    def _settle(self, now: float) -> None:
        due = []
        while self._outcomes and self._outcomes[0][0] <= now:
            due.append(self._outcomes.popleft()[1])
        if due:
            self._engine.settle(due, now)
        unscored = [outcome.name for outcome in due if outcome.score is None]
        if unscored:
            self._engine.abandon(unscored, "missing", now)

    def _expire(self, now: float) -> None:
        # Each community keeps its own clock. One whose history has ended keeps its last weeks of text.
        self._engine.expire(now, self._unexpired)
        self._unexpired = set()

    def _train(self, now: float) -> None:
        self._trainer.finish_due(now)
        for job in self._engine.trainings_due(now, self._trainer.stages_in_training):
            if job.community in self._latest:  # In a backfill, the ledger's others are running live.
                self._trainer.start(job)
        self._trainer.finish_due(now)

    def _forecast(self, now: float, end: float, posted: list[Record]) -> Step:
        """Forecast a step's items, and the readings that fall within it."""
        for record in posted:
            self._schedule(record)
        new_items = [record.item for record in posted]
        events: list[Item | Reading] = [*new_items]
        while self._readings and self._readings[0][0] < end:
            events.append(heapq.heappop(self._readings)[-1])
        vectors = {
            item.name: self._vectors.pop(item.name) for item in new_items if item.name in self._vectors
        }
        return Step(now, new_items, self._engine.forecast(events, now, vectors) if events else [])

    def _schedule(self, record: Record) -> None:
        """Queue a record's outcome and readings for the times at which they become known."""
        item = record.item
        outcome = Reading(item.name, self._settle_after_s, record.score, record.comments)
        self._outcomes.append((item.created + self._settle_after_s, outcome))
        self._latest[item.community] = item.created
        self._unexpired.add(item.community)
        first_times = self._first_times[item.community, item.kind]
        if self._training and len(first_times) < MIN_ITEMS:
            first_times.append(item.created)
            if len(first_times) == MIN_ITEMS and item.created - first_times[0] < _FAST_START_S:
                self._hourly_until = item.created + self._settle_after_s + DAY
        if item.kind == "comment":
            self._with_comments.add(item.community)
            return
        for reading in self._readings_of(record):
            heapq.heappush(self._readings, (item.created + reading.age_s, item.name, reading.age_s, reading))

    def _readings_of(self, post: Record) -> Iterable[Reading]:
        if post.readings and self._reading_ages_s:
            last_s = min(LATE_READING * self._reading_ages_s[-1], self._settle_after_s)
            return {reading.age_s: reading for reading in post.readings if reading.age_s < last_s}.values()
        if post.item.community in self._with_comments:  # No votes, but the engine counts the comments.
            return [Reading(post.item.name, age_s, score=None) for age_s in self._reading_ages_s]
        return []


def _play_in(
    settings: ForecastSettings,
    hash_key: bytes,
    hook_for: Callable[[Engine], StepHook] | None,
    folder: Path,
    records: Iterable[Record],
    progress: Callable[[int], object] = int,
    worker: Worker | None = None,
) -> Path:
    """Play the records. Leave a scratch ledger and a forecasts file in `folder`, and return it."""
    # Raises in a job that outlived a killed replay, whose scratch folder is gone.
    folder.mkdir(exist_ok=True)
    encoder = msgspec.json.Encoder()
    with adoption.scratch_ledger(folder, hash_key) as ledger, (folder / _FORECASTS_FILE).open("wb") as lines:
        # A file does not say how its site ranks posts, so Reddit's formula stands in.
        engine = Engine(ledger, settings, lambda _forum: hot_rank, durable=False)
        playback = _Playback(engine, settings.read_at_s, worker=worker)
        hook = hook_for(engine) if hook_for else None
        uncompacted = 0
        for step in playback.run(records):
            if hook:
                hook(step)
            lines.write(encoder.encode_lines(step.forecasts))
            progress(len(step.items))
            uncompacted += len(step.items)
            if uncompacted >= _COMPACT_EVERY_ITEMS:
                playback.compact()
                uncompacted = 0
        playback.compact()
    return folder


def _evaluate_and_adopt(folder: Path, data_dir: Path) -> list[Replayed]:
    """Evaluate the scratch ledger in `folder`, while another thread copies it into `data_dir`."""

    def adopt(names: list[str]) -> list[str]:
        with Ledger(data_dir) as ledger:
            return adoption.adopt(ledger, folder / FILE_NAME, names)

    with Ledger(folder) as scratch, ThreadPoolExecutor(1) as copier:
        names = items.communities(scratch)
        adopted = copier.submit(adopt, names)
        evaluations = {name: [evaluate(scratch, name, stage) for stage in STAGES] for name in names}
        return [
            Replayed(name, tally(scratch, name), list(filter(None, stages)), name in adopted.result())
            for name, stages in evaluations.items()
        ]


def _settled_by(now: float, records: Iterable[Record], settings: ForecastSettings) -> list[Record]:
    """Return the records that have settled by `now`, oldest first."""
    settled = (record for record in records if record.item.created + settings.settle_after_s <= now)
    return sorted(settled, key=lambda record: record.item.created)
