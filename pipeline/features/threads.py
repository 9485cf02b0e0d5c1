"""A community's live threads: who answered whom, and when."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from math import nan

from pipeline.arrays import Array, matrix_of
from pipeline.features.group import Batch
from pipeline.items import Item

MOST_COMMENTS = 300_000  # Per community. The longest idle threads make room.
MOST_ANCESTORS = 12  # How far up a thread a reply is credited.

# What a post's comments are told about it.
FROM_POST = ("forecast.popular", "wording.soft_label", "wording.secondary", "format.self")


@dataclass(slots=True)
class Node:
    """A post or a comment. One that was never seen, only answered, has no time."""

    created: float = nan
    author: int = 0  # A hash, which is only ever compared.
    parent: "Node | None" = None
    branch: "Node | None" = None  # The top-level comment above it.
    depth: int = 0
    rank: float = nan  # How many siblings came first.
    detours: int = 0  # The sum of the ranks on the way down from the top level.
    replies: int = 0
    descendants: int = 0
    speakers: int = 0  # Descendants that were their author's first comment in the thread.
    told: tuple[float, ...] = ()  # The columns that its replies are told.


NOWHERE = Node()


@dataclass(slots=True)
class Thread:
    post: Node = field(default_factory=Node)
    comments: dict[str, Node] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    joined: list[float] = field(default_factory=list)  # When each author first spoke.
    spoken: dict[int, int] = field(default_factory=dict)  # By author.
    answered: dict[int, int] = field(default_factory=dict)
    largest_branch: int = 0
    mood: Array | float = 0  # Running sums; see `mood.py`.

    @property
    def active_at(self) -> float:
        return self.times[-1] if self.times else self.post.created

    def node_for(self, item: Item) -> Node:
        """A comment's node, not yet added."""
        if item.parent in ("", item.post):
            return Node(item.created, _voice(item), self.post, None, 1, self.post.replies)
        if (parent := self.comments.get(item.parent)) is None:  # It is taken to be at the top level.
            parent = self.comments[item.parent] = Node(parent=self.post, depth=1)
        branch, rank = parent.branch or parent, parent.replies
        return Node(item.created, _voice(item), parent, branch, parent.depth + 1, rank, parent.detours + rank)

    def add(self, name: str, node: Node) -> None:
        parent, newcomer = node.parent or self.post, node.author not in self.spoken
        self.comments[name] = node
        insort(self.times, node.created)
        if newcomer:
            insort(self.joined, node.created)
        self.spoken[node.author] = self.spoken.get(node.author, 0) + 1
        self.answered[parent.author] = self.answered.get(parent.author, 0) + 1
        parent.replies += 1
        for _ in range(min(node.depth - 1, MOST_ANCESTORS)):
            parent.descendants += 1
            parent.speakers += newcomer
            parent = parent.parent or self.post
        if node.branch:
            self.largest_branch = max(self.largest_branch, node.branch.descendants)

    def between(self, start: float, end: float) -> int:
        return bisect_left(self.times, end) - bisect_left(self.times, start)


class Threads(dict[str, Thread]):
    """By the name of their post."""

    def __missing__(self, name: str) -> Thread:
        thread = self[name] = Thread()
        return thread

    def open(self, batch: Batch) -> None:
        """Start the threads of posts, whose columns now include their forecast."""
        for item, told in zip(batch.items, matrix_of(batch.columns, FROM_POST).tolist(), strict=True):
            post = self[item.name].post
            post.created, post.author, post.told = item.created, _voice(item), tuple(told)

    def expire(self, before: float) -> None:
        room = MOST_COMMENTS
        for name in sorted(self, key=lambda name: self[name].active_at, reverse=True):
            room -= len(self[name].comments)
            if room < 0 or self[name].active_at < before:
                del self[name]


def _voice(item: Item) -> int:
    return hash(item.author or item.name)
