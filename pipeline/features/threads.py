"""Where a comment sits in its thread, and how the thread is going."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from math import nan

from pipeline.clock import HOUR, MINUTE
from pipeline.features.group import Batch, Columns, Group, columns_of, matrix_of
from pipeline.features.timing import Arrivals
from pipeline.items import Item

MOST_COMMENTS = 300_000  # Per community. The longest idle threads make room.
MOST_ANCESTORS = 12  # How far up a thread a reply is credited.

# What a reply is told about the comment that it answers, and a comment about its post.
FROM_PARENT = (
    "setting.merit",
    "wording.in_setting",
    "wording.side",
    "length.characters",
    "style.questions",
    "author.surprise",
    "author.side",
)
FROM_POST = ("forecast.popular", "wording.alone", "wording.side", "format.self")


@dataclass(slots=True)
class Node:
    """A post or a comment. Authors are held as hashes, which only ever get compared."""

    created: float = nan
    author: int = 0
    parent: "Node | None" = None
    branch: "Node | None" = None  # The top-level comment above; None for that comment itself.
    depth: float = 0
    rank: float = nan  # How many siblings came first.
    detours: float = 0  # The sum of the ranks on the way down from the top level.
    replies: int = 0
    descendants: int = 0
    active_at: float = nan
    speakers: int = 0  # Descendants that were their author's first comment in the thread.
    told: tuple[float, ...] = ()


@dataclass(slots=True)
class Thread:
    post: Node = field(default_factory=Node)
    comments: dict[str, Node] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    joined: list[float] = field(default_factory=list)  # When each author first spoke.
    voices: dict[int, int] = field(default_factory=dict)
    largest_branch: int = 0

    @property
    def active_at(self) -> float:
        return self.times[-1] if self.times else self.post.created

    def between(self, start: float, end: float) -> int:
        return bisect_left(self.times, end) - bisect_left(self.times, start)


class Threads(dict[str, Thread]):
    """A community's live threads, by the name of their post."""

    def __missing__(self, name: str) -> Thread:
        thread = self[name] = Thread()
        return thread

    def open(self, batch: Batch) -> None:
        """Start the threads of posts whose columns now include their forecast."""
        told = matrix_of(batch.columns, FROM_POST).tolist()
        for item, row in zip(batch.items, told, strict=True):
            post = self[item.name].post
            post.created, post.author, post.told = item.created, _voice(item), tuple(row)

    def expire(self, before: float) -> None:
        room = MOST_COMMENTS
        for name in sorted(self, key=lambda name: self[name].active_at, reverse=True):
            room -= len(self[name].comments)
            if room < 0 or not self[name].active_at >= before:
                del self[name]


def _voice(item: Item) -> int:
    return hash(item.author or item.name)


class Place(Group):
    NAMES = (
        "thread_age.s", "thread_age.since_first_s", "thread_age.newer_posts", "thread_size.comments", "thread_size.voices", "thread_size.top_level",
        "thread_speed.ten_minutes", "thread_speed.hour", "thread_speed.six_hours", "thread_speed.idle_s", "thread_speed.share", "thread_speed.newcomers", "thread_speed.overall", "audience.hour",
        "depth.level", "depth.detours", "order.siblings", "order.parent", "order.branch", "parent_age.s", "parent_age.gap_s", "parent_age.idle_s", "parent_age.comments_since",
        "branch.size", "branch.share", "branch.lead", "branch.age_s", "branch.idle_s", "branch.speakers", "branch.parent_size", "branch.parent_speakers", "branch.uncles", "branch.above_speakers", "branch.replies",
        "role.poster", "role.answers_poster", "role.answers_back", "role.answers_self", "role.earlier", "role.parent_earlier", "role.started_branch",
    )  # fmt: skip

    def __init__(self, threads: Threads, arrivals: Arrivals) -> None:
        self._threads, self._arrivals = threads, arrivals

    def describe(self, batch: Batch) -> Columns:
        return columns_of(self.NAMES, map(self._place, batch.items))

    def recall(self, batch: Batch) -> None:
        self.describe(batch)

    def _place(self, item: Item) -> tuple[float, ...]:
        thread, at, author = self._threads[item.post], item.created, _voice(item)
        post, times = thread.post, thread.times
        if item.parent.startswith("t1_"):
            # A parent that was never seen still gathers its replies. It is taken to be at the top level.
            parent = thread.comments.get(item.parent) or thread.comments.setdefault(
                item.parent, Node(parent=post, depth=1)
            )
            node = Node(
                at,
                author,
                parent,
                parent.branch or parent,
                parent.depth + 1,
                parent.replies,
                parent.detours + parent.replies,
            )
        else:
            parent, node = post, Node(at, author, post, None, 1, post.replies)
        branch, above = node.branch or _NOWHERE, parent.parent or _NOWHERE
        before, hour = bisect_left(times, at), thread.between(at - HOUR, at)
        audience = self._arrivals.between("comment", at - HOUR, at)
        earlier = thread.voices.get(author, 0)
        age_s, since_first_s = at - post.created, at - times[0] if times else 0
        row = (
            age_s, since_first_s, self._arrivals.between("post", post.created, at) if age_s == age_s else nan, before, len(thread.voices), post.replies,
            thread.between(at - 10 * MINUTE, at), hour, thread.between(at - 6 * HOUR, at), at - times[before - 1] if before else nan, hour / (audience + 1),
            len(thread.joined) - bisect_left(thread.joined, at - HOUR), before / (since_first_s + 600), audience,
            node.depth, node.detours, node.rank, parent.rank, branch.rank, at - parent.created, parent.created - above.created, at - parent.active_at, thread.between(parent.created, at) if parent.created == parent.created else nan,
            branch.descendants, branch.descendants / (before + 1), (branch.descendants + 1) / (thread.largest_branch + 1), at - branch.created, at - branch.active_at, branch.speakers, parent.descendants, parent.speakers, above.replies, above.speakers, branch.replies,
            author == post.author, parent.author == post.author, author == above.author, author == parent.author, earlier, thread.voices.get(parent.author, 0), author == branch.author,
        )  # fmt: skip
        thread.comments[item.name] = node
        thread.voices[author] = earlier + 1
        insort(times, at)
        if not earlier:
            insort(thread.joined, at)
        parent.replies += 1
        ancestor: Node | None = parent
        for _ in range(MOST_ANCESTORS):
            if ancestor is None:
                break
            ancestor.descendants += 1
            ancestor.speakers += not earlier
            ancestor.active_at = at
            ancestor = ancestor.parent
        thread.largest_branch = max(thread.largest_branch, branch.descendants)
        return row


_NOWHERE = Node()


class Lineage(Group):
    """What was forecast for the post and the parent. Comes after the groups whose columns it passes on."""

    NAMES = tuple(
        f"{source}.{name.replace('.', '_')}"
        for source, names in (("parent", FROM_PARENT), ("post", FROM_POST))
        for name in names
    )

    def __init__(self, threads: Threads) -> None:
        self._threads = threads

    def describe(self, batch: Batch) -> Columns:
        no_parent, no_post = (nan,) * len(FROM_PARENT), (nan,) * len(FROM_POST)
        rows = []
        for item, told in zip(batch.items, matrix_of(batch.columns, FROM_PARENT).tolist(), strict=True):
            thread = self._threads[item.post]
            parent = thread.comments.get(item.parent, _NOWHERE)
            rows.append((parent.told or no_parent) + (thread.post.told or no_post))
            thread.comments[item.name].told = tuple(told)
        return columns_of(self.NAMES, rows)

    def recall(self, batch: Batch) -> None:
        self.describe(batch)
