"""Replay: the daemon's whole loop of forecasting, settling and retraining, run on history.

It starts from a blank ledger of its own, so that it is deterministic and nothing later can leak in.
Only when it has finished does the result join the operator's ledger.
"""

import heapq
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

import msgspec
from joblib import Parallel, delayed
from msgspec import Struct

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.evaluation import Evaluation, evaluate
from pipeline.items import STAGES, Forecast, Item, Reading, Record
from pipeline.ledger import Ledger, communities, items
from pipeline.ledger.connection import FILE_NAME
from pipeline.ledger.tally import Tally, tally
from pipeline.models.training import train
from pipeline.settings import ForecastSettings

if TYPE_CHECKING:
    from pipeline.files import History

_FORECASTS = "forecasts.jsonl"
_CACHE_KIB = 150_000


class Replayed(Struct, frozen=True):
    community: str
    tally: Tally
    evaluations: list[Evaluation]
    kept: bool  # False where the data directory already follows the community live.


def play(engine: Engine, records: Iterable[Record]) -> Iterator[tuple[int, list[Forecast]]]:
    """Play records, oldest first. For each step, yields how many it took and the forecasts made."""
    playback = Playback(engine)
    for now, step in playback.steps(records):
        playback.reveal(now)
        if now % DAY == 0:
            engine.expire(now)
            for job in engine.trainings_due(now):
                train(engine.ledger, job, engine.settings)
        yield len(step), playback.forecast(now, step)
    engine.checkpoint()


def replay(
    history: "History",
    data_dir: Path,
    settings: ForecastSettings,
    *,
    forecasts: BinaryIO | None = None,
    jobs: int = 1,
    progress: Callable[[int], object] = int,
) -> list[Replayed]:
    """Play a history and keep the result. With several jobs, each community is played alone."""
    with Ledger(data_dir) as ledger:
        play_in = partial(_replay_in, ledger.hash_key, settings, history)
    alone = sorted(history.communities) if jobs > 1 and len(history.communities) > 1 else []
    with TemporaryDirectory(prefix="replay-", dir=data_dir) as scratch:
        folders = (
            Parallel(jobs, return_as="generator")(
                delayed(play_in)(Path(scratch, str(number)), name) for number, name in enumerate(alone)
            )
            if alone
            else [play_in(Path(scratch), None, progress)]
        )
        report = []
        for folder in folders:
            for replayed in _hand_over(folder, data_dir):
                report.append(replayed)
                progress(replayed.tally.ingested if alone else 0)
            if forecasts:
                with (folder / _FORECASTS).open("rb") as part:
                    shutil.copyfileobj(part, forecasts)
        return report


def _replay_in(
    hash_key: bytes,
    settings: ForecastSettings,
    history: "History",
    folder: Path,
    community: str | None,
    progress: Callable[[int], object] = int,
) -> Path:
    encoder = msgspec.json.Encoder()
    with Ledger(folder) as ledger, (folder / _FORECASTS).open("wb") as lines:
        # If this ledger is lost the replay is simply run again, so it need not survive a crash.
        for pragma in ("journal_mode", "synchronous", "secure_delete", "foreign_keys"):
            ledger.run(f"PRAGMA {pragma} = OFF")
        ledger.run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        ledger.run("BEGIN")
        ledger.run("UPDATE meta SET value = ? WHERE key = 'hash_key'", [hash_key])
        for taken, made in play(Engine(ledger, settings), history.of(community) if community else history):
            lines.write(encoder.encode_lines(made))
            progress(taken)
        communities.mark_replayed(ledger)
        ledger.run("COMMIT")
    return folder


