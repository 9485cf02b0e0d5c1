"""Where a comment sits in its thread, and how the thread is going."""

from bisect import bisect_left
from math import isnan, nan

import numpy as np

from pipeline.arrays import Columns, columns_of
from pipeline.clock import HOUR, MINUTE
from pipeline.features.arrivals import Arrivals
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.scene import Scene
from pipeline.features.threads import NOWHERE, Threads
from pipeline.items import Item, Kind


class Place(FeatureGroup):
    def __init__(self, threads: Threads, arrivals: Arrivals) -> None:
        self._threads, self._arrivals = threads, arrivals

    def describe(self, batch: Batch) -> Columns:
        rows = [self._place(item) for item in batch.items]
        columns = columns_of(list(rows[0]), map(dict.values, rows))
        at, arrived = batch.created, self._arrivals.between
        level, siblings, wait_s = columns["depth.level"], columns["order.siblings"], columns["parent_age.s"]
        before, since_first_s = columns["thread_size.comments"], columns["thread_age.since_first_s"]
        audience = arrived("comment", at - HOUR, at)
        return columns | {
            "audience.hour": audience,
            "thread_age.posts_since": arrived("post", at - columns["thread_age.s"], at),
            "thread_size.share": before / (arrived("comment", at - since_first_s, at) + 1),
            "thread_speed.percent": 100 * columns["thread_speed.hour"] / (audience + 1),
            "thread_speed.overall": before * HOUR / (since_first_s + 10 * MINUTE),
            "depth.top": level == 1,
            "depth.second": level == 2,
            "order.first": siblings == 0,
            "order.rate": siblings * HOUR / (wait_s + 10 * MINUTE),
            "parent_age.unseen": np.isnan(wait_s) & (level > 1),
            "branch.percent": 100 * columns["branch.size"] / (before + 1),
        }

    def recall(self, batch: Batch) -> None:
        for item in batch.items:
            thread = self._threads[item.post]
            thread.add(item.name, thread.node_for(item))

    def _place(self, item: Item) -> dict[str, float]:
        thread, at = self._threads[item.post], item.created
        node, post, times = thread.node_for(item), thread.post, thread.times
        parent, branch, author = node.parent or post, node.branch or NOWHERE, node.author
        above, before = parent.parent or NOWHERE, bisect_left(times, at)
        before_parent = bisect_left(times, parent.created)
        row = {
            "thread_age.s": at - post.created,
            "thread_age.since_first_s": at - times[0] if before else 0,
            "thread_size.comments": before,
            "thread_size.authors": len(thread.spoken),
            "thread_size.top_level": post.replies,
            "thread_speed.half_minute": before - bisect_left(times, at - MINUTE / 2),
            "thread_speed.two_minutes": before - bisect_left(times, at - 2 * MINUTE),
            "thread_speed.ten_minutes": before - bisect_left(times, at - 10 * MINUTE),
            "thread_speed.hour": before - bisect_left(times, at - HOUR),
            "thread_speed.six_hours": before - bisect_left(times, at - 6 * HOUR),
            "thread_speed.idle_s": at - times[before - 1] if before else nan,
            "thread_speed.newcomers": len(thread.joined) - bisect_left(thread.joined, at - HOUR),
            "depth.level": node.depth,
            "depth.rank_sum": node.detours,
            "order.siblings": node.rank,
            "order.parent": parent.rank,
            "order.branch": branch.rank,
            "parent_age.s": at - parent.created,
            "parent_age.gap_s": parent.created - above.created,
            "parent_age.comments_since": nan if isnan(parent.created) else before - before_parent,
            "branch.size": branch.descendants,
            "branch.of_largest": 100 * (branch.descendants + 1) / (thread.largest_branch + 1),
            "branch.age_s": at - branch.created,
            "branch.new_authors": branch.speakers,
            "branch.parent_new_authors": parent.speakers,
            "branch.grandparent_replies": above.replies,
            "branch.grandparent_new_authors": above.speakers,
            "role.poster": author == post.author,
            "role.answers_poster": parent.author == post.author,
            "role.answers_back": author == above.author,
            "role.started_branch": author == branch.author,
            "role.earlier": thread.spoken.get(author, 0),
            "role.answered": thread.answered.get(author, 0),
            "role.parent_earlier": thread.spoken.get(parent.author, 0),
            "role.parent_answered": thread.answered.get(parent.author, 0),
        }
        thread.add(item.name, node)
        return row


def groups(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Place(scene.threads, scene.arrivals)] if kind == "comment" else []
