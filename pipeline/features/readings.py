"""How a post is doing so far: its votes, its comments and its distance from the front page."""

from bisect import bisect_left
from collections.abc import Sequence
from math import exp, log1p, log10, nan, sqrt
from typing import NamedTuple

import numpy as np

from pipeline.arrays import Columns, columns_of
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.features.arrivals import Arrivals
from pipeline.features.threads import Thread, Threads
from pipeline.items import Reading
from pipeline.labels import Bars

FRONT_PAGE = 25
RIVALS = 300  # The most posts that are ranked against each other.
HOT_DECADE_S = 45_000  # In Reddit's hot formula, being this much newer is worth ten times the score.
HEAD_START_S = 5 * MINUTE  # Added to ages, so that the rates of very young posts stay sane.


def hot(score: float, created: float) -> float:
    return log10(max(score, 1)) + created / HOT_DECADE_S


def pace(columns: Columns) -> Columns:
    """Votes an hour, shrunk towards what was to be expected, since a first vote or two may be luck."""
    gained, hours = np.maximum(columns["votes.score"] - 1, 0), columns["votes.age_s"] / HOUR
    records = np.nan_to_num(columns["author.residual"]) + np.nan_to_num(columns["site.residual"])
    promise = columns["wording.soft_label"] + columns["context.soft_label"] + 3 * records  # In log-odds.
    return {
        "votes.pace": np.log((gained + 1.2) / (hours + 0.8)),
        "votes.pace_vs_expected": np.log((gained + 2) / (hours + 2 * np.exp(-(promise + 1) / 2))),
        "votes.for_root_hours": np.log(gained + 2) / np.sqrt(hours + 0.2),
    }


class _Sighting(NamedTuple):
    age_s: float
    score: float
    hot: float


class Momentum:
    def __init__(self, threads: Threads, arrivals: Arrivals, bars: Bars) -> None:
        self._threads, self._arrivals, self._bars = threads, arrivals, bars
        self._latest: dict[str, _Sighting] = {}

    def describe(self, readings: Sequence[Reading], created: Sequence[float]) -> Columns:
        """Readings come in the order that they were taken, each with its post's time."""
        rows = [self._votes(*pair) | self._discussion(*pair) for pair in zip(readings, created, strict=True)]
        columns, posted = columns_of(list(rows[0]), map(dict.values, rows)), np.array(created)
        read_at = posted + [reading.age_s for reading in readings]
        columns["discussion.share"] /= self._arrivals.between("comment", posted, read_at) + 1
        return columns | {"competition.since": self._arrivals.between("post", posted, read_at)}

    def _votes(self, reading: Reading, created: float) -> dict[str, float]:
        age_s, score = reading.age_s, nan if reading.score is None else max(reading.score, 0)
        earlier, gap, rank = _Sighting(0, 1, nan), nan, nan
        if reading.score is not None:
            earlier, heat = self._latest.pop(reading.name, earlier), hot(score, created)
            if rivals := sorted(sighting.hot for sighting in self._latest.values()):
                gap = heat - rivals[-FRONT_PAGE:][0]
                rank = min(len(rivals) - bisect_left(rivals, heat), 2 * FRONT_PAGE)
            self._latest[reading.name] = _Sighting(age_s, score, heat)
            if len(self._latest) > RIVALS:
                del self._latest[next(iter(self._latest))]
        bar = self._bars.on(int(created // DAY))
        return {
            "votes.age_s": age_s,
            "votes.score": score,
            "votes.youth": exp(-age_s / (15 * MINUTE)),
            "votes.any": min(score - 1, 1),
            "votes.some": min(score - 1, 3),
            "votes.unnoticed": log1p(age_s / MINUTE) * (score <= 1),
            "votes.for_root_age": (score - 1) / sqrt((age_s + HEAD_START_S) / MINUTE),
            "votes.rate": (score - 1) * HOUR / (age_s + HEAD_START_S),
            "votes.gain_rate": (score - earlier.score) * HOUR / (abs(age_s - earlier.age_s) + HEAD_START_S),
            "votes.for_age": log1p(score) / log1p(1 + age_s / (10 * MINUTE)),
            "votes.of_bar": score / (abs(bar.popular) + 1) if bar else nan,
            "votes.of_breakout": score / (abs(bar.breakout) + 1) if bar else nan,
            "ratio.up": nan if reading.ratio is None else reading.ratio,
            "front_page.gap": gap,
            "front_page.rank": rank,
        }

    def _discussion(self, reading: Reading, created: float) -> dict[str, float]:
        thread, at = self._threads.get(reading.name) or Thread(), created + reading.age_s
        arrived = bisect_left(thread.times, at)
        comments = arrived if reading.comments is None else reading.comments
        return {
            "discussion.comments": comments,
            "discussion.rate": comments * HOUR / (reading.age_s + HEAD_START_S),
            "discussion.per_vote": nan if reading.score is None else comments / (abs(reading.score) + 1),
            "discussion.authors": bisect_left(thread.joined, at),
            "discussion.recent": thread.between(at - reading.age_s / 3, at),
            "discussion.first_s": thread.times[0] - created if arrived else nan,
            "discussion.share": arrived,  # Of all the community's, which `describe` counts.
        }
