"""How a post is doing so far: its votes, its comments and its distance from the front page."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import log10, log1p, nan

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.features.group import Columns, columns_of
from pipeline.features.threads import Thread, Threads
from pipeline.features.timing import Arrivals
from pipeline.items import Reading

FRONT_PAGE = 25
RIVALS = 300  # The most posts that are ranked against each other.
HOT_DECADE_S = 45_000  # In Reddit's hot formula, being this much newer is worth ten times the score.


def hot(score: float, created: float) -> float:
    return log10(max(score, 1)) + created / HOT_DECADE_S


@dataclass(slots=True)
class _Sighting:
    created: float
    reading: Reading
    hot: float


class Momentum:
    NAMES = (
        "votes.age_s", "votes.score", "votes.rate", "votes.for_age", "votes.gain_rate", "ratio.up", "front_page.gap", "front_page.rank", "front_page.mood",
        "discussion.comments", "discussion.rate", "discussion.per_vote", "discussion.voices", "discussion.recent", "discussion.first_s", "discussion.share", "competition.since",
    )  # fmt: skip

    def __init__(self, threads: Threads, arrivals: Arrivals) -> None:
        self._threads, self._arrivals = threads, arrivals
        self._latest: dict[str, _Sighting] = {}
        self._mood = 0.0

    def describe(self, readings: Sequence[Reading], created: Sequence[float]) -> Columns:
        """Readings come in the order that they were taken, each with its post's time."""
        return columns_of(self.NAMES, map(self._row, readings, created))

    def _row(self, reading: Reading, created: float) -> tuple[float, ...]:
        return self._votes(reading, created) + self._discussion(reading, created)

    def _votes(self, reading: Reading, created: float) -> tuple[float, ...]:
        age_s, score, ratio = reading.age_s, reading.score, nan if reading.ratio is None else reading.ratio
        if score is None:
            return age_s, nan, nan, nan, nan, ratio, nan, nan, nan
        earlier = self._latest.pop(reading.name, None)
        then_s, then_score = (earlier.reading.age_s, earlier.reading.score or 0) if earlier else (0, 1)
        heat = hot(score, created)
        rivals = sorted(sighting.hot for sighting in self._latest.values())
        self._latest[reading.name] = _Sighting(created, reading, heat)
        if len(self._latest) > RIVALS:
            del self._latest[next(iter(self._latest))]
        for_age = log1p(max(score - 1, 0)) / log1p(age_s / (10 * MINUTE) + 0.5)
        mood = self._mood
        self._mood += (for_age - mood) / 20
        return (
            age_s,
            score,
            (score - 1) * HOUR / (age_s + 5 * MINUTE),
            for_age,
            (score - then_score) * HOUR / (abs(age_s - then_s) + 5 * MINUTE),
            ratio,
            heat - rivals[-FRONT_PAGE:][0] if rivals else nan,
            min(len(rivals) - bisect_left(rivals, heat), 2 * FRONT_PAGE),
            mood,
        )

    def _discussion(self, reading: Reading, created: float) -> tuple[float, ...]:
        thread, at = self._threads.get(reading.name) or Thread(), created + reading.age_s
        arrived = bisect_left(thread.times, at)
        comments = arrived if reading.comments is None else reading.comments
        return (
            comments,
            comments * HOUR / (reading.age_s + 5 * MINUTE),
            nan if reading.score is None else comments / (abs(reading.score) + 1),
            bisect_left(thread.joined, at),
            thread.between(at - reading.age_s / 3, at),
            thread.times[0] - created if arrived else nan,
            arrived / (self._arrivals.between("comment", created, at) + 1),
            self._arrivals.between("post", created, at),
        )
