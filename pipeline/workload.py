"""How much a community writes in each hour of the week, and how much to expect in the next hours."""

import calendar
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct

from pipeline.arrays import Array
from pipeline.clock import DAY, HOUR
from pipeline.items import Kind
from pipeline.ledger import Ledger, activity

WEEK_HOURS = 7 * 24
HOURS_AHEAD = 12
STRETCH_HOURS = 3

_WEEKS = 8  # How far back the usual week is averaged.
_STRETCHES = 3
_FEWEST_HOURS = 24  # Before every hour of the day has been seen, there is no pattern to show.

# These four move the error that `benchmarks/workload.py` reports.
_PRIOR_WEEKS = 4  # The daily pattern counts for this many weeks of an hour's own record.
_MEMORY_HOURS = 1  # The half-life of a past hour's weight in how busy the community is now.
_PERSISTENCE_HOURS = 6  # The half-life of that level's effect on the hours ahead.
_PRIOR_ITEMS = 3  # A day's level, and the present one, are pulled toward the usual by this many items.


class Stretch(Struct, frozen=True):
    """A few busy hours, in the team's time zone."""

    weekday: int  # Monday is 0.
    from_hour: int
    to_hour: int
    per_hour: float

    def __str__(self) -> str:
        return f"{calendar.day_name[self.weekday]} {self.from_hour:02}:00 to {self.to_hour:02}:00"


class ExpectedHour(NamedTuple):
    start: float
    expected: float


class Workload(Struct, frozen=True, kw_only=True):
    kind: Kind  # What is counted: comments, or posts where no comments are read.
    time_zone: str
    weeks_seen: float
    week: list[list[float]]  # The usual number of items by weekday, Monday first, and hour.
    busiest: list[Stretch]  # On different days, busiest first.
    next_hours: list[ExpectedHour]  # The first is the hour that has begun.


def workload(ledger: Ledger, community: str, time_zone: str, now: float) -> Workload | None:
    """Return the load as known at `now`, or None before a whole day has been read."""
    zone = ZoneInfo(time_zone)
    this_hour = datetime.fromtimestamp(now, zone).replace(minute=0, second=0, microsecond=0).timestamp()
    kinds: tuple[Kind, ...] = ("comment", "post")
    for kind in kinds:
        starts = _hours_read(ledger, community, kind, this_hour)
        counts = np.array(activity.counts(ledger, community, kind, starts, HOUR), float)
        if len(starts) >= _FEWEST_HOURS and counts.any():
            break
    else:
        return None
    slots = _hours_of_week(starts, zone)
    usual = _usual_week(slots, counts)
    level = _present_level((this_hour - np.array(starts)) / HOUR, counts, usual[slots])
    ahead = np.arange(HOURS_AHEAD)
    next_starts = (this_hour + ahead * HOUR).tolist()
    expected = usual[_hours_of_week(next_starts, zone)] * (
        1 + (level - 1) * 0.5 ** ((ahead + 1) / _PERSISTENCE_HOURS)
    )
    return Workload(
        kind=kind,
        time_zone=time_zone,
        weeks_seen=len(starts) / WEEK_HOURS,
        week=usual.reshape(7, 24).tolist(),
        busiest=_busiest(usual, np.unique(slots)),
        next_hours=list(map(ExpectedHour, next_starts, expected.tolist())),
    )


def _hours_read(ledger: Ledger, community: str, kind: Kind, until: float) -> list[float]:
    """Return the start of each recent hour that was read whole. A missed hour is not a quiet one."""
    first = activity.first_item_time(ledger, community, kind)
    if first is None:
        return []
    since = until - _WEEKS * 7 * DAY
    starts = np.arange(since, until, HOUR)
    starts = starts[starts >= first]
    for gap_start, gap_end in activity.missed_spans(ledger, community, kind, since):
        starts = starts[(starts + HOUR <= gap_start) | (starts >= gap_end)]
    return list(map(float, starts))


def _hours_of_week(starts: Sequence[float], zone: ZoneInfo) -> Array:
    times = (datetime.fromtimestamp(start, zone) for start in starts)
    return np.array([24 * time.weekday() + time.hour for time in times])


def _usual_week(slots: Array, counts: Array) -> Array:
    """Return each hour's mean count, pulled toward its hour of the day scaled to its day of the week.

    A few weeks give each hour few samples, so one large thread would otherwise look like a weekly peak.
    """
    hours, days = slots % 24, slots // 24
    by_hour = np.bincount(hours, counts, 24) / np.bincount(hours, minlength=24).clip(1)
    day_actual, day_usual = np.bincount(days, counts, 7), np.bincount(days, by_hour[hours], 7)
    by_day = (day_actual + _PRIOR_ITEMS) / (day_usual + _PRIOR_ITEMS)
    pattern = np.outer(by_day, by_hour).ravel()
    totals, samples = np.bincount(slots, counts, WEEK_HOURS), np.bincount(slots, minlength=WEEK_HOURS)
    usual: Array = (totals + _PRIOR_WEEKS * pattern) / (samples + _PRIOR_WEEKS)
    return usual


def _present_level(hours_ago: Array, counts: Array, usual: Array) -> float:
    """Return how busy the last few hours were, as a multiple of the usual."""
    weights = 0.5 ** (hours_ago / _MEMORY_HOURS)
    return float((weights @ counts + _PRIOR_ITEMS) / (weights @ usual + _PRIOR_ITEMS))


def _busiest(usual: Array, slots_read: Array) -> list[Stretch]:
    """Return the busiest stretch of each of the busiest days, among the hours that have been read."""
    known = np.full(WEEK_HOURS, -np.inf)
    known[slots_read] = usual[slots_read]
    means = np.mean([np.roll(known, -hours) for hours in range(STRETCH_HOURS)], axis=0).reshape(7, 24)
    stretches = [
        Stretch(day, hour, (hour + STRETCH_HOURS) % 24, float(means[day, hour]))
        for day, hour in enumerate(means.argmax(axis=1).tolist())
        if means[day, hour] > 0
    ]
    return sorted(stretches, key=lambda stretch: -stretch.per_hour)[:_STRETCHES]