def _hand_over(folder: Path, data_dir: Path) -> list[Replayed]:
    """Judge a finished replay, while SQLite copies it on another core."""

    def adopt() -> list[str]:
        with Ledger(data_dir) as ledger:
            return communities.adopt(ledger, folder / FILE_NAME, names)

    with Ledger(folder) as played, ThreadPoolExecutor(1) as copier:
        names = items.communities(played)
        kept = copier.submit(adopt)
        judged = {
            name: list(filter(None, (evaluate(played, name, stage) for stage in STAGES))) for name in names
        }
        return [Replayed(name, tally(played, name), judged[name], name in kept.result()) for name in names]


def backfill(engine: Engine, records: Sequence[Record], now: float) -> None:
    """Learn from the settled items that a new community's listings still show."""
    settled = [record for record in records if record.item.created + engine.settings.settle_after_s <= now]
    playback = Playback(engine, readings=False)
    with engine.transaction():
        for start, step in playback.steps(sorted(settled, key=lambda record: record.item.created)):
            playback.reveal(start)
            playback.forecast(start, step)
    engine.checkpoint()


# History moves in steps of a UTC day, or of so many items. An outcome is revealed at the start of the next
# step, so never early.
STEP_ITEMS = 5000
LATE_READING = 1.25  # A file's reading is used up to this multiple of the last configured age.


class Playback:
    def __init__(self, engine: Engine, *, readings: bool = True) -> None:
        self._engine = engine
        self._ages_s = engine.settings.read_at_s if readings else []
        self._unsettled: deque[tuple[float, Reading]] = deque()
        self._readings: list[tuple[float, str, float, Reading]] = []  # A heap, soonest first.
        self._discussed: set[str] = set()  # Communities whose comments are part of the history.

    def steps(self, records: Iterable[Record]) -> Iterator[tuple[float, list[Record]]]:
        """Each step's start and new records, including the empty steps in which something falls due."""
        now = 0.0
        for day, own in groupby(records, lambda record: record.item.created // DAY):
            while self._unsettled and (now := _midnight_after(now)) < day * DAY:
                yield now, []
            now = day * DAY
            while step := list(islice(own, STEP_ITEMS)):
                yield now, step
                now = step[-1].item.created
        while self._unsettled:
            yield (now := _midnight_after(now)), []

    def reveal(self, now: float) -> None:
        """Settle all that has come of age."""
        due = []
        while self._unsettled and self._unsettled[0][0] <= now:
            due.append(self._unsettled.popleft()[1])
        if due:
            self._engine.settle(due, now)
        if lost := [final.name for final in due if final.score is None]:
            self._engine.abandon(lost, "missing", now)

    def forecast(self, now: float, records: list[Record]) -> list[Forecast]:
        """Forecast a step's items, and the readings that fall within it."""
        events: list[Item | Reading] = []
        settle_after_s = self._engine.settings.settle_after_s
        for record in records:
            item = record.item
            events.append(item)
            self._unsettled.append(
                (
                    item.created + settle_after_s,
                    Reading(item.name, settle_after_s, record.score, record.comments),
                )
            )
            if item.kind == "comment":
                self._discussed.add(item.community)
            else:
                for reading in self._readings_of(record):
                    heapq.heappush(
                        self._readings, (item.created + reading.age_s, item.name, reading.age_s, reading)
                    )
        end = records[-1].item.created if len(records) == STEP_ITEMS else _midnight_after(now)
        while self._readings and self._readings[0][0] < end:
            events.append(heapq.heappop(self._readings)[-1])
        return self._engine.forecast(events, now) if events else []

    def _readings_of(self, record: Record) -> Iterable[Reading]:
        if record.readings and self._ages_s:
            last_s = min(LATE_READING * self._ages_s[-1], self._engine.settings.settle_after_s)
            return {reading.age_s: reading for reading in record.readings if reading.age_s < last_s}.values()
        if record.item.community in self._discussed:  # No votes, but the engine counts the comments.
            return [Reading(record.item.name, age_s, score=None) for age_s in self._ages_s]
        return []


def _midnight_after(moment: float) -> float:
    return (moment // DAY + 1) * DAY
