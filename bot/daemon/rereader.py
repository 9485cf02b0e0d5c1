"""Reads items again: posts at a few early ages, and everything once more to settle it."""

import asyncio
import math
from collections.abc import AsyncIterator, Collection, Sequence
from typing import Literal

import structlog

from bot.config.community import CommunitySettings
from bot.daemon import due_times
from bot.daemon.context import Context, FollowedForum
from bot.daemon.isolation import isolated
from bot.daemon.janitor import purge_changes
from bot.daemon.pacing import is_overloaded
from bot.forums.base import Priority, Snapshot
from pipeline.clock import HOUR, MINUTE
from pipeline.items import Reading
from pipeline.ledger import actions, intake
from pipeline.ledger.intake import Pending
from pipeline.queue import Batch, DueSet

log = structlog.get_logger()

# A score may be hidden for a while, and Reddit sometimes leaves an item out by mistake.
PATIENCE_S = 3 * HOUR
_AGAIN_S = HOUR
_LATE_S = 5 * MINUTE
_SHEDDING_ENDS_S = 20 * MINUTE  # Some get through as each of the quota's windows ends.


class Rereader:
    def __init__(self, context: Context, followed: FollowedForum) -> None:
        self._context, self._followed = context, followed
        self._forum, self._feeds = followed.forum, followed.feeds
        self._to_read = context.queue.to_read(self._forum.name)
        self._to_settle = context.queue.to_settle(self._forum.name)
        self._shed_at = -math.inf

    async def read_early(self) -> None:
        """The first thing to be shed. Short of that, a late reading stands in for the ages it has passed."""
        context, settle_after_s = self._context, self._context.config.forecast.settle_after_s
        began = context.clock.now()
        if shedding := is_overloaded(self._feeds, self._forum.limits):
            self._report_shedding()
        async for page in self._due(self._to_read):
            created = {item.name: item.created for item in page}
            snapshots = {} if shedding else await self._forum.reread(page, Priority.SPARE)
            now = context.clock.now()
            if readings := [r for r in self._readings(snapshots, created, now) if r.age_s < settle_after_s]:
                await context.queue.events.add(Batch(readings=readings))
            await self._to_read.remove(list(created))
            await due_times.schedule(context, ((item, now - item.created) for item in page))
            if now - began > _LATE_S:
                self._report_shedding()
        if context.clock.now() - self._shed_at > _SHEDDING_ENDS_S:
            context.health.recover(self._followed.part("quota"))

    def _report_shedding(self) -> None:
        self._shed_at = self._context.clock.now()
        self._context.health.fail(
            self._followed.part("quota"), "the traffic leaves too few requests, so early readings are shed"
        )

    async def settle(self) -> None:
        context, settle_after_s = self._context, self._context.config.forecast.settle_after_s
        if (behind := self._behind()) == set(self._followed.communities):
            return
        async for page in self._due(self._to_settle, put_off=behind):
            created = {item.name: item.created for item in page}
            snapshots = await self._forum.reread(page, Priority.SETTLE)
            now = context.clock.now()
            readings = self._readings(snapshots, created, now)
            again = {}
            with context.ledger.transaction():
                # First, or an account that has just been deleted would gain a record.
                purge_changes(context.ledger, snapshots, snapshots)
                intake.withdraw_forecasts(context.ledger, self._seen_late(page))
                for name in created.keys() - {reading.name for reading in readings}:
                    why = _why_no_score(snapshots.get(name))
                    if why == "deleted" or now - created[name] >= settle_after_s + PATIENCE_S:
                        context.engine.abandon([name], why, now)
                    else:
                        again[name] = now + _AGAIN_S
            settled = sum(isolated(context, "settle", self._settle, readings))
            await self._to_settle.put(again)
            await self._to_settle.remove([name for name in created if name not in again])
            log.debug("batch.settled", asked=len(created), settled=settled, again=len(again))

    def _behind(self) -> set[str]:
        """Communities with items yet to be forecast. Those must not learn of outcomes that came later."""
        ledger, now = self._context.ledger, self._context.clock.now()
        return {
            feed.community
            for feed in self._feeds
            if not feed.is_shut
            and (feed.is_unread(now) or feed.queued - intake.handled(ledger, feed.queued, now))
        }

    def _seen_late(self, page: Sequence[Pending]) -> list[str]:
        """Too late to act on. By then an item's flair or an edit may give away how it has done."""
        config = self._context.config
        limits = {
            name: min(
                config.followed.get(name, CommunitySettings()).stale_after, config.forecast.settle_after
            )
            for name in {item.community for item in page}
        }
        return [
            item.name for item in page if item.seen_at - item.created > limits[item.community].total_seconds()
        ]

    def _settle(self, readings: Sequence[Reading]) -> list[int]:
        return [self._context.engine.settle(readings, self._context.clock.now())]

    async def retry_dead_letters(self) -> None:
        """Those that the operator has asked for. An item is fetched anew, since its text was not kept."""
        context = self._context
        while asked := self._asked_for_retry():
            names = [letter.name for letter in asked if letter.step == "forecast"]
            snapshots = await self._forum.look_up(names, Priority.SETTLE) if names else {}
            if found := {name: seen.item for name, seen in snapshots.items() if not seen.gone}:
                await context.queue.events.add(Batch(items=list(found.values())))
            await self._to_settle.put({letter.name: 0 for letter in asked if letter.step == "settle"})
            intake.ask_retry(context.ledger, (letter.name for letter in asked), wanted=False)
            intake.drop_dead_letters(context.ledger, names=snapshots.keys() - found.keys())

    def _asked_for_retry(self) -> list[intake.DeadLetter]:
        communities = set(self._followed.communities)
        letters = intake.dead_letters(self._context.ledger)
        asked = [letter for letter in letters if letter.retry and letter.community in communities]
        return asked[: self._forum.limits.reread_size]

    async def _due(self, due_set: DueSet, put_off: Collection[str] = ()) -> AsyncIterator[list[Pending]]:
        """Pages of items, outside the communities to put off. The caller takes each out, or moves it."""
        began = self._context.clock.now()  # Chasing what falls due meanwhile would send half-empty requests.
        passed = 0  # Those that are put off keep their places, so that they settle in order.
        while names := await due_set.due(began, self._forum.limits.reread_size, skip=passed):
            pending = intake.pending(self._context.ledger, names)
            await due_set.remove(list({*names} - {item.name for item in pending}))
            passed += sum(item.community in put_off for item in pending)
            if page := [item for item in pending if item.community not in put_off]:
                yield page
            await asyncio.sleep(0)  # The embedded queue never suspends.

    def _readings(
        self, snapshots: dict[str, Snapshot], created: dict[str, float], now: float
    ) -> list[Reading]:
        """Of the items that show a score. The bot's own reply is not counted as a comment."""
        replied = actions.replied_to(self._context.ledger, created)
        return [
            Reading(
                name, now - at, seen.score, seen.comments and seen.comments - (name in replied), seen.ratio
            )
            for name, at in created.items()
            if (seen := snapshots.get(name)) and not seen.gone and seen.score is not None
        ]


def _why_no_score(snapshot: Snapshot | None) -> Literal["missing", "deleted", "hidden"]:
    if snapshot is None:
        return "missing"
    return "deleted" if snapshot.gone else "hidden"
