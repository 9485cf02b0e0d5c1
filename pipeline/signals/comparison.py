"""Whether public output moves votes: the posts that were shown it against the tenth that were not.

Posts count in the group that they were drawn into, even if the write then failed. Leaving those out
of one group alone would bias the comparison.
"""

import hashlib
import math

from msgspec import Struct

from pipeline.ledger import Ledger, actions

FEWEST_POSTS = 20  # In each group, before a difference is given.


class Group(Struct, frozen=True):
    posts: int
    popular: float | None  # The share that settled popular.
    standing: float | None  # The mean percentile of their scores, from 0 to 1.


class Comparison(Struct, frozen=True):
    shown: Group
    unshown: Group
    difference: float | None = None  # In standing. Positive if the shown did better.
    margin: float | None = None  # Half the width of its 95% interval.

    @property
    def verdict(self) -> str:
        if self.difference is None or self.margin is None:
            return f"Too early to tell: each group needs {FEWEST_POSTS} settled posts."
        gap = f"{100 * self.difference:+.1f} percentile points, give or take {100 * self.margin:.1f}"
        if abs(self.difference) <= self.margin:
            return f"No clear effect on votes: {gap}."
        return f"Shown posts do {'better' if self.difference > 0 else 'worse'}: {gap}."


def is_unshown(name: str) -> bool:
    """True for a random tenth of items: the same tenth on every channel, and after every restart."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) % 10 == 0


def compare(ledger: Ledger, community: str) -> Comparison:
    rows = actions.outcomes_by_arm(ledger, community)
    groups = {arm: Group(posts, popular, mean) for arm, posts, popular, mean, _ in rows}
    shown, unshown = (groups.get(arm, Group(0, None, None)) for arm in ("shown", "unshown"))
    if min(shown.posts, unshown.posts) < FEWEST_POSTS:
        return Comparison(shown, unshown)
    variance = sum(max(0, square - mean**2) / (posts - 1) for _, posts, _, mean, square in rows)
    return Comparison(
        shown, unshown, (shown.standing or 0) - (unshown.standing or 0), 2 * math.sqrt(variance)
    )
