"""One attempt at an action, in steps that each happen at most once."""

from collections.abc import Awaitable, Callable

from bot.actions.channel import WithheldError
from bot.forum import DeferredError, Forum, RefusedError
from pipeline.clock import Clock
from pipeline.items import Item
from pipeline.ledger import Ledger, actions

CHECK_AFTER_S = 60  # Longer than a request may take, with time for its write to show in the listings.

Call = Callable[[], Awaitable[str | None]]


class Delivery:
    def __init__(
        self,
        action: actions.Action,
        item: Item,
        *,
        forum: Forum,
        account: str,
        ledger: Ledger,
        clock: Clock,
        objection: Callable[[], str | None],
    ) -> None:
        self.item, self.text, self.forum, self.account = item, action.text, forum, account
        self._id, self._ledger, self._clock, self._objection = action.id, ledger, clock, objection
        self._steps = actions.steps(ledger, action.id)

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
        actions.finish_step(self._ledger, self._id, step, result)
        self._steps[step] = result
        return result

    async def _send(self, step: str, send: Call) -> str:
        under_way = any(result is not None for result in self._steps.values())
        if not under_way and (objection := self._objection()):  # What has begun is finished regardless.
            raise WithheldError(objection)
        actions.begin_step(self._ledger, self._id, step, self._clock.now() + CHECK_AFTER_S)
        try:
            return await send() or ""
        except (DeferredError, RefusedError, WithheldError):
            if step not in self._steps:  # Otherwise the doubt from an earlier attempt stands.
                actions.forget_step(self._ledger, self._id, step)
            raise
