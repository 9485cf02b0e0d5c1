"""Carries out intents, apart from ingestion, and records how each one ends."""

import asyncio
import sqlite3
from collections import defaultdict
from contextlib import suppress

import structlog

from bot.actions.channels import CHANNELS, Deliver
from bot.actions.delivery import CHECK_AFTER_S, Delivery
from bot.actions.public_output import follow_up
from bot.actions.withheld import FORGOTTEN, NOTHING_TO_UPDATE, PAUSED, STALE, SWITCHED_OFF, WithheldError
from bot.config.community import CommunitySettings
from bot.daemon.context import Context
from bot.forums import naming
from bot.forums.base import DeferredError, ForumError, RefusedError
from pipeline.clock import DAY, HOUR
from pipeline.items import Item
from pipeline.ledger import actions, items, pauses
from pipeline.ledger.actions import COMMAND, DIGEST, PUBLIC, Action, Status

log = structlog.get_logger()

_GIVE_UP_AFTER_S = DAY
# These need text that is never stored, so they bypass the queue: their own jobs call `attempt`.
_UNQUEUED = (COMMAND, DIGEST)


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._writing = asyncio.Lock()
        self._stopping = False
        self._requeued: set[int] = set()  # So that a slow forum does not fill the stream with repeats.

    async def run(self) -> None:
        context = self._context
        async for ids in context.queue.actions.consume():
            lanes = defaultdict(list)
            for action in actions.due(context.ledger, context.clock.now(), ids):
                lanes[action.community, action.channel].append(action)
            async with self._writing, asyncio.TaskGroup() as group:
                for intents in lanes.values():
                    group.create_task(self._attempt_each(intents))
            self._requeued.difference_update(ids)

    async def requeue(self) -> None:
        """Queue the intents that are due: those to be tried again, and any that Redis lost."""
        context = self._context
        for action in actions.due(context.ledger, context.clock.now()):
            if action.purpose not in _UNQUEUED and action.id not in self._requeued:
                self._requeued.add(action.id)
                await context.queue.actions.add(action.id)

    async def follow_up(self) -> None:
        """Edit replies and clear flair on the posts that have settled. During a pause, that waits."""
        context, paused = self._context, pauses.current(self._context.ledger)
        for community, settings in context.config.followed.items():
            if community not in paused:
                for intent in follow_up(context.ledger, community, settings, context.clock.now()):
                    await context.queue.actions.add(intent)

    async def finish(self, within_s: float) -> None:
        """Begin nothing more, and give the attempts under way some time to end."""
        self._stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s), self._writing:
                pass

    async def _attempt_each(self, intents: list[Action]) -> None:
        for action in intents:
            await self.attempt(action)

    async def attempt(self, action: Action, deliver: Deliver | None = None) -> None:
        if self._stopping:
            return
        part = f"{naming.community_label(action.community)} {action.channel}"
        try:
            await self._deliver(action, deliver)
        except WithheldError as reason:
            self._close(action, "withheld", str(reason))
        except RefusedError as error:
            self._close(action, "failed", str(error))
            if error.lasting:
                self._context.health.fail(part, str(error))
        except ForumError as error:
            self._postpone(action, str(error), error.wait_s if isinstance(error, DeferredError) else 0)
        except sqlite3.Error:
            raise
        except Exception as error:  # Or one bad action would stop the daemon again at every restart.
            log.exception("action.crashed", item=action.name, channel=action.channel)
            self._postpone(action, type(error).__name__, 0)
        else:
            self._close(action, "done", "")
            self._context.health.recover(part)

    async def _deliver(self, action: Action, deliver: Deliver | None) -> None:
        context = self._context
        if not (settings := context.config.followed.get(action.community)):
            raise WithheldError(SWITCHED_OFF)
        earlier = [
            other
            for other in actions.of_items(context.ledger, [action.name])
            if (other.channel, other.purpose) == (action.channel, action.purpose) and other.id < action.id
        ]
        if any(other.status == "intended" for other in earlier):
            raise DeferredError("an earlier write to this item comes first", CHECK_AFTER_S)
        if action.purpose == PUBLIC and earlier and not actions.has_written(context.ledger, earlier[0].id):
            raise WithheldError(NOTHING_TO_UPDATE)
        if not (found := items.find(context.ledger, [action.name])) and action.name:
            raise WithheldError(FORGOTTEN)
        forum = context.forum_of(action.community)
        item = found.get(action.name) or Item("", forum.name, action.community, "post", action.decided_at)
        delivery = Delivery(
            action=action,
            item=item,
            text=action.text,
            earlier=earlier,
            settings=settings,
            forum=forum,
            account=await forum.sign_in(),
            webhooks=list(context.alert_urls.get(action.community, ())),
            ledger=context.ledger,
            clock=context.clock,
            reason_to_withhold=lambda: self._reason_to_withhold(action, settings, item),
        )
        await (deliver or CHANNELS[action.channel])(delivery)

    def _reason_to_withhold(self, action: Action, settings: CommunitySettings, item: Item) -> str | None:
        """What may have changed since the intent was recorded."""
        if action.purpose == COMMAND:
            return None
        if action.community in pauses.current(self._context.ledger):
            return PAUSED
        stale_after = None
        if channel := settings.channels.get(action.channel):
            wanted, stale_after = channel.enabled, None if action.occasion else channel.stale_after
        elif alert := settings.alerts.get(action.purpose):
            wanted, stale_after = action.channel in alert.send_to, alert.stale_after
        else:
            wanted = action.purpose != DIGEST or action.channel in settings.digest.send_to
        if not wanted:
            return SWITCHED_OFF
        age_s = self._context.clock.now() - item.created
        return STALE if stale_after and age_s > stale_after.total_seconds() else None

    def _postpone(self, action: Action, why: str, asked_s: float) -> None:
        now = self._context.clock.now()
        if now - action.decided_at > _GIVE_UP_AFTER_S:
            self._close(action, "failed", f"gave up after a day: {why}")
            return
        wait_s = asked_s or min(HOUR, CHECK_AFTER_S * 2**action.attempts)
        actions.postpone(self._context.ledger, action.id, now + wait_s, why)
        log.warning("action.postponed", item=action.name, channel=action.channel, why=why, wait_s=wait_s)

    def _close(self, action: Action, status: Status, why: str) -> None:
        actions.close(self._context.ledger, action.id, status, why, self._context.clock.now())
        write = log.warning if status == "failed" else log.info
        write(f"action.{status}", item=action.name, channel=action.channel, why=why or action.cause)
