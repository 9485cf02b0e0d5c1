"""The one engine behind the daemon and replay. It forecasts items, settles them, and says when to retrain.

It reads no clock and knows no forum. Every call is idempotent, so work can safely be delivered twice.
"""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, islice
from operator import attrgetter

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pipeline import retention, settling
from pipeline.arrays import Array, Columns, row_bytes
from pipeline.clock import DAY
from pipeline.encoder import Encoder
from pipeline.features.community import CommunityFeatures
from pipeline.features.group import Batch
from pipeline.features.online import OnlineCache
from pipeline.features.readings import posted_columns
from pipeline.features.terms import Terms
from pipeline.guard import Guard
from pipeline.items import Forecast, HotRank, Item, Kind, Outcome, Reading, Stage, ThreadForecast
from pipeline.ledger import Ledger, adoption, erasures, features, forecasts, items, pending, tally, vectors
from pipeline.ledger.pending import AbandonReason, PendingItem
from pipeline.ledger.registry import TrainingJob
from pipeline.models import schedule
from pipeline.models.cache import ModelCache
from pipeline.models.model import posted_lower_cuts
from pipeline.models.postprocessing import to_forecasts
from pipeline.models.reasons import Reason, reasons, reasons_for
from pipeline.models.thread_forecasts import ThreadWatch
from pipeline.optional_encoder import OptionalEncoder
from pipeline.settings import ForecastSettings

BATCH_ITEMS = 1000  # Bounds the memory of one feature computation.
MAX_COMPARED_POSTS = 3000  # How many recent posts are searched for similar ones.


class Explanation(Struct, frozen=True):
    forecast: Forecast
    reasons: list[Reason]
    recorded: bool  # False for a preview, which was made just now and is not in the ledger.


