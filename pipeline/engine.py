"""The one engine behind the daemon and replay: forecast, settle, and say when to retrain.

It reads no clock and knows no forum. Every call is idempotent, so work can safely be delivered twice.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby, islice
from operator import attrgetter

import numpy as np

from pipeline import retention, settling
from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.community import Community
from pipeline.features.group import Batch
from pipeline.items import Forecast, Item, Kind, Reading, Stage, kind_for
from pipeline.ledger import Ledger, erasures, features, forecasts, items, tally
from pipeline.ledger.registry import TrainingJob
from pipeline.models import schedule
from pipeline.models.cache import ModelCache
from pipeline.models.issuing import issue
from pipeline.models.reasons import Reason, reasons
from pipeline.settings import ForecastSettings
from pipeline.settling import Waiting

BATCH_ITEMS = 1000


class Engine:
    def __init__(self, ledger: Ledger, settings: ForecastSettings) -> None:
        self.ledger, self.settings = ledger, settings
        self.models = ModelCache(ledger)
        self._communities: dict[str, Community] = {}
        self._touched: set[str] = set()
        self._erasures = erasures.count(ledger)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A ledger transaction. If it fails, the communities that it touched reload from the ledger."""
        if self.ledger.db.in_transaction:
            yield
            return
        self._touched.clear()
        try:
            with self.ledger.transaction():
                self._drop_forgotten()
                yield
        except BaseException:
            for name in self._touched & self._communities.keys():
                community = self._communities.pop(name)
                with suppress(sqlite3.Error):  # What it had learned is sound, and worth keeping if possible.
                    community.save()
            raise

    def forecast(self, events: Sequence[Item | Reading], now: float) -> list[Forecast]:
        """Record new items and early readings, and forecast those for which a model is in service.

        Each is described by what came before it in time, whatever else is in the batch.
        """
        arrived = {event.name: event for event in events if isinstance(event, Item)}
        readings = [event for event in events if isinstance(event, Reading)]
        made: list[Forecast] = []
        with self.transaction():
            fresh = [arrived[name] for name in arrived.keys() - items.known(self.ledger, arrived)]
            fresh.sort(key=attrgetter("community", "created", "name"))
            for name, own in groupby(fresh, attrgetter("community")):
                made += self._forecast_items(self._community(name), list(own), now)
            return made + self._forecast_readings(readings, now) if readings else made

    def preview(self, item: Item) -> tuple[Forecast, list[Reason]] | None:
        """Forecast an item, with reasons, but record nothing. None if no model is in service."""
        # Describing a comment adds it to its thread, so that is done on a copy of the community.
        community = (
            self._community(item.community) if item.kind == "post" else Community(self.ledger, item.community)
        )
        batch = self._describe(community, [item], draft=True)
        made = self._predict(community, item.kind, [item.name], [0], batch.created, batch.columns)
        model = self.models.named(made[0].model) if made else None
        return (made[0], reasons(model, batch.columns)) if model else None

    def settle(self, readings: Sequence[Reading], now: float) -> int:
        """Take readings as final, and learn from them. Returns how many items were still waiting."""
        finals = {reading.name: reading for reading in readings if reading.score is not None}
        with self.transaction():
            due = settling.waiting(self.ledger, list(finals))
            # Day by day, because each day's scores help to set a later day's bar.
            for (name, _, _), day in groupby(
                due, lambda item: (item.community, item.kind, item.created // DAY)
            ):
                settling.settle(self.ledger, self._community(name), list(day), finals, now)
        return len(due)

    def abandon(self, names: Sequence[str], why: settling.Loss, now: float) -> None:
        with self.transaction():
            settling.abandon(self.ledger, names, why, now)

    def trainings_due(self, now: float) -> list[TrainingJob]:
        return schedule.trainings_due(self.ledger, self.settings, now)

    def checkpoint(self) -> None:
        """Save the weights that learn online. A crash costs only what they learned since."""
        with self.transaction():
            for community in self._communities.values():
                community.save()

    def expire(self, now: float) -> None:
        retention_s = self.settings.retention_days * DAY
        with self.ledger.transaction():
            retention.expire(self.ledger, now, retention_s)
        for community in self._communities.values():
            community.expire(now, retention_s)

    def _drop_forgotten(self) -> None:
        """Another process may have erased a community. What is held of it here must not be written back."""
        if (count := erasures.count(self.ledger)) != self._erasures:
            for name in list(self._communities):
                if erasures.happened(self.ledger, name, after_count=self._erasures):
                    del self._communities[name]
            self.models, self._erasures = ModelCache(self.ledger), count

    def _community(self, name: str) -> Community:
        if name not in self._communities:
            self._communities[name] = Community(self.ledger, name)
        self._touched.add(name)
        return self._communities[name]

    def _forecast_items(self, community: Community, fresh: Sequence[Item], now: float) -> list[Forecast]:
        by_kind: dict[Kind, list[Item]] = {"post": [], "comment": []}
        for item in fresh:
            by_kind[item.kind].append(item)
        for kind, own in by_kind.items():
            community.arrivals.add(kind, np.array([item.created for item in own]))
        made: list[Forecast] = []
        for own in by_kind.values():  # Posts first: their comments are told their forecasts.
            for start in range(0, len(own), BATCH_ITEMS):
                made += self._forecast_batch(community, own[start : start + BATCH_ITEMS], now)
        return made

    def _forecast_batch(self, community: Community, fresh: Sequence[Item], now: float) -> list[Forecast]:
        kind, ages_s = fresh[0].kind, [0.0] * len(fresh)
        batch = self._describe(community, fresh)
        made = self._predict(
            community, kind, [item.name for item in fresh], ages_s, batch.created, batch.columns
        )
        seen_at = np.maximum(batch.created, now).tolist()
        block = features.log(self.ledger, community.name, batch.columns)
        keys = [row.tobytes() for row in batch.keys]
        ids = items.record(self.ledger, fresh, block, seen_at=seen_at, terms=batch.terms.blobs(), keys=keys)
        community.bars[kind].record(batch.created)
        for day, count in Counter((batch.created // DAY).astype(int).tolist()).items():
            tally.add(self.ledger, community.name, kind, day, ingested=count, forecast=count if made else 0)
        if made:
            forecasts.record(self.ledger, zip(ids, seen_at, made, strict=True))
            batch.columns["forecast.popular"] = np.array([forecast.p_popular for forecast in made])
        if kind == "post":
            community.threads.open(batch)
        return made

    def _forecast_readings(self, readings: Sequence[Reading], now: float) -> list[Forecast]:
        names = [reading.name for reading in readings if reading.age_s > 0]
        posts = {post.name: post for post in settling.waiting(self.ledger, names) if post.kind == "post"}
        taken = {(posts[r.name].id, r.age_s): r for r in readings if r.name in posts and r.age_s > 0}
        known = items.ages_read(self.ledger, (post.id for post in posts.values()))
        fresh = [(posts[reading.name], reading) for key, reading in taken.items() if key not in known]
        fresh.sort(key=lambda pair: (pair[0].community, pair[0].created + pair[1].age_s))
        made: list[Forecast] = []
        for name, pairs in groupby(fresh, lambda pair: pair[0].community):
            while batch := list(islice(pairs, BATCH_ITEMS)):
                made += self._forecast_again(self._community(name), *zip(*batch, strict=True), now=now)
        return made

    def _forecast_again(
        self, community: Community, posts: Sequence[Waiting], readings: Sequence[Reading], *, now: float
    ) -> list[Forecast]:
        _, _, created, ids, names, _, _, blocks, places, _ = zip(*posts, strict=True)
        ages_s = [reading.age_s for reading in readings]
        columns = community.describe_readings(readings, created, features.read(self.ledger, blocks, places))
        items.record_readings(self.ledger, ids, readings, features.log(self.ledger, community.name, columns))
        if made := self._predict(community, "reading", names, ages_s, np.array(created), columns):
            made_at = np.maximum(np.add(created, ages_s), now).tolist()
            forecasts.record(self.ledger, zip(ids, made_at, made, strict=True))
        return made

    def _describe(self, community: Community, fresh: Sequence[Item], *, draft: bool = False) -> Batch:
        if (serving := self.models.champion(community.name, "post")) and serving[1].topics is not None:
            community.topics.shares = serving[1].topics
        return community.describe(fresh, draft=draft)

    def _predict(
        self,
        community: Community,
        stage: Stage,
        names: Sequence[str],
        ages_s: Sequence[float],
        created: Array,
        columns: Columns,
    ) -> list[Forecast]:
        serving, bars = self.models.champion(community.name, stage), community.bars[kind_for(stage)]
        return issue(serving, bars, names, ages_s, created, columns) if serving else []
