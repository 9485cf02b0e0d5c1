"""Playing history through the engine in time order, revealing each outcome only once it was known."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from pipeline.clock import DAY
from pipeline.engine import Engine
from pipeline.items import Forecast, Item, Reading, Record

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
