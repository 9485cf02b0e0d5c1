"""One attempt at an action, in steps that each happen at most once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.actions.quoting import quote
from bot.actions.withheld import GONE, WithheldError
from bot.config.community import CommunitySettings
from bot.forums import naming
from bot.forums.base import DeferredError, Forum, Priority, RefusedError, Snapshot
from pipeline.clock import Clock
from pipeline.items import Item
from pipeline.ledger import Ledger, actions
from pipeline.ledger.actions import Action

CHECK_AFTER_S = 60  # Longer than a request may take, with time for its write to show in the listings.

Request = Callable[[], Awaitable[str | None]]


@dataclass(kw_only=True)
class Delivery:
    action: Action
    item: Item  # Its name is empty if the action is about no item.
    text: str
    earlier: list[Action]  # The earlier actions on the same item and channel, oldest first.
    settings: CommunitySettings
    forum: Forum
    account: str
    webhooks: list[str] = field(repr=False)
    ledger: Ledger
    clock: Clock
    reason_to_withhold: Callable[[], str | None]  # Asked just before the first write.

    def __post_init__(self) -> None:
        self._steps = actions.steps(self.ledger, self.action.id)
        self._gone = False

    async def fetch(self, name: str = "") -> Snapshot | None:
        """Fetch the action's item, or the named one. If it is gone, no write will begin."""
        name = name or self.item.name
        snapshot = (await self.forum.look_up([name], Priority.ACT)).get(name)
        self._gone = snapshot is None or snapshot.gone
        return snapshot

    async def text_with_quotation(self) -> str:
        """Return the text, a quotation of the item and its link. The quotation is never stored."""
        if not self.item.name:
            return self.text
        snapshot = await self.fetch()
        quotation = "" if snapshot is None or snapshot.gone else f"{quote(snapshot.item)}\n\n"
        return f"{self.text}\n\n{quotation}{naming.link(self.item)}"

    async def write_once(self, step: str, send: Request, find: Request | None) -> str:
        """Make a write, unless an earlier attempt did. Return the name of what it made, or "".

        If an earlier attempt left the outcome unknown, `find` is called first. It returns the result if it
        finds the write, and None if not. Pass None only for a write that is harmless to repeat.
        """
        result = self._steps.get(step)
        if result is None and step in self._steps and find:
            result = await find()
        if result is None:
            result = await self._send(step, send)
        actions.finish_step(self.ledger, self.action.id, step, result)
        self._steps[step] = result
        return result

    async def _send(self, step: str, send: Request) -> str:
        has_begun = any(result is not None for result in self._steps.values())
        if not has_begun:  # An action that has written something is finished regardless.
            reason = GONE if self._gone else self.reason_to_withhold()
            if reason:
                raise WithheldError(reason)
        actions.begin_step(self.ledger, self.action.id, step, self.clock.now() + CHECK_AFTER_S)
        try:
            return await send() or ""
        except (DeferredError, RefusedError, WithheldError):
            if step not in self._steps:  # Otherwise the doubt from an earlier attempt stands.
                actions.forget_step(self.ledger, self.action.id, step)
            raise
