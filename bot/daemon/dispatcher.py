"""Carries out intents, apart from ingestion, and records how each one ends."""

import asyncio
import sqlite3
from collections import defaultdict

import structlog

from bot.actions import exclusions, withheld
from bot.actions.alerts import is_stale
from bot.actions.channels import CHANNELS, Deliver
from bot.actions.delivery import CHECK_AFTER_S, Delivery, NotYetError
from bot.actions.pausing import is_paused
from bot.actions.public_output import follow_up
from bot.actions.withheld import WithheldError
from bot.config.community import CommunitySettings
from bot.config.overrides import effective_settings
from bot.daemon.context import Context
from bot.forums import naming
from bot.forums.base import DeferredError, Forum, ForumError, RefusedError, Snapshot
from pipeline import guard
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.items import Item
from pipeline.ledger import actions, items, pauses
from pipeline.ledger.actions import COMMAND, DIGEST, FRONT_PAGE, PUBLIC, Action, Status
from pipeline.signals.definitions import BUSY

log = structlog.get_logger()

_GIVE_UP_AFTER_S = DAY
_INBOX_WAIT_S = 5
_MODERATORS_KEPT_S = 15 * MINUTE
# These need text that is never stored, so they bypass the queue: their own jobs call `attempt`.
_UNQUEUED = (COMMAND, DIGEST)


class Dispatcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._in_hand: dict[int, asyncio.Task[None]] = {}  # By action: under way, or waiting its turn.
        self._stopping = False
        self._requeued: set[int] = set()  # So that a slow forum does not fill the stream with repeats.
        self._inboxes_read: set[str] = set()  # By forum.
        self._deferred_until: dict[tuple[str, str], float] = {}  # By forum and channel.
        self._moderators: dict[str, tuple[float, set[str]]] = {}  # By community, with the time fetched.

    async def run(self) -> None:
        context = self._context
        with_commands = [name for name, settings in context.config.followed.items() if settings.commands]
        if pauses.pause_if_unknown(context.ledger, with_commands, context.clock.now()) and with_commands:
            why = "the ledger was replaced, and may lack a pause. A moderator must send resume"
            log.warning("communities.paused", communities=with_commands, why=why)
        # Each channel of each community has its own turn, so that a slow one holds up no other.
        turns: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        async with asyncio.TaskGroup() as group:
            async for ids in context.queue.actions.consume():
                for action in actions.due(context.ledger, context.clock.now(), ids):
                    if action.id not in self._in_hand:
                        self._start(group, action, turns[action.community, action.channel])
                self._requeued.difference_update(ids)

    @property
    def has_work(self) -> bool:
        return bool(self._in_hand)

    async def requeue(self) -> None:
        """Queue the intents that are due: those to be tried again, and any that Redis lost."""
        context = self._context
        for action in actions.due(context.ledger, context.clock.now()):
            is_taken = action.id in self._requeued or action.id in self._in_hand
            if action.purpose not in _UNQUEUED and not is_taken:
                self._requeued.add(action.id)
                await context.queue.actions.add(action.id)

    async def follow_up(self) -> None:
        """Edit replies and clear flair on the posts that have settled. During a pause, that waits."""
        context, now = self._context, self._context.clock.now()
        pauses.delete_ended(context.ledger, now)
        for community in actions.awaiting_communities(context.ledger) & context.config.followed.keys():
            for intent in follow_up(context.ledger, community, self._settings(community), now):
                await context.queue.actions.add(intent)

    def note_inbox_read(self, forum: Forum) -> None:
        """Let writes to the forum begin. Until now, a pause could have been waiting in its inbox."""
        self._inboxes_read.add(forum.name)

    async def finish(self, within_s: float) -> None:
        """Begin nothing more, and give the attempts under way some time to end."""
        self._stopping = True
        if self._in_hand:
            await asyncio.wait(self._in_hand.values(), timeout=within_s)

    def _start(self, group: asyncio.TaskGroup, action: Action, turn: asyncio.Lock) -> None:
        async def attempt_in_turn() -> None:
            async with turn:
                await self.attempt(action)

        task = self._in_hand[action.id] = group.create_task(attempt_in_turn())
        task.add_done_callback(lambda _: self._in_hand.pop(action.id))

    async def attempt(self, action: Action, deliver: Deliver | None = None) -> None:
        """Try an action once, through its channel or through `deliver`, and close or postpone it."""
        if self._stopping:
            return
        try:
            await (deliver or CHANNELS[action.channel])(await self._prepare(action))
        except WithheldError as reason:
            self._close(action, "withheld", str(reason))
        except NotYetError as error:
            self._postpone(action, str(error), error.wait_s)
        except ForumError as error:
            self._handle_forum_error(action, error)
        except sqlite3.Error:
            raise
        except Exception as error:  # Or one bad action would stop the daemon again at every restart.
            log.exception("action.crashed", item=action.name, channel=action.channel)
            self._postpone(action, type(error).__name__)
        else:
            self._close(action, "done", "")
            self._context.health.recover(_health_part(action))

    def _handle_forum_error(self, action: Action, error: ForumError) -> None:
        if isinstance(error, RefusedError):
            self._close(action, "failed", str(error))
            if error.lasting:
                self._context.health.fail(_health_part(action), str(error), action.community)
        elif isinstance(error, DeferredError):
            self._deferred_until[self._budget_of(action)] = self._context.clock.now() + error.wait_s
            self._postpone(action, str(error), error.wait_s)
        else:
            self._postpone(action, str(error))

    async def _prepare(self, action: Action) -> Delivery:
        """Gather what a channel needs. Raises WithheldError or NotYetError if it should not be tried now."""
        context = self._context
        if action.community not in context.config.followed:
            raise WithheldError(withheld.SWITCHED_OFF)
        forum, settings = context.forum_of(action.community), self._settings(action.community)
        earlier = [
            other
            for other in actions.of_items(context.ledger, [action.name])
            if (other.channel, other.purpose) == (action.channel, action.purpose) and other.id < action.id
        ]
        self._wait_for_turn(action, earlier, forum, settings)
        if action.purpose == PUBLIC and earlier and not actions.has_written(context.ledger, earlier[0].id):
            raise WithheldError(withheld.NOTHING_TO_UPDATE)
        item = items.find(context.ledger, [action.name]).get(action.name)
        if action.name and item is None:
            raise WithheldError(withheld.FORGOTTEN)
        item = item or Item("", forum.name, action.community, "post", action.decided_at)
        account = await forum.sign_in()
        moderators = await self._moderators_of(action.community) if action.purpose == PUBLIC else set()
        return Delivery(
            action=action,
            item=item,
            text=action.text,
            earlier=earlier,
            settings=settings,
            forum=forum,
            account=account,
            webhooks=list(context.alert_urls.get(action.community, ())),
            ledger=context.ledger,
            clock=context.clock,
            reason_to_withhold=lambda: self._reason_to_withhold(action, item),
            reason_to_exclude=lambda post: self._reason_to_exclude(post, settings, moderators),
        )

    def _wait_for_turn(
        self, action: Action, earlier: list[Action], forum: Forum, settings: CommunitySettings
    ) -> None:
        if settings.commands and forum.name not in self._inboxes_read:
            raise NotYetError("the inbox may hold a pause, and has not been read yet", _INBOX_WAIT_S)
        if any(other.status == "intended" for other in earlier):
            raise NotYetError("an earlier write to this item comes first", CHECK_AFTER_S)
        # Each attempt reads before it writes, which would be wasted while the forum refuses such writes.
        wait_s = self._deferred_until.get(self._budget_of(action), 0) - self._context.clock.now()
        if wait_s > 0:
            raise NotYetError("the forum allows no more of these yet", wait_s)

    def _budget_of(self, action: Action) -> tuple[str, str]:
        return self._context.forum_of(action.community).name, action.channel

    def _settings(self, community: str) -> CommunitySettings:
        return effective_settings(self._context.config, self._context.ledger, community)

    async def _moderators_of(self, community: str) -> set[str]:
        now = self._context.clock.now()
        if community not in self._moderators or now - self._moderators[community][0] > _MODERATORS_KEPT_S:
            names = await self._context.forum_of(community).moderator_names(community)
            self._moderators[community] = now, names
        return self._moderators[community][1]

    def _reason_to_exclude(
        self, post: Snapshot, settings: CommunitySettings, moderators: set[str]
    ) -> str | None:
        if post.item.author.lower() in moderators:  # Reddit marks such a post only if it is distinguished.
            return guard.MARKS["moderator"]
        return exclusions.why_excluded_now(self._context.engine, settings, post.item, post.flairs)

    def _reason_to_withhold(self, action: Action, item: Item) -> str | None:
        """Check what may have changed since the intent was recorded."""
        if action.purpose == COMMAND:
            return None
        now, settings = self._context.clock.now(), self._settings(action.community)
        in_force = pauses.in_force(self._context.ledger, action.community, now)
        if is_paused(in_force, action.channel, action.purpose):
            return withheld.PAUSED
        if not _is_switched_on(action, settings):
            return withheld.SWITCHED_OFF
        return withheld.STALE if _is_too_late(action, item, settings, now) else None

    def _postpone(self, action: Action, why: str, wait_s: float = 0) -> None:
        """Try again after `wait_s` or, by default, after a wait that doubles with each attempt."""
        now = self._context.clock.now()
        if now - action.decided_at > _GIVE_UP_AFTER_S:
            self._close(action, "failed", f"gave up after a day: {why}")
            return
        write = log.info if wait_s else log.warning
        failed = not wait_s
        wait_s = wait_s or min(HOUR, CHECK_AFTER_S * 2**action.attempts)
        actions.postpone(self._context.ledger, action.id, now + wait_s, why, failed=failed)
        write("action.postponed", item=action.name, channel=action.channel, why=why, wait_s=wait_s)

    def _close(self, action: Action, status: Status, why: str) -> None:
        actions.close(self._context.ledger, action.id, status, why, self._context.clock.now())
        write = log.warning if status == "failed" else log.info
        write(f"action.{status}", item=action.name, channel=action.channel, why=why or action.cause)


def _health_part(action: Action) -> str:
    return f"{naming.community_label(action.community)} {action.channel}"


def _is_switched_on(action: Action, settings: CommunitySettings) -> bool:
    if action.purpose == PUBLIC:
        return settings.channels[action.channel].enabled
    if action.purpose == DIGEST:
        return action.channel in settings.digest.send_to
    if action.purpose == FRONT_PAGE:
        return settings.busy.front_page and action.channel in settings.busy.send_to
    if action.purpose in settings.alerts:
        return action.channel in settings.alerts[action.purpose].send_to
    return True


def _is_too_late(action: Action, item: Item, settings: CommunitySettings, now: float) -> bool:
    if action.purpose == PUBLIC:
        is_first = not action.occasion
        return is_first and now - item.created > settings.channels[action.channel].stale_after.total_seconds()
    signal = BUSY.name if action.purpose == FRONT_PAGE else action.purpose
    return signal in settings.alerts and is_stale(signal, settings, item, action.decided_at, now)
