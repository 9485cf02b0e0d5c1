"""A community's active threads: who answered whom, and when."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from itertools import compress
from math import nan

import numpy as np

from pipeline.arrays import packed_rows
from pipeline.clock import DAY, HOUR
from pipeline.features.group import Batch
from pipeline.items import Item

MAX_COMMENTS = 300_000  # Held for one community. The threads that have been idle longest are dropped first.
MAX_ANCESTORS = 12  # How many levels up a reply is counted, which bounds the cost of a very deep thread.
USUAL_COMMENT_AGE_S, PRIOR_COMMENTS = 6 * HOUR, 50  # The prior for a community's median comment age.

# The columns of a post that become features of its comments.
POST_COLUMNS = ("forecast.popular", "wording.soft_label", "wording.secondary", "format.self")


@dataclass(slots=True)
class Node:
    """A post or a comment. One that was never seen, only answered, has no time."""

    created: float = nan
    author: int = 0  # A hash, which is only ever compared.
    parent: "Node | None" = None
    branch: "Node | None" = None  # The top-level comment above it.
    depth: int = 0
    rank: float = nan  # How many siblings came before it.
    rank_sum: int = 0  # The sum of the ranks on the way down from its top-level comment.
    replies: int = 0
    descendants: int = 0
    new_authors: int = 0  # Descendants that were their author's first comment in the thread.
    features: bytes = b""  # Those that its replies inherit, from `packed_rows`.


UNKNOWN_NODE = Node()


@dataclass(slots=True)
class Thread:
    post: Node = field(default_factory=Node)
    comments: dict[str, Node] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)  # Of its comments, in order.
    author_times: list[float] = field(default_factory=list)  # Of each author's first comment, in order.
    newcomer_times: list[float] = field(default_factory=list)  # Of comments by authors with no record.
    comments_by: dict[int, int] = field(default_factory=dict)  # Counts, by author.
    replies_to: dict[int, int] = field(default_factory=dict)
    largest_branch: int = 0  # The most descendants that any top-level comment has.

    @property
    def active_at(self) -> float:
        return self.times[-1] if self.times else self.post.created

    def node_for(self, item: Item) -> Node:
        """Return a node for a comment, without adding it."""
        author = _author_hash(item)
        if item.parent in ("", item.post):
            return Node(item.created, author, self.post, None, 1, self.post.replies)
        parent = self.comments.get(item.parent)
        if parent is None:  # A parent that was never seen is taken to be at the top level.
            parent = self.comments[item.parent] = Node(parent=self.post, depth=1)
        branch, rank = parent.branch or parent, parent.replies
        return Node(item.created, author, parent, branch, parent.depth + 1, rank, parent.rank_sum + rank)

    def add(self, name: str, node: Node) -> None:
        parent, is_new_author = node.parent or self.post, node.author not in self.comments_by
        self.comments[name] = node
        insort(self.times, node.created)
        if is_new_author:
            insort(self.author_times, node.created)
        self.comments_by[node.author] = self.comments_by.get(node.author, 0) + 1
        self.replies_to[parent.author] = self.replies_to.get(parent.author, 0) + 1
        parent.replies += 1
        for _ in range(min(node.depth - 1, MAX_ANCESTORS)):
            parent.descendants += 1
            parent.new_authors += is_new_author
            parent = parent.parent or self.post
        if node.branch:
            self.largest_branch = max(self.largest_branch, node.branch.descendants)

    def between(self, start: float, end: float) -> int:
        """Return how many comments arrived from `start` until just before `end`."""
        return bisect_left(self.times, end) - bisect_left(self.times, start)


class Threads(dict[str, Thread]):
    """Threads by the name of their post. Looking up an unknown name starts a thread."""

    def __missing__(self, name: str) -> Thread:
        thread = self[name] = Thread()
        return thread

    def add_posts(self, batch: Batch) -> None:
        """Start the threads of posts whose columns include their forecast."""
        for item, row in zip(batch.items, packed_rows(batch.columns, POST_COLUMNS), strict=True):
            post = self[item.name].post
            post.created, post.author, post.features = item.created, _author_hash(item), row

    def note_newcomers(self, batch: Batch) -> None:
        """Note which of these comments are by authors who have no settled comment on record."""
        for item in compress(batch.items, (batch.columns["author.count"] == 0).tolist()):
            insort(self[item.post].newcomer_times, item.created)

    def median_comment_age_s(self, before: float) -> float:
        """Return the median age at which a thread gets a comment in its first day, as known at a time."""
        ages_s = [
            np.subtract(
                thread.times[: bisect_left(thread.times, thread.post.created + DAY)], thread.post.created
            )
            for thread in self.values()
            if thread.times and thread.post.created + DAY < before
        ]
        prior = np.full(PRIOR_COMMENTS, USUAL_COMMENT_AGE_S)
        return float(np.median(np.concatenate([prior, *ages_s])))

    def expire(self, before: float) -> None:
        """Drop the threads that have been idle since before a time, and any beyond `MAX_COMMENTS`."""
        room = MAX_COMMENTS
        for name in sorted(self, key=lambda name: self[name].active_at, reverse=True):
            room -= len(self[name].comments)
            if room < 0 or self[name].active_at < before:
                del self[name]


def _author_hash(item: Item) -> int:
    """An unknown author counts as a different person each time."""
    return hash(item.author or item.name)
