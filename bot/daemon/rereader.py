"""Reads a forum's items again: posts at a few early ages, and everything once more to settle it."""

import asyncio
import math
from collections.abc import AsyncIterator, Collection, Mapping, Sequence

import structlog

from bot.config.overrides import effective_settings
from bot.daemon import due_times, screening
from bot.daemon.context import Context, FollowedForum
from bot.daemon.isolation import isolated
from bot.daemon.janitor import purge_changes
from bot.forums.base import Priority, Snapshot
from pipeline.clock import HOUR, MINUTE
from pipeline.items import Reading
from pipeline.ledger import actions, intake
from pipeline.ledger.intake import Pending
from pipeline.ledger.pending import AbandonReason
from pipeline.queue import DueSet, EventBatch

log = structlog.get_logger()

# A score may be hidden for a while, and a forum sometimes leaves an item out by mistake.
RETRY_FOR_S = 3 * HOUR
_RETRY_EVERY_S = HOUR
_LATE_READING_S = 5 * MINUTE
_LATE_SETTLING_S = HOUR
_SHEDDING_CLEARS_S = 20 * MINUTE  # Some readings get through as each of the quota's windows ends.


class Rereader:
    def __init__(self, context: Context, followed: FollowedForum) -> None:
        self._context = context
        self._followed = followed
        self._forum = followed.forum
        self._to_read = context.queue.to_read(self._forum.name)
        self._to_settle = context.queue.to_settle(self._forum.name)
        self._shed_at = -math.inf
        self._last_check_at = -math.inf

    async def read_early(self) -> None:
        """Take the early readings that are due. A late one stands in for all the ages that it has passed.

        They are the first work to be shed when requests run short.
        """
        context, began = self._context, self._context.clock.now()
        is_shedding = self._followed.pacer().is_overloaded()
        if is_shedding:
            self._report_shedding()
        async for page in self._due_pages(self._to_read):
            # After downtime, some are due to settle already, and an early reading would be wasted on them.
            wanted = [item for item in page if began - item.created < context.config.forecast.settle_after_s]
            snapshots = await self._forum.reread(wanted, Priority.SPARE) if wanted and not is_shedding else {}
            now = context.clock.now()
            readings = self._readings(page, snapshots, now)
            early = [
                reading for reading in readings if reading.age_s < context.config.forecast.settle_after_s
            ]
            if early:
                await context.queue.events.add(EventBatch(readings=early))
            await self._to_read.remove([item.name for item in page])
            await due_times.schedule(context, ((item, now - item.created) for item in page))
            if now - began > _LATE_READING_S:
                self._report_shedding()
        if context.clock.now() - self._shed_at > _SHEDDING_CLEARS_S:
            context.health.recover(self._followed.part("quota"))

    async def settle(self) -> None:
        """Read the final scores that are due."""
        behind = self._communities_behind()
        if behind == set(self._followed.communities):
            return
        async for page in self._due_pages(self._to_settle, skipping=behind):
            await self._settle_page(page)

    async def watch_settling(self) -> None:
        """Report a fault if items that were long overdue at the previous check have still not settled."""
        context = self._context
        is_late = await self._to_settle.due(self._last_check_at - _LATE_SETTLING_S, limit=1)
        why = "final scores are read over an hour late, for lack of requests or while a listing is unread"
        context.health.report(self._followed.part("late settling"), why if is_late else None)
        self._last_check_at = context.clock.now()

    async def retry_dead_letters(self) -> None:
        """Retry those that the operator has asked for. An item is fetched anew: its text was not kept."""
        context = self._context
        while asked := self._asked_for_retry():
            names = [letter.name for letter in asked if letter.step == "forecast"]
            snapshots = await self._forum.look_up(names, Priority.SETTLE) if names else {}
            found = [screening.as_posted(snapshot) for snapshot in snapshots.values() if not snapshot.gone]
            if found:
                await context.queue.events.add(EventBatch(items=found))
            await self._to_settle.put({letter.name: 0 for letter in asked if letter.step == "settle"})
            intake.ask_retry(context.ledger, (letter.name for letter in asked), wanted=False)
            gone = [name for name, snapshot in snapshots.items() if snapshot.gone]
            intake.drop_dead_letters(context.ledger, names=gone)

    def _asked_for_retry(self) -> list[intake.DeadLetter]:
        communities = set(self._followed.communities)
        letters = intake.dead_letters(self._context.ledger)
        asked = [letter for letter in letters if letter.retry and letter.community in communities]
        return asked[: self._forum.limits.reread_size]

    def _report_shedding(self) -> None:
        self._shed_at = self._context.clock.now()
        why = "the traffic leaves too few requests, so early readings are skipped"
        self._context.health.fail(self._followed.part("quota"), why)

    async def _settle_page(self, page: Sequence[Pending]) -> None:
        context = self._context
        snapshots = await self._forum.reread(page, Priority.SETTLE)
        now = context.clock.now()
        readings = self._readings(page, snapshots, now)
        scored = {reading.name for reading in readings}
        retries = {}
        with context.ledger.transaction():
            # First, or an account that has just been deleted would gain a record.
            purge_changes(context.ledger, snapshots, snapshots)
            intake.withdraw_forecasts(context.ledger, self._seen_late(page))
            for item in (item for item in page if item.name not in scored):
                why = _why_no_score(snapshots.get(item.name))
                overdue_s = now - item.created - context.config.forecast.settle_after_s
                if why == "deleted" or overdue_s >= RETRY_FOR_S:
                    context.engine.abandon([item.name], why, now)
                else:
                    retries[item.name] = now + _RETRY_EVERY_S
        settled = sum(isolated(context, "settle", lambda some: [context.engine.settle(some, now)], readings))
        await self._to_settle.put(retries)
        await self._to_settle.remove([item.name for item in page if item.name not in retries])
        log.debug("batch.settled", asked=len(page), settled=settled, again=len(retries))

    def _communities_behind(self) -> set[str]:
        """Return those with items yet to be forecast, which must not learn of outcomes that came later."""
        ledger, now = self._context.ledger, self._context.clock.now()
        behind = set()
        for feed in self._followed.feeds:
            has_queued_items = feed.queued and feed.queued - intake.handled(ledger, feed.queued, now)
            if not feed.is_closed and (feed.is_unread(now) or has_queued_items):
                behind.add(feed.community)
        return behind

    def _seen_late(self, page: Sequence[Pending]) -> list[str]:
        """Return the items first seen too late to act on. By then, flair or an edit may hint at the score."""
        config, ledger = self._context.config, self._context.ledger
        limits_s = {}
        for community in {item.community for item in page}:
            stale_after = effective_settings(config, ledger, community).stale_after
            limits_s[community] = min(stale_after, config.forecast.settle_after).total_seconds()
        return [item.name for item in page if item.seen_at - item.created > limits_s[item.community]]

    async def _due_pages(
        self, due_set: DueSet, skipping: Collection[str] = ()
    ) -> AsyncIterator[list[Pending]]:
        """Yield the due items, but not those of some communities. The caller removes or reschedules each."""
        await due_set.require_intact()
        began = self._context.clock.now()  # Chasing what falls due meanwhile would send half-empty requests.
        skipped = 0  # They keep their places, so that they settle in order.
        while names := await due_set.due(began, self._forum.limits.reread_size, skip=skipped):
            pending = intake.pending(self._context.ledger, names)
            await due_set.remove(list({*names} - {item.name for item in pending}))
            page = [item for item in pending if item.community not in skipping]
            skipped += len(pending) - len(page)
            if page:
                yield page
            await asyncio.sleep(0)  # The embedded queue never suspends.

    def _readings(
        self, page: Sequence[Pending], snapshots: Mapping[str, Snapshot], now: float
    ) -> list[Reading]:
        """Return a reading of each item that shows a score. The bot's reply is not counted as a comment."""
        replied = actions.replied_to(self._context.ledger, [item.name for item in page])
        readings = []
        for item in page:
            seen = snapshots.get(item.name)
            if seen and not seen.gone and seen.score is not None:
                comments = seen.comments - 1 if seen.comments and item.name in replied else seen.comments
                readings.append(Reading(item.name, now - item.created, seen.score, comments, seen.ratio))
        return readings


def _why_no_score(snapshot: Snapshot | None) -> AbandonReason:
    if snapshot is None:
        return "missing"
    return "deleted" if snapshot.gone else "hidden"
