"""Forecasting a thread's comments at any moment of its life, from how fast they are arriving.

A share t / (t + h) of a thread's comments has usually arrived by age t, where h is the community's median
comment age. The recent comments therefore say how large the thread is, and so how many are still to come.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import floor, log, log1p
from operator import attrgetter

import numpy as np
from scipy.special import expit

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.features.community import CommunityFeatures
from pipeline.features.threads import Node, Thread
from pipeline.items import Item, ThreadForecast
from pipeline.ledger import Ledger, scores
from pipeline.settings import ForecastSettings

QUIET_S = 6 * HOUR  # A settled thread has revived if a comment follows a silence this long.
MIN_HORIZON_S = 6 * HOUR  # It looks ahead to when the post settles, but at least this far.
RECENT_SHARE = 0.5  # Of a thread's age: the span whose comments count as recent.
MIN_AGE_S = MINUTE
REGULARS_KNOWN_AFTER_DAYS = 7  # Of comments. Before that, nearly everyone would count as a newcomer.

# A gamma prior on a thread's size: its shape, and its mean as a share of the busy bar. And the logistic
# scale of the error in the logarithm of the comments to come. Fitted to the three streams with comments.
PRIOR_SHAPE, PRIOR_MEAN_SHARE = 1.2, 0.37
ERROR_SCALE = 0.5

# A thread is forecast again each time its count grows by this factor, once it is of any size.
GROWTH = 1.15
MIN_SHARE_OF_BAR, MIN_COMMENTS = 0.2, 3


class ThreadWatch:
    """Forecasts the threads that the engine's communities hold in memory."""

    def __init__(
        self, ledger: Ledger, settings: ForecastSettings, community_of: Callable[[str], CommunityFeatures]
    ) -> None:
        self._ledger, self._settings, self._community_of = ledger, settings, community_of
        self._forecasters: dict[str, _Forecaster] = {}  # Each community's latest.

    def forecasts(self, new: Iterable[Item]) -> list[ThreadForecast]:
        times: dict[tuple[str, int, str], list[float]] = defaultdict(list)
        for item in new:
            if item.kind == "comment" and item.post:
                times[item.community, int(item.created // DAY), item.post].append(item.created)
        made: list[ThreadForecast] = []
        for (community, day, post), arrived in sorted(times.items()):
            thread = self._community_of(community).threads.get(post)
            forecaster = self._forecaster(community, day)
            if thread and forecaster:
                made += forecaster.as_it_grows(post, thread, arrived)
        return sorted(made, key=attrgetter("at"))

    def forecast(self, post: Item, at: float) -> ThreadForecast | None:
        forecaster = self._forecaster(post.community, int(at // DAY))
        thread = self._community_of(post.community).threads.get(post.name) or Thread(Node(post.created))
        return forecaster.at(post.name, thread, at) if forecaster else None

    def drop(self, community: str) -> None:
        self._forecasters.pop(community, None)

    def _forecaster(self, name: str, day: int) -> "_Forecaster | None":
        """Return a forecaster that knows what was known when a day began, or None if it has no busy bar."""
        if name in self._forecasters and self._forecasters[name].day == day:
            return self._forecasters[name]
        community = self._community_of(name)
        bar = community.bars.comment_counts.on(day)
        if bar is None:
            return None
        first_day = scores.first_day(self._ledger, name, "comment")
        self._forecasters[name] = _Forecaster(
            community=name,
            day=day,
            settle_after_s=self._settings.settle_after_s,
            busy_bar=bar.breakout,
            median_comment_age_s=community.threads.median_comment_age_s(before=day * DAY),
            knows_regulars=first_day is not None and day - first_day >= REGULARS_KNOWN_AFTER_DAYS,
        )
        return self._forecasters[name]


@dataclass(frozen=True)
class _Forecaster:
    """Forecasts one community's threads on one day."""

    community: str
    day: int
    settle_after_s: float
    busy_bar: float
    median_comment_age_s: float
    knows_regulars: bool  # Whether enough has settled to tell who is new to the community.

    def as_it_grows(self, name: str, thread: Thread, times: Sequence[float]) -> Iterator[ThreadForecast]:
        """Yield a forecast at each of these comments' times at which the count has grown by `GROWTH`."""
        least = max(MIN_COMMENTS, MIN_SHARE_OF_BAR * self.busy_bar)
        if len(thread.times) < least:
            return
        starts = self._starts(thread)
        for at in sorted(set(times)):
            start = starts[max(bisect_right(starts, at) - 1, 0)]
            first = bisect_left(thread.times, start)
            before, count = bisect_left(thread.times, at) - first, bisect_right(thread.times, at) - first
            if count >= least and (before < least or floor(log(before, GROWTH)) < floor(log(count, GROWTH))):
                yield self._forecast(name, thread, start, at)

    def at(self, name: str, thread: Thread, moment: float) -> ThreadForecast:
        """Return a forecast from the comments that had arrived by a moment."""
        starts = self._starts(thread) or [moment]
        return self._forecast(name, thread, starts[max(bisect_right(starts, moment) - 1, 0)], moment)

    def _starts(self, thread: Thread) -> list[float]:
        """Return when the thread started, and each time that it revived."""
        posted = thread.post.created
        if thread.active_at <= posted + self.settle_after_s:  # Most threads are too young to have revived.
            return [posted]
        times = np.array(thread.times)
        after_silence = np.diff(times, prepend=-np.inf if np.isnan(posted) else posted) >= QUIET_S
        if np.isnan(posted):  # The post is older than anything in memory.
            return [*times[after_silence].tolist()]
        return [posted, *times[after_silence & (times > posted + self.settle_after_s)].tolist()]

    def _forecast(self, name: str, thread: Thread, start: float, at: float) -> ThreadForecast:
        def count(times: list[float], since: float) -> int:
            return bisect_right(times, at) - bisect_left(times, since)

        def share_by(age_s: float) -> float:
            return age_s / (age_s + self.median_comment_age_s)

        age_s, until = max(at - start, MIN_AGE_S), max(start + self.settle_after_s, at + MIN_HORIZON_S)
        so_far, recent = count(thread.times, start), count(thread.times, at - RECENT_SHARE * age_s)
        recent_share = share_by(age_s) - share_by((1 - RECENT_SHARE) * age_s)
        prior_mean = PRIOR_MEAN_SHARE * (self.busy_bar + 1)
        size = (PRIOR_SHAPE + recent) / (PRIOR_SHAPE / prior_mean + recent_share)
        more = size * (share_by(until - start) - share_by(age_s))
        needed = floor(self.busy_bar) + 1 - so_far
        p_busy = float(expit((log1p(more) - log1p(needed)) / ERROR_SCALE)) if needed > 0 else 1.0
        newcomers = count(thread.newcomer_times, start)
        return ThreadForecast(
            name=name,
            community=self.community,
            at=at,
            p_busy=round(p_busy, 5),
            comments_so_far=so_far,
            comments_since=start,
            revived=start != thread.post.created,
            more_expected=round(more),
            until=until,
            newcomer_share=newcomers / so_far if so_far and self.knows_regulars else None,
        )