class Engine:
    def __init__(
        self,
        ledger: Ledger,
        settings: ForecastSettings,
        hot_rank_of: Callable[[str], HotRank | None] = lambda _forum: None,
        *,
        wait_for_encoder: bool = True,
        durable: bool = True,
    ) -> None:
        """`hot_rank_of` gives a forum's front-page formula by its name. Without one, ranks are unknown.

        Unless `wait_for_encoder`, forecasts go without the encoder until `load_encoder` has succeeded.
        Unless `durable`, what is learned online is stored only by `checkpoint`, which suits a replay.
        """
        self.ledger, self.settings = ledger, settings
        self.models = ModelCache(ledger)
        self._hot_rank_of = hot_rank_of
        self._optional_encoder = OptionalEncoder(settings.encoder, on_first_use=wait_for_encoder)
        self.load_encoder = self._optional_encoder.load  # Any thread may call these two.
        self.encode = self._optional_encoder.encode
        self._online = OnlineCache(ledger, durable=durable)
        self._communities: dict[str, CommunityFeatures] = {}
        self._thread_watch = ThreadWatch(ledger, settings, self._community)
        self._used_in_transaction: set[str] = set()
        self._erasures_seen = erasures.count(ledger)

    @property
    def encoder(self) -> Encoder | None:
        return self._optional_encoder.encoder

    @property
    def encoder_fault(self) -> str:
        """Why the configured encoder is not in use, or "" if nothing is wrong."""
        return self._optional_encoder.fault

    @property
    def guard(self) -> Guard:
        return Guard(self.encoder)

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
            for name in self._used_in_transaction:
                self.unload(name)
            raise

    def forecast(
        self, events: Sequence[Item | Reading], now: float, encoded: Mapping[str, Array] | None = None
    ) -> list[Forecast]:
        """Record new items and early readings, and return forecasts of those that have a model in service.

        Each one's features come from what preceded it in time, whatever else is in `events`.
        `encoded` is the result of an earlier `encode`. Posts that it lacks are encoded here.
        """
        arrived = {event.name: event for event in events if isinstance(event, Item)}
        readings = [event for event in events if isinstance(event, Reading) and event.age_s > 0]
        made: list[Forecast] = []
        with self.transaction():
            adoption.release_names(self.ledger, arrived.values())
            new = [arrived[name] for name in arrived.keys() - items.known(self.ledger, arrived)]
            new.sort(key=attrgetter("community", "created", "name"))
            for name, group in groupby(new, attrgetter("community")):
                made += self._forecast_items(self._community(name), list(group), now, encoded or {})
            if readings:
                made += self._forecast_readings(readings, now)
        return made

    def explain(self, item: Item, outcome: Outcome = "popular") -> Explanation | None:
        """Return an item's latest recorded forecast, or else a preview, with its reasons.

        Returns None if no model is in service, or if the item was recorded before one was: a forecast
        made now might already know how it ended.
        """
        if recorded := forecasts.of_item(self.ledger, item.name):
            latest = recorded[-1]
            return Explanation(latest, reasons_for(self.ledger, self.models, latest, outcome=outcome), True)
        if items.known(self.ledger, [item.name]):
            return None
        champion = self.models.champion(item.community, item.kind)
        if champion is None:
            return None
        if item.kind == "post":
            community = self._community(item.community)
        else:  # Computing a comment's features adds it to its thread, so that is done on a copy.
            community = CommunityFeatures(self.ledger, item.community)
        batch = self._describe(community, [item], {}, draft=True)
        (forecast,) = self._forecasts_at_posting(community, batch)
        return Explanation(
            forecast,
            reasons(champion.model, batch.columns, outcome=outcome, sensitive=forecast.sensitive),
            recorded=False,
        )

    def thread_forecasts(self, new: Iterable[Item]) -> list[ThreadForecast]:
        """Return forecasts of the threads that the comments among these recorded items made grow."""
        return self._thread_watch.forecasts(new)

    def thread_forecast(self, post: Item, at: float) -> ThreadForecast | None:
        """Return a forecast of a post's thread at a moment, or None if its community has no busy bar."""
        return self._thread_watch.forecast(post, at)

    def text_scores(self, texts: Sequence[Item]) -> Columns:
        """Return the wording model's log-odds for the words of items of one community and kind."""
        kind = texts[0].kind
        online = self._online.get(texts[0].community, kind, self.encoder if kind == "post" else None)
        return online.wording.text_scores(Terms.of(texts))

    def post_vectors(self, community: str) -> tuple[list[str], Array]:
        """Return the names and vectors of a community's newest posts whose text is still kept."""
        if self.encoder is None:
            return [], np.empty((0, 0))
        fingerprint, dimensions = self.encoder.fingerprint, self.encoder.dimensions
        return vectors.latest(self.ledger, community, MAX_COMPARED_POSTS, fingerprint, dimensions)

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
            for _, group in groupby(due, lambda i: (i.community, i.kind, i.created // DAY)):
                day = list(group)
                self._settle_day(day, [finals[item.name] for item in day], now)
        return len(due)

    def abandon(self, names: Sequence[str], reason: AbandonReason, now: float) -> None:
        """Close items that will never have a score. They count in no bar, figure or training."""
        with self.transaction():
            pending.abandon(self.ledger, names, reason, now)

    def trainings_due(self, now: float, skip: Container[tuple[str, Stage]] = ()) -> list[TrainingJob]:
        return schedule.trainings_due(self.ledger, self.settings, now, skip)

    def checkpoint(self, limit: int = -1) -> None:
        """Store the online weights whole, in place of the updates that settling has stored since.

        Each community and kind takes about 10 ms, so a caller that must not pause gives a limit.
        """
        with self.transaction():
            self._online.checkpoint(limit)

    def unload(self, community: str) -> None:
        """Drop a community from memory. Its next use reads whatever another process has stored since."""
        self._communities.pop(community, None)
        self._thread_watch.drop(community)
        self._online.drop(community)

    def expire(self, now: float, communities: Collection[str] | None = None) -> None:
        """Drop what is past its retention from the ledger and from memory, in some communities or in all."""
        retention_s = self.settings.retention_days * DAY
        with self.ledger.transaction():
            retention.expire(self.ledger, now, retention_s, communities)
        for name, community in self._communities.items():
            if communities is None or name in communities:
                community.expire(now, retention_s)

    def _drop_erased_communities(self) -> None:
        """Drop from memory any community that another process has erased, so that it is not written back."""
        count = erasures.count(self.ledger)
        if count == self._erasures_seen:
            return
        for name in list(self._communities):
            if erasures.happened(self.ledger, name, after_count=self._erasures_seen):
                self.unload(name)
        self.models, self._erasures_seen = ModelCache(self.ledger), count

    def _community(self, name: str) -> CommunityFeatures:
        if name not in self._communities:
            self._communities[name] = CommunityFeatures(self.ledger, name)
        self._used_in_transaction.add(name)
        return self._communities[name]

    def _forecast_items(
        self, community: CommunityFeatures, new: Sequence[Item], now: float, encoded: Mapping[str, Array]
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
                made += self._forecast_item_batch(community, group[start : start + BATCH_ITEMS], now, encoded)
        return made

    def _forecast_item_batch(
        self, community: CommunityFeatures, new: Sequence[Item], now: float, encoded: Mapping[str, Array]
    ) -> list[Forecast]:
        kind = new[0].kind
        batch = self._describe(community, new, encoded)
        made = self._forecasts_at_posting(community, batch)

        seen_at = np.maximum(batch.created, now).tolist()
        block = features.log(self.ledger, community.name, batch.columns)
        keys = row_bytes(batch.keys)
        ids = items.record(self.ledger, new, block, seen_at=seen_at, terms=batch.terms.blobs(), keys=keys)
        if batch.vectors is not None and self.encoder:
            vectors.save(self.ledger, ids, batch.vectors, self.encoder.fingerprint)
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
        at_posting |= posted_columns(posts)
        if post_champion := self.models.champion(community.name, "post"):
            at_posting |= posted_lower_cuts(post_champion.model, at_posting)
        columns = community.describe_readings(
            readings, created, at_posting, self._hot_rank_of(posts[0].forum)
        )
        counted = [  # A reading with no score is taken only to count the comments that have arrived.
            replace(reading, comments=int(comments)) if reading.score is None else reading
            for reading, comments in zip(readings, columns["discussion.comments"].tolist(), strict=True)
        ]
        items.record_readings(self.ledger, ids, counted, features.log(self.ledger, community.name, columns))
        champion = self.models.champion(community.name, "reading")
        if champion is None:
            return []
        names = [post.name for post in posts]
        sensitive = [post.sensitive != 0 for post in posts]  # None, if it was never checked, counts as true.
        made = to_forecasts(
            champion, community.bars, names, created, columns, ages_s=ages_s, sensitive=sensitive
        )
        made_at = np.maximum(created + ages_s, now).tolist()
        forecasts.record(self.ledger, zip(ids, made_at, made, strict=True))
        return made

    def _describe(
        self,
        community: CommunityFeatures,
        new: Sequence[Item],
        ready: Mapping[str, Array],
        *,
        draft: bool = False,
    ) -> Batch:
        """Compute the features of items of one kind. `ready` holds any vectors that are already encoded."""
        if new[0].kind == "comment":
            return community.describe(new, self._online.get(community.name, "comment", None), None)
        post_vectors = self._optional_encoder.vectors_for(new, ready)
        online = self._online.get(community.name, "post", self.encoder)
        champion = self.models.champion(community.name, "post")
        if champion and champion.model.topics is not None:
            online.topics.shares = champion.model.topics
        return community.describe(new, online, post_vectors, draft=draft)

    def _forecasts_at_posting(self, community: CommunityFeatures, batch: Batch) -> list[Forecast]:
        kind = batch.items[0].kind
        champion = self.models.champion(community.name, kind)
        if champion is None:
            return []
        sensitive = self._optional_encoder.sensitive(batch.items, batch.vectors) if kind == "post" else None
        names = [item.name for item in batch.items]
        return to_forecasts(
            champion, community.bars, names, batch.created, batch.columns, sensitive=sensitive
        )

    def _settle_day(self, due: Sequence[PendingItem], finals: Sequence[Reading], now: float) -> None:
        name, kind = due[0].community, due[0].kind
        community = self._community(name)
        settled = settling.settle(self.ledger, community, due, finals, now)
        if settled is None:
            return
        encoder = self.encoder if kind == "post" else None
        if encoder:
            ids = [item.id for item in due]
            settled.vectors = vectors.of_items(self.ledger, ids, encoder.fingerprint, encoder.dimensions)
        community.learn(kind, settled)
        self._online.learn(name, kind, encoder, settled)
