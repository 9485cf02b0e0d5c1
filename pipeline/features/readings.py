"""The features of a reading: a post's votes and comments so far, and its distance from the front page."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from math import nan
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from pipeline.arrays import Array, Columns, columns_of
from pipeline.clock import HOUR, MINUTE
from pipeline.features.arrivals import Arrivals
from pipeline.features.threads import Thread, Threads
from pipeline.items import HotRank, Reading
from pipeline.labels import Bars
from pipeline.ledger.pending import PendingItem

FRONT_PAGE_POSTS = 25
MAX_RANKED_POSTS = 300  # A post is ranked against so many of those read most recently.
AGE_OFFSET_S = 5 * MINUTE  # Added to ages, so that the rates of very young posts stay moderate.


class _LastReading(NamedTuple):
    created: float
    age_s: float
    score: float


class _FrontPage:
    """Ranks posts by their latest scores, with the forum's own formula."""

    def __init__(self, hot_rank: HotRank) -> None:
        self._hot_rank = hot_rank
        # Ranking every post at every reading is slow, and needless unless ranks change as time passes.
        self._depends_on_now = hot_rank(10, 0, HOUR) != hot_rank(10, 0, 2 * HOUR)
        self._ranks: dict[str, float] = {}

    def position(self, name: str, post: _LastReading, others: dict[str, _LastReading]) -> tuple[float, float]:
        """Return a post's hot rank less that of the front page's last post, and how many posts outrank it."""
        now = post.created + post.age_s
        if self._depends_on_now:
            ranks = sorted([self._hot_rank(other.score, other.created, now) for other in others.values()])
        else:
            self._ranks.pop(name, None)
            ranks = sorted(self._ranks.values())
        own = self._ranks[name] = self._hot_rank(post.score, post.created, now)
        if not ranks:
            return nan, nan
        return own - ranks[-FRONT_PAGE_POSTS:][0], min(
            len(ranks) - bisect_left(ranks, own), 2 * FRONT_PAGE_POSTS
        )

    def remove(self, name: str) -> None:
        del self._ranks[name]


