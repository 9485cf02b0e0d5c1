"""Where a comment sits in its thread, how the thread is going, and what it is a reply to."""

from bisect import bisect_left
from math import isnan, nan

import numpy as np

from pipeline.arrays import Columns, columns_of, packed_rows, unpacked_rows
from pipeline.clock import HOUR, MINUTE
from pipeline.features.arrivals import Arrivals
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.threads import POST_COLUMNS, UNKNOWN_NODE, Threads
from pipeline.items import Item

SPAN_OFFSET_S = 10 * MINUTE  # Added to spans of time, so that rates over very short ones stay moderate.

# The columns of a comment that become features of its replies. The first two sum to its online forecast.
PARENT_COLUMNS = (
    "context.soft_label",
    "wording.soft_label",
    "wording.secondary",
    "length.characters",
    "style.questions",
    "author.residual",
    "author.secondary",
)


class ThreadPosition(FeatureGroup):
    def __init__(self, threads: Threads, arrivals: Arrivals) -> None:
        self._threads, self._arrivals = threads, arrivals

    def describe(self, batch: Batch) -> Columns:
        rows = [self._add_comment(item) for item in batch.items]
        columns = columns_of(list(rows[0]), map(dict.values, rows))
        at, arrived = batch.created, self._arrivals.between
        level, siblings, parent_age_s = (
            columns["depth.level"],
            columns["order.siblings"],
            columns["parent_age.s"],
        )
        earlier, since_first_s = columns["thread_size.comments"], columns["thread_age.since_first_s"]
        audience = arrived("comment", at - HOUR, at)
        return columns | {
            "audience.hour": audience,
            "thread_age.posts_since": arrived("post", at - columns["thread_age.s"], at),
            "thread_size.share": earlier / (arrived("comment", at - since_first_s, at) + 1),
            "thread_speed.percent": 100 * columns["thread_speed.hour"] / (audience + 1),
            "thread_speed.overall": earlier * HOUR / (since_first_s + SPAN_OFFSET_S),
            "depth.top": level == 1,
            "depth.second": level == 2,
            "order.first": siblings == 0,
            "order.rate": siblings * HOUR / (parent_age_s + SPAN_OFFSET_S),
            "parent_age.unseen": np.isnan(parent_age_s) & (level > 1),
            "branch.percent": 100 * columns["branch.size"] / (earlier + 1),
        }

    def restore(self, batch: Batch) -> None:
        for item in batch.items:
            thread = self._threads[item.post]
            thread.add(item.name, thread.node_for(item))

    def _add_comment(self, item: Item) -> dict[str, float]:
        """Add a comment to its thread, and return its features from just before."""
        thread, at = self._threads[item.post], item.created
        node, post, times = thread.node_for(item), thread.post, thread.times
        parent, branch, author = node.parent or post, node.branch or UNKNOWN_NODE, node.author
        grandparent = parent.parent or UNKNOWN_NODE
        earlier, before_parent = bisect_left(times, at), bisect_left(times, parent.created)
        row = {
            "thread_age.s": at - post.created,
            "thread_age.since_first_s": at - times[0] if earlier else 0,
            "thread_size.comments": earlier,
            "thread_size.authors": len(thread.comments_by),
            "thread_size.top_level": post.replies,
            "thread_speed.half_minute": earlier - bisect_left(times, at - MINUTE / 2),
            "thread_speed.two_minutes": earlier - bisect_left(times, at - 2 * MINUTE),
            "thread_speed.ten_minutes": earlier - bisect_left(times, at - 10 * MINUTE),
            "thread_speed.hour": earlier - bisect_left(times, at - HOUR),
            "thread_speed.six_hours": earlier - bisect_left(times, at - 6 * HOUR),
            "thread_speed.idle_s": at - times[earlier - 1] if earlier else nan,
            "thread_speed.newcomers": len(thread.author_times) - bisect_left(thread.author_times, at - HOUR),
            "depth.level": node.depth,
            "depth.rank_sum": node.rank_sum,
            "order.siblings": node.rank,
            "order.parent": parent.rank,
            "order.branch": branch.rank,
            "parent_age.s": at - parent.created,
            "parent_age.gap_s": parent.created - grandparent.created,
            "parent_age.comments_since": nan if isnan(parent.created) else earlier - before_parent,
            "branch.size": branch.descendants,
            "branch.of_largest": 100 * (branch.descendants + 1) / (thread.largest_branch + 1),
            "branch.age_s": at - branch.created,
            "branch.new_authors": branch.new_authors,
            "branch.parent_new_authors": parent.new_authors,
            "branch.grandparent_replies": grandparent.replies,
            "branch.grandparent_new_authors": grandparent.new_authors,
            "role.poster": author == post.author,
            "role.answers_poster": parent.author == post.author,
            "role.answers_back": author == grandparent.author,
            "role.started_branch": author == branch.author,
            "role.earlier": thread.comments_by.get(author, 0),
            "role.answered": thread.replies_to.get(author, 0),
            "role.parent_earlier": thread.comments_by.get(parent.author, 0),
            "role.parent_answered": thread.replies_to.get(parent.author, 0),
        }
        thread.add(item.name, node)
        return row


class Ancestors(FeatureGroup):
    """Copies some features of a comment's parent, and of its post."""

    PARENT_NAMES = tuple(f"parent.{name.replace('.', '_')}" for name in PARENT_COLUMNS)
    POST_NAMES = tuple(f"post.{name.replace('.', '_')}" for name in POST_COLUMNS)

    def __init__(self, threads: Threads) -> None:
        self._threads = threads

    def describe(self, batch: Batch) -> Columns:
        of_parents, of_posts = [], []
        for item, own in zip(batch.items, packed_rows(batch.columns, PARENT_COLUMNS), strict=True):
            thread = self._threads[item.post]
            of_parents.append(thread.comments.get(item.parent, UNKNOWN_NODE).features)
            of_posts.append(thread.post.features)
            thread.comments[item.name].features = own
        return unpacked_rows(self.PARENT_NAMES, of_parents) | unpacked_rows(self.POST_NAMES, of_posts)

    def restore(self, batch: Batch) -> None:
        self.describe(batch)
