"""Carries out intents, apart from ingestion, and records how each one ends."""

import asyncio
import sqlite3
from collections import defaultdict
from contextlib import suppress

import structlog

from bot.actions.channel import Channel, WithheldError
from bot.actions.delivery import CHECK_AFTER_S, Delivery
from bot.actions.policy import STALE, SWITCHED_OFF, is_stale
from bot.daemon.context import Context
from bot.forum import DeferredError, ForumError, RefusedError
from pipeline.clock import DAY, HOUR
from pipeline.items import Item
from pipeline.ledger import actions, items
from pipeline.ledger.actions import Action, Status

log = structlog.get_logger()

_GIVE_UP_AFTER_S = DAY


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._writing = asyncio.Lock()
        self._stopping = False

    async def run(self) -> None:
        context = self._context
        async for ids in context.queue.actions.consume():
            by_community = defaultdict(list)
            for action in actions.due(context.ledger, context.clock.now(), ids):
                by_community[action.community].append(action)
            async with self._writing, asyncio.TaskGroup() as group:
                for intents in by_community.values():
                    group.create_task(self._attempt_each(intents))

    async def requeue(self) -> None:
        """Queue the intents that are due: those to be tried again, and any that Redis lost."""
        context = self._context
        if not await context.queue.actions.depth():
            for action in actions.due(context.ledger, context.clock.now()):
                await context.queue.actions.add(action.id)

    async def finish(self, within_s: float) -> None:
        """Begin nothing more, and give the attempts under way some time to end."""
        self._stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(within_s), self._writing:
                pass

    async def _attempt_each(self, intents: list[Action]) -> None:
        for action in intents:
            if not self._stopping:
                await self._attempt(action)

    async def _attempt(self, action: Action) -> None:
        part = f"r/{action.community} {action.channel}"
        try:
            await self._deliver(action)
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

    async def _deliver(self, action: Action) -> None:
        context = self._context
        subreddit = context.config.subreddits.get(action.community)
        if not subreddit or not (channel := subreddit.channels.get(action.channel)):
            raise WithheldError(SWITCHED_OFF)
        if not (item := items.find(context.ledger, [action.name]).get(action.name)):
            raise WithheldError("forgotten")
        delivery = Delivery(
            action,
            item,
            forum=context.forum,
            account=await context.forum.sign_in(),
            ledger=context.ledger,
            clock=context.clock,
            objection=lambda: self._objection(channel, item),
        )
        await channel.deliver(delivery)

    def _objection(self, channel: Channel, item: Item) -> str | None:
        """What may have changed since the intent was recorded."""
        if not channel.enabled:
            return SWITCHED_OFF
        return STALE if is_stale(channel, item, self._context.clock.now()) else None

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
