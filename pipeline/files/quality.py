"""Finding scores that would mislead a model: read too early, never read again, or chosen for being high."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.errors import UpdraftError
from pipeline.files.hindsight import READ_EARLY
from pipeline.items import Kind, Record

EARLY_S = 6 * HOUR  # A score that was read sooner after posting is far from final.
# Some archives refresh a score but keep the time of their first read. That shows in scores that
# could hardly have been reached by then.
AT_ONCE_S = 5 * MINUTE
UNREACHABLE_SCORE = 10

NEARLY_ALL = 0.9  # A larger share of 1s than the quietest communities have.
ENOUGH_SCORES = 50  # Fewer 1s in a row can be chance.
FIRST_RUN = 10  # A stretch starts with so many 1s in a row.
OTHER_SCORE_PENALTY = 9  # So a stretch goes on while over nine in ten of its scores are 1.
RUN = re.compile("1+|0+")

ENOUGH_RANKED = 20  # Different scores. One page of Reddit's listings has 25 items.
DESCENDING_SHARE = 0.75  # Chance gives a half. Reddit blurs scores, so its own lists fall short of all.
HIGH_FLOOR = 25  # Even the largest communities have posts far below this.
LONG_TAIL = 4  # The highest score of a top list is at least this many times its median.


READ_LATER = "Use scores that were read a day or more after posting."
READ_ALL = (
    "A model that never sees an ordinary item cannot tell which will do well. "
    "Use a file of all the items of some period, such as the newest."
)


class Stretch(NamedTuple):
    """Items in a row that nearly all score 1, from the time of the first to that of the last."""

    items: int
    ones: int
    first: float
    last: float

    def describe(self, community: str, kind: Kind) -> str:
        first, last = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}" for at in (self.first, self.last))
        return (
            f"In {community}, the {self.items:,} {kind}s in a row from {first} to {last} "
            f"{'all' if self.ones == self.items else 'nearly all'} score 1, so their scores were probably "
            "read before people had voted. They are not learned from or judged."
        )


class ScoreStatistics:
    """Counts over one file's scores, in the file's order."""

    def __init__(self) -> None:
        self.scores = self.ones = 0
        self._early_minutes: Counter[int] = Counter()  # Early reads, by the item's age.
        self._read_at_once: Counter[int] = Counter()  # By score.
        # A community's scores are kept only until a low one shows that they were not chosen.
        self._high_scores: dict[tuple[str, Kind], list[int]] = defaultdict(list)
        self._has_low_score: set[tuple[str, Kind]] = set()

    def add(self, record: Record, read_at: float) -> int:
        """Count a record. Return the flag READ_EARLY if it may apply, otherwise 0."""
        score, item = record.score, record.item
        if score is None:
            return 0
        self.scores += 1
        group = item.community, item.kind
        if score <= 1:
            self.ones += score == 1
            self._has_low_score.add(group)
        elif group not in self._has_low_score:
            self._high_scores[group].append(score)
        if not read_at or read_at - item.created >= EARLY_S:
            return 0
        age_s = max(0, read_at - item.created)
        self._early_minutes[int(age_s // MINUTE)] += 1
        if age_s < AT_ONCE_S:
            self._read_at_once[score] += 1
        return READ_EARLY

    def early_scores(self) -> int:
        """Return how many scores were read too early to be final."""
        at_once = self._read_at_once
        refreshed = max(at_once, default=0) >= UNREACHABLE_SCORE and at_once[1] <= at_once.total() * 2 / 3
        return 0 if refreshed else self._early_minutes.total()

    def describe_early_scores(self) -> str:
        minutes = sorted(self._early_minutes.elements())[self._early_minutes.total() // 2]
        age = f"{minutes} minutes" if minutes > 1 else "a minute or less"
        return (
            f"{self.early_scores():,} of the {self.scores:,} scores were read too soon to be final, "
            f"typically {age} after posting."
        )

    def require_settled(self, where: object) -> None:
        """Raise UpdraftError if nearly all scores were read before people had voted."""
        advice = f"Nothing can be learned from them. {READ_LATER}"
        if self.scores < ENOUGH_SCORES:
            return
        if self.early_scores() >= NEARLY_ALL * self.scores:
            raise UpdraftError(f"{where}: {self.describe_early_scores()} {advice}")
        if self.ones >= NEARLY_ALL * self.scores:
            raise UpdraftError(
                f"{where}: {self.ones / self.scores:.0%} of the scores are 1, so they were read before "
                f"people had voted. {advice}"
            )

    def top_lists(self) -> Iterator[tuple[str, Kind, str]]:
        """Yield each community and kind of which the file seems to hold only the best, with a sentence."""
        groups = {
            group: scores for group, scores in self._high_scores.items() if group not in self._has_low_score
        }
        for kind in ("post", "comment"):
            lists = {community: scores for (community, own), scores in groups.items() if own == kind}
            # One script chose all of a file's items, so lists too short to judge alone are judged together.
            together = list(chain.from_iterable(lists.values()))
            if not any(map(_is_top_list, [together, *lists.values()])):
                continue
            for community, scores in lists.items():
                order = "they are sorted by score, and " if _is_descending(scores) else ""
                sentence = (
                    f"The {len(scores):,} {kind}s of {community} look like top {kind}s only: "
                    f"{order}the lowest score is {min(scores):,}."
                )
                yield community, kind, sentence


def stretches_of_ones(is_one: str, time_of: Callable[[int], float]) -> Iterator[Stretch]:
    """Yield the stretches of a day or more in which nearly every score is 1.

    `is_one` has a "1" or "0" for each item, oldest first. `time_of` gives the time of the item at an index.
    """
    end = 0
    while (start := is_one.find("1" * FIRST_RUN, end)) >= 0:
        end, points = _best_end(is_one, start)
        if points >= ENOUGH_SCORES:
            stretch = Stretch(end - start, is_one.count("1", start, end), time_of(start), time_of(end - 1))
            if stretch.last - stretch.first >= DAY:
                yield stretch


def _best_end(is_one: str, start: int) -> tuple[int, int]:
    """Return the end at which a stretch has most points, and those points. Each 1 gains it one."""
    points = peak = 0
    end = start
    for run in RUN.finditer(is_one, start):
        points += len(run[0]) if run[0][0] == "1" else -OTHER_SCORE_PENALTY * len(run[0])
        if points > peak:
            peak, end = points, run.end()
        elif points <= max(0, peak - ENOUGH_SCORES):
            break
    return end, peak


def _is_top_list(scores: Sequence[int]) -> bool:
    """Return whether scores above 1, in a file's order, look like the top of a ranking."""
    if len(set(scores)) < ENOUGH_RANKED:
        return False
    return _is_descending(scores) or (min(scores) >= HIGH_FLOOR and max(scores) >= LONG_TAIL * median(scores))


def _is_descending(scores: Sequence[int]) -> bool:
    steps = [later < earlier for earlier, later in pairwise(scores) if later != earlier]
    return bool(steps) and sum(steps) >= DESCENDING_SHARE * len(steps)
