"""One attempt at an action, in steps that each happen at most once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.actions.channel import GONE, WithheldError
from bot.actions.quoting import quote
from bot.forums import naming
from bot.forums.base import DeferredError, Forum, Priority, RefusedError, Snapshot
from pipeline.clock import Clock
from pipeline.items import Item
from pipeline.ledger import Ledger, actions
from pipeline.ledger.actions import Action

CHECK_AFTER_S = 60  # Longer than a request may take, with time for its write to show in the listings.

Call = Callable[[], Awaitable[str | None]]


@dataclass(kw_only=True)
class Delivery:
    action: Action
    item: Item  # Nameless, if the action is about no item.
    text: str
    earlier: list[Action]  # Those on the same item and channel, oldest first.
    forum: Forum
    account: str
    webhooks: list[str] = field(repr=False)
    ledger: Ledger
    clock: Clock
    objection: Callable[[], str | None]

    def __post_init__(self) -> None:
        self._steps = actions.steps(self.ledger, self.action.id)
        self._gone = False

    async def look(self, name: str = "") -> Snapshot | None:
        """The item, or another, as it stands. If it is gone, no write will begin."""
        name = name or self.item.name
        seen = (await self.forum.look_up([name], Priority.ACT)).get(name)
        self._gone = seen is None or seen.gone
        return seen

    async def message(self) -> str:
        """The text, with a quotation of the item and its link. The quotation is never stored."""
        if not self.item.name:
            return self.text
        seen = await self.look()
        quotation = "" if seen is None or seen.gone else f"{quote(seen.item)}\n\n"
        return f"{self.text}\n\n{quotation}{naming.link(self.item)}"

    async def once(self, step: str, send: Call, landed: Call | None) -> str:
        """Make a write, unless an earlier attempt did. Returns the name of what it made, or "".

        If an earlier attempt left the outcome unknown, `landed` is asked first: it returns the result
        if it finds the write, and None if not. Pass None only for a write that is harmless to repeat.
        """
        result = self._steps.get(step)
        if result is None and step in self._steps and landed:
            result = await landed()
        if result is None:
            result = await self._send(step, send)
        actions.finish_step(self.ledger, self.action.id, step, result)
        self._steps[step] = result
        return result

    async def _send(self, step: str, send: Call) -> str:
        # What has begun is finished regardless.
        under_way = any(result is not None for result in self._steps.values())
        if not under_way and (objection := GONE if self._gone else self.objection()):
            raise WithheldError(objection)
        actions.begin_step(self.ledger, self.action.id, step, self.clock.now() + CHECK_AFTER_S)
        try:
            return await send() or ""
        except (DeferredError, RefusedError, WithheldError):
            if step not in self._steps:  # Otherwise the doubt from an earlier attempt stands.
                actions.forget_step(self.ledger, self.action.id, step)
            raise
