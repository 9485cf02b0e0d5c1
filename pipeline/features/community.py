"""One community's feature groups, and the state that they share."""

from collections.abc import Sequence

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features import arrivals
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.groups.similar_titles import SimilarTitles
from pipeline.features.groups.style import CommentStyle, PostStyle
from pipeline.features.groups.thread_position import Ancestors, ThreadPosition
from pipeline.features.groups.timing import BusyBar, Calendar, Competition, RecentActivity, TodaysBar
from pipeline.features.groups.track_records import TrackRecords
from pipeline.features.keys import keys_of
from pipeline.features.online import OnlineGroups
from pipeline.features.readings import MAX_RANKED_POSTS, ReadingFeatures
from pipeline.features.threads import Threads
from pipeline.items import HotRank, Item, Kind, Reading
from pipeline.labels import CommunityBars
from pipeline.ledger import Ledger, features, items

# How many seconds back, and how many items at most, a restart restores.
RESTORED: dict[Kind, tuple[float, int]] = {"post": (30 * DAY, 10_000), "comment": (arrivals.WINDOW_S, 50_000)}


class CommunityFeatures:
    """Computes the features of a community's items, and learns from their outcomes."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self.name = name
        self.bars = CommunityBars(ledger, name)
        self.arrivals, self.threads = arrivals.Arrivals(), Threads()
        self._ledger, self._hash_key = ledger, ledger.hash_key
        # A group may read the columns of those before it. Next come the online groups, and last `Ancestors`.
        self._groups: dict[Kind, list[FeatureGroup]] = {
            "post": [
                TodaysBar(self.bars.scores["post"]),
                BusyBar(self.bars),
                SimilarTitles(),
                TrackRecords(ledger, name, "post"),
                PostStyle(),
                Calendar(),
                Competition(self.arrivals),
                RecentActivity(),
            ],
            "comment": [
                TodaysBar(self.bars.scores["comment"]),
                ThreadPosition(self.threads, self.arrivals),
                TrackRecords(ledger, name, "comment"),
                CommentStyle(),
                Calendar(),
            ],
        }
        self._ancestors = Ancestors(self.threads)
        self._reading_features: ReadingFeatures | None = None
        for kind in self._groups:
            self._restore(kind)

    def describe(
        self, new: Sequence[Item], online: OnlineGroups, vectors: Array | None, *, draft: bool = False
    ) -> Batch:
        """Compute the features of items of one kind, given oldest first. A draft post is not remembered."""
        kind = new[0].kind
        batch = Batch(new, keys_of(self._hash_key, new), vectors=vectors)
        for group in (*self._groups[kind], *online.groups):
            batch.columns |= (group.for_draft() if draft else group).describe(batch)
        if kind == "comment":
            batch.columns |= self._ancestors.describe(batch)
            self.threads.note_newcomers(batch)
        return batch

    def describe_readings(
        self, readings: Sequence[Reading], created: Array, at_posting: Columns, hot_rank: HotRank | None
    ) -> Columns:
        """Return the features that each post had at posting, and those of its reading."""
        if self._reading_features is None:
            self._reading_features = ReadingFeatures(
                self.threads, self.arrivals, self.bars.scores["post"], hot_rank
            )
            self._reading_features.restore(items.latest_votes(self._ledger, self.name, MAX_RANKED_POSTS))
        return at_posting | self._reading_features.describe(readings, created, at_posting)

    def learn(self, kind: Kind, settled: SettledBatch) -> None:
        for group in self._groups[kind]:
            group.learn(settled)

    def expire(self, now: float, retention_s: float) -> None:
        self.arrivals.expire(now - arrivals.WINDOW_S)
        self.threads.expire(now - min(arrivals.WINDOW_S, retention_s))
        for groups in self._groups.values():
            for group in groups:
                group.expire(now - retention_s)

    def _restore(self, kind: Kind) -> None:
        for recent, columns in features.recent(self._ledger, self.name, kind, *RESTORED[kind]):
            batch = Batch(recent, keys_of(self._hash_key, recent), columns)
            self.arrivals.add(kind, batch.created)
            for group in self._groups[kind]:
                group.restore(batch)
            if kind == "post":
                self.threads.add_posts(batch)
            else:
                self._ancestors.restore(batch)
                self.threads.note_newcomers(batch)
