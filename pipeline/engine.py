"""The one engine behind the daemon and replay. It forecasts items, settles them, and says when to retrain.

It reads no clock and knows no forum. Every call is idempotent, so work can safely be delivered twice.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, islice
from operator import attrgetter

import numpy as np
from msgspec import Struct

from pipeline import retention, settling
from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.community import CommunityFeatures
from pipeline.features.group import Batch
from pipeline.items import Forecast, HotRank, Item, Kind, Reading, Stage, kind_for
from pipeline.ledger import Ledger, adoption, erasures, features, forecasts, items, pending, tally
from pipeline.ledger.pending import AbandonReason, PendingItem
from pipeline.ledger.registry import TrainingJob
from pipeline.models import schedule
from pipeline.models.cache import ModelCache
from pipeline.models.postprocessing import to_forecasts
from pipeline.models.reasons import Reason, reasons, reasons_for
from pipeline.settings import ForecastSettings

BATCH_ITEMS = 1000  # Bounds the memory of one feature computation.


class Explanation(Struct, frozen=True):
    forecast: Forecast
    reasons: list[Reason]
    recorded: bool  # False for a preview, which was made just now and is not in the ledger.


class Engine:
    """`hot_rank_of` gives a forum's front-page formula by its name. Without one, a post's rank is unknown."""

    def __init__(
        self,
        ledger: Ledger,
        settings: ForecastSettings,
        hot_rank_of: Callable[[str], HotRank | None] = lambda _forum: None,
    ) -> None:
        self.ledger, self.settings = ledger, settings
        self.models = ModelCache(ledger)
        self._hot_rank_of = hot_rank_of
        self._communities: dict[str, CommunityFeatures] = {}
        self._used_in_transaction: set[str] = set()
        self._erasures_seen = erasures.count(ledger)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Open a ledger transaction. If it fails, the communities that it used reload from the ledger."""
        if self.ledger.in_transaction:
            yield
            return
        self._used_in_transaction.clear()
        try:
            with self.ledger.transaction():
                self._drop_erased_communities()
                yield
        except BaseException:
            for name in self._used_in_transaction & self._communities.keys():
                community = self._communities.pop(name)
                with suppress(sqlite3.Error):  # What it had learned is sound, and worth keeping if possible.
                    community.save()
            raise

    def forecast(self, events: Sequence[Item | Reading], now: float) -> list[Forecast]:
        """Record new items and early readings, and return forecasts of those that have a model in service.

        Each one's features come from what preceded it in time, whatever else is in `events`.
        """
        arrived = {event.name: event for event in events if isinstance(event, Item)}
        readings = [event for event in events if isinstance(event, Reading) and event.age_s > 0]
        made: list[Forecast] = []
        with self.transaction():
            adoption.release_names(self.ledger, arrived.values())
            new = [arrived[name] for name in arrived.keys() - items.known(self.ledger, arrived)]
            new.sort(key=attrgetter("community", "created", "name"))
            for name, group in groupby(new, attrgetter("community")):
                made += self._forecast_items(self._community(name), list(group), now)
            if readings:
                made += self._forecast_readings(readings, now)
        return made

    def explain(self, item: Item, *, buried: bool = False) -> Explanation | None:
        """Return an item's latest recorded forecast, or else a preview, with its reasons.

        Returns None if no model is in service, or if the item was recorded before one was: a forecast
        made now might already know how it ended.
        """
        if recorded := forecasts.of_item(self.ledger, item.name):
            latest = recorded[-1]
            return Explanation(latest, reasons_for(self.ledger, self.models, latest, buried=buried), True)
        if items.known(self.ledger, [item.name]):
            return None
        preview = self.preview(item, buried=buried)
        return Explanation(*preview, recorded=False) if preview else None

    def preview(self, item: Item, *, buried: bool = False) -> tuple[Forecast, list[Reason]] | None:
        """Forecast an item, with reasons, but record nothing. Returns None if no model is in service."""
        champion = self.models.champion(item.community, item.kind)
        if champion is None:
            return None
        if item.kind == "post":
            community = self._community(item.community)
        else:  # Computing a comment's features adds it to its thread, so that is done on a copy.
            community = CommunityFeatures(self.ledger, item.community)
        batch = self._describe(community, [item], draft=True)
        (forecast,) = to_forecasts(
            champion, community.bars.scores[item.kind], [item.name], batch.created, batch.columns
        )
        return forecast, reasons(champion.model, batch.columns, buried=buried)

    def settle(self, readings: Sequence[Reading], now: float) -> int:
        """Take readings as final, and learn from them. Returns how many items settled.

        An item that was read far too late is abandoned: its score is not the one that was forecast.
        """
        finals = {reading.name: reading for reading in readings if reading.score is not None}
        latest_age_s = self.settings.latest_final_age_s
        late = [name for name, reading in finals.items() if reading.age_s > latest_age_s]
        with self.transaction():
            if late:
                pending.abandon(self.ledger, late, "late", now)
            due = pending.find(self.ledger, finals)
            # Day by day, because each day's scores help to set a later day's bar.
            for (name, _, _), group in groupby(due, lambda i: (i.community, i.kind, i.created // DAY)):
                day = list(group)
                settling.settle(self.ledger, self._community(name), day, [finals[i.name] for i in day], now)
        return len(due)

    def abandon(self, names: Sequence[str], reason: AbandonReason, now: float) -> None:
        """Close items that will never have a score. They count in no bar, figure or training."""
        with self.transaction():
            pending.abandon(self.ledger, names, reason, now)

    def trainings_due(self, now: float) -> list[TrainingJob]:
        return schedule.trainings_due(self.ledger, self.settings, now)

    def checkpoint(self) -> None:
        """Save the weights that learn online."""
        with self.transaction():
            for community in self._communities.values():
                community.save()

    def unload(self, community: str) -> None:
        """Drop a community from memory. Its next use reads whatever another process has stored since."""
        self._communities.pop(community, None)

    def expire(self, now: float) -> None:
        """Drop what is past its retention, from the ledger and from memory."""
        retention_s = self.settings.retention_days * DAY
        with self.ledger.transaction():
            retention.expire(self.ledger, now, retention_s)
        for community in self._communities.values():
            community.expire(now, retention_s)

    def _drop_erased_communities(self) -> None:
        """Drop from memory any community that another process has erased, so that it is not written back."""
        count = erasures.count(self.ledger)
        if count == self._erasures_seen:
            return
        for name in list(self._communities):
            if erasures.happened(self.ledger, name, after_count=self._erasures_seen):
                del self._communities[name]
        self.models, self._erasures_seen = ModelCache(self.ledger), count

    def _community(self, name: str) -> CommunityFeatures:
        if name not in self._communities:
            self._communities[name] = CommunityFeatures(self.ledger, name)
        self._used_in_transaction.add(name)
        return self._communities[name]

    def _forecast_items(
        self, community: CommunityFeatures, new: Sequence[Item], now: float
    ) -> list[Forecast]:
        # Posts go first, because their forecasts are features of their comments.
        by_kind: dict[Kind, list[Item]] = {"post": [], "comment": []}
        for item in new:
            by_kind[item.kind].append(item)
        for kind, group in by_kind.items():
            community.arrivals.add(kind, np.array([item.created for item in group]))
        made: list[Forecast] = []
        for group in by_kind.values():
            for start in range(0, len(group), BATCH_ITEMS):
                made += self._forecast_item_batch(community, group[start : start + BATCH_ITEMS], now)
        return made

    def _forecast_item_batch(
        self, community: CommunityFeatures, new: Sequence[Item], now: float
    ) -> list[Forecast]:
        kind = new[0].kind
        batch = self._describe(community, new)
        made = self._predict(community, kind, [item.name for item in new], batch.created, batch.columns)

        seen_at = np.maximum(batch.created, now).tolist()
        block = features.log(self.ledger, community.name, batch.columns)
        keys = [row.tobytes() for row in batch.keys]
        ids = items.record(self.ledger, new, block, seen_at=seen_at, terms=batch.terms.blobs(), keys=keys)
        community.bars.save(kind, batch.created)
        for day, count in Counter((batch.created // DAY).astype(int).tolist()).items():
            tally.add(self.ledger, community.name, kind, day, ingested=count, forecast=count if made else 0)
        if made:
            forecasts.record(self.ledger, zip(ids, seen_at, made, strict=True))
            batch.columns["forecast.popular"] = np.array([forecast.p_popular for forecast in made])
        if kind == "post":
            community.threads.add_posts(batch)
        return made

    def _forecast_readings(self, readings: Sequence[Reading], now: float) -> list[Forecast]:
        found = pending.find(self.ledger, [reading.name for reading in readings])
        posts = {post.name: post for post in found if post.kind == "post"}
        distinct = {(posts[r.name].id, r.age_s): r for r in readings if r.name in posts}
        known = items.ages_read(self.ledger, (post.id for post in posts.values()))
        new = [(posts[reading.name], reading) for key, reading in distinct.items() if key not in known]
        new.sort(key=lambda pair: (pair[0].community, pair[0].created + pair[1].age_s))
        made: list[Forecast] = []
        for name, pairs in groupby(new, lambda pair: pair[0].community):
            while batch := list(islice(pairs, BATCH_ITEMS)):
                made += self._forecast_reading_batch(
                    self._community(name), *zip(*batch, strict=True), now=now
                )
        return made

    def _forecast_reading_batch(
        self,
        community: CommunityFeatures,
        posts: Sequence[PendingItem],
        readings: Sequence[Reading],
        *,
        now: float,
    ) -> list[Forecast]:
        ids, created = [post.id for post in posts], np.array([post.created for post in posts])
        ages_s = [reading.age_s for reading in readings]
        at_posting = features.read(self.ledger, [post.block for post in posts], [post.row for post in posts])
        columns = community.describe_readings(
            readings, created, at_posting, self._hot_rank_of(posts[0].forum)
        )
        items.record_readings(self.ledger, ids, readings, features.log(self.ledger, community.name, columns))
        made = self._predict(community, "reading", [post.name for post in posts], created, columns, ages_s)
        if made:
            made_at = np.maximum(created + ages_s, now).tolist()
            forecasts.record(self.ledger, zip(ids, made_at, made, strict=True))
        return made

    def _describe(self, community: CommunityFeatures, new: Sequence[Item], *, draft: bool = False) -> Batch:
        """Compute the features of items, with the topics that the champion's training found."""
        champion = self.models.champion(community.name, "post")
        if champion and champion.model.topics is not None:
            community.topics.shares = champion.model.topics
        return community.describe(new, draft=draft)

    def _predict(
        self,
        community: CommunityFeatures,
        stage: Stage,
        names: Sequence[str],
        created: Array,
        columns: Columns,
        ages_s: Sequence[float] | None = None,
    ) -> list[Forecast]:
        champion = self.models.champion(community.name, stage)
        if champion is None:
            return []
        return to_forecasts(champion, community.bars.scores[kind_for(stage)], names, created, columns, ages_s)