class ReadingFeatures:
    def __init__(self, threads: Threads, arrivals: Arrivals, bars: Bars, hot_rank: HotRank | None) -> None:
        self._threads, self._arrivals, self._bars = threads, arrivals, bars
        self._front_page = _FrontPage(hot_rank) if hot_rank else None
        self._last: dict[str, _LastReading] = {}  # By post, least recently read first.

    def restore(self, readings: Iterable[tuple[Reading, float]]) -> None:
        """Remember readings from before a restart, each given with its post's time."""
        for reading, created in readings:
            self._remember(reading, created)

    def describe(self, readings: Sequence[Reading], created: Array, at_posting: Columns) -> Columns:
        """Return the columns of readings, which must be in the order that they were taken."""
        age_s = np.array([reading.age_s for reading in readings])
        score = np.array([reading.score for reading in readings], float).clip(0)
        remembered = [self._remember(*pair) for pair in zip(readings, created.tolist(), strict=True)]
        last_age_s, last_score, gap, rank = np.transpose(remembered)
        popular_bar, breakout_bar = np.full((2, len(readings)), np.nan)
        for bar, rows in self._bars.over(created):
            popular_bar[rows], breakout_bar[rows] = bar.popular, bar.breakout
        gained = score - 1  # A post starts with its author's vote.
        return {
            "votes.age_s": age_s,
            "votes.score": score,
            "votes.youth": np.exp(-age_s / (15 * MINUTE)),
            "votes.any": np.minimum(gained, 1),
            "votes.some": np.minimum(gained, 3),
            "votes.unnoticed": np.log1p(age_s / MINUTE) * (score <= 1),
            "votes.for_root_age": gained / np.sqrt((age_s + AGE_OFFSET_S) / MINUTE),
            "votes.rate": gained * HOUR / (age_s + AGE_OFFSET_S),
            "votes.gain_rate": (score - last_score) * HOUR / (np.abs(age_s - last_age_s) + AGE_OFFSET_S),
            "votes.for_age": np.log1p(score) / np.log1p(1 + age_s / (10 * MINUTE)),
            "votes.of_bar": score / (np.abs(popular_bar) + 1),
            "votes.of_breakout": score / (np.abs(breakout_bar) + 1),
            "ratio.up": np.array([reading.ratio for reading in readings], float),
            "front_page.gap": gap,
            "front_page.rank": rank,
            **self._discussion(readings, created, age_s, score),
            "competition.since": self._arrivals.between("post", created, created + age_s),
            **_pace(np.maximum(gained, 0), age_s / HOUR, at_posting),
        }

    def _remember(self, reading: Reading, created: float) -> tuple[float, float, float, float]:
        """Return the age and score of the post's previous reading, and then its front-page position."""
        if reading.score is None:
            return 0, 1, nan, nan
        previous = self._last.pop(reading.name, _LastReading(created, 0, 1))
        latest = _LastReading(created, reading.age_s, max(reading.score, 0))
        gap, rank = nan, nan
        if self._front_page:
            gap, rank = self._front_page.position(reading.name, latest, self._last)
        self._last[reading.name] = latest
        if len(self._last) > MAX_RANKED_POSTS:
            oldest = next(iter(self._last))
            del self._last[oldest]
            if self._front_page:
                self._front_page.remove(oldest)
        return previous.age_s, previous.score, gap, rank

    def _discussion(self, readings: Sequence[Reading], created: Array, age_s: Array, score: Array) -> Columns:
        rows = map(self._thread_counts, readings, created.tolist())
        counts = columns_of(
            ["comments", "seen", "authors", "recent", "first_s", "idle_s", "replies", "by_poster"], rows
        )
        community_comments = self._arrivals.between("comment", created, created + age_s)
        return {
            "discussion.comments": counts["comments"],
            "discussion.rate": counts["comments"] * HOUR / (age_s + AGE_OFFSET_S),
            "discussion.per_vote": counts["comments"] / (score + 1),
            "discussion.authors": counts["authors"],
            "discussion.recent": counts["recent"],
            "discussion.first_s": counts["first_s"],
            "discussion.idle_s": counts["idle_s"],
            "discussion.top_level": counts["seen"] - counts["replies"],
            "discussion.replies": counts["replies"],
            "discussion.by_poster": counts["by_poster"],
            "discussion.share": counts["seen"] / (community_comments + 1),
        }

    def _thread_counts(self, reading: Reading, created: float) -> tuple[float, ...]:
        thread, read_at = self._threads.get(reading.name) or Thread(), created + reading.age_s
        seen = bisect_left(thread.times, read_at)
        arrived = [node for node in thread.comments.values() if node.created < read_at]
        return (
            seen if reading.comments is None else reading.comments,
            seen,
            bisect_left(thread.author_times, read_at),
            thread.between(read_at - reading.age_s / 3, read_at),
            thread.times[0] - created if seen else nan,
            read_at - (thread.times[seen - 1] if seen else created),
            sum(node.depth > 1 for node in arrived),
            sum(node.author == thread.post.author for node in arrived),
        )


def posted_columns(posts: Sequence[PendingItem]) -> Columns:
    """Return each post's forecast at posting, with chances as log-odds. NaN where there was none."""
    forecasts = np.array([(p.p_popular, p.p_breakout, p.p_busy, p.expected_comments) for p in posts], float)
    popular, breakout, busy = logit(forecasts[:, :3].clip(1e-4, 1 - 1e-4)).T
    return {
        "posted.popular": popular,
        "posted.breakout": breakout,
        "posted.busy": busy,
        "posted.comments": forecasts[:, 3],
    }


def _pace(gained: Array, hours: Array, at_posting: Columns) -> Columns:
    """Return votes an hour, shrunk towards a prior, since a first vote or two may be luck.

    The constants are the priors' votes and hours. They were tuned on the AUC of Lobsters at an hour.
    """
    residuals = np.nan_to_num(at_posting["author.residual"]) + np.nan_to_num(at_posting["site.residual"])
    expected_log_odds = at_posting["wording.soft_label"] + at_posting["context.soft_label"] + 3 * residuals
    prior_hours = 2 * np.exp(-(expected_log_odds + 1) / 2)
    return {
        "votes.pace": np.log((gained + 1.2) / (hours + 0.8)),
        "votes.pace_vs_expected": np.log((gained + 2) / (hours + prior_hours)),
        "votes.for_root_hours": np.log(gained + 2) / np.sqrt(hours + 0.2),
    }
