"""One attempt at an action, in steps that each happen at most once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from bot.actions.withheld import GONE, WithheldError
from bot.config.community import CommunitySettings
from bot.forums import naming
from bot.forums.base import DeferredError, Forum, Priority, RefusedError, Snapshot
from pipeline.clock import MINUTE, Clock
from pipeline.formatting import count
from pipeline.items import Item
from pipeline.ledger import Ledger, actions
from pipeline.ledger.actions import Action

CHECK_AFTER_S = 60  # Longer than a request may take, with time for its write to show in the listings.
MAX_LISTING_LAG_S = 15 * MINUTE  # How long a write whose outcome is unknown is looked for.
UNCONFIRMED = "the forum did not confirm it, so it was not sent again"

Request = Callable[[], Awaitable[str | None]]

# What to do if a write's outcome is unknown, and it cannot be found:
# - "at once" is for a write that sets a value, and so cannot double.
# - "after lag" is for a private message, which the bot's own sent list shows for certain in time.
# - "never" is for anything else. Missing is better than doubled.
Resend = Literal["at once", "after lag", "never"]


class NotYetError(Exception):
    """This action must wait for `wait_s`. Nothing has gone wrong."""

    def __init__(self, why: str, wait_s: float) -> None:
        super().__init__(why)
        self.wait_s = wait_s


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
    reason_to_exclude: Callable[[Snapshot], str | None]  # Why nothing public may go on a post.

    def __post_init__(self) -> None:
        self._steps = actions.steps(self.ledger, self.action.id)
        self._gone = False

    async def fetch(self, name: str = "") -> Snapshot | None:
        """Fetch the action's item, or the named one. If it is gone, no write will begin."""
        name = name or self.item.name
        snapshot = (await self.forum.look_up([name], Priority.ACT)).get(name)
        self._gone = snapshot is None or snapshot.gone
        return snapshot

    async def text_with_quotation(self, quote: Callable[[str], str]) -> str:
        """Return the text with the item's reports, a quotation and its link. Only the text is ever stored."""
        if not self.item.name:
            return self.text
        snapshot = await self.fetch()
        words = "" if snapshot is None or snapshot.gone else snapshot.item.title or snapshot.item.body
        reports = (
            f" It has {count(snapshot.reports, 'open report')}." if snapshot and snapshot.reports else ""
        )
        parts = self.text + reports, quote(words) if words else "", naming.link(self.item)
        return "\n\n".join(filter(None, parts))

    def require_fit_for_public(self, post: Snapshot) -> None:
        """Raise WithheldError if nothing public may go on the post as it stands."""
        reason = self.reason_to_exclude(post)
        if reason:
            raise WithheldError(reason)

    async def write_once(
        self, step: str, send: Request, find: Request | None = None, *, resend: Resend = "at once"
    ) -> str:
        """Make a write, unless an earlier attempt did. Return the name of what it made, or "".

        If an earlier attempt left the outcome unknown, `find` is called first. It returns the result if it
        finds the write, and None if not. Then `resend` says what happens.
        """
        result = self._steps.get(step)
        if result is None and step in self._steps:
            result = await find() if find else None
            if result is None:
                self._require_resendable(step, resend)
        if result is None:
            result = await self._send(step, send)
        actions.finish_step(self.ledger, self.action.id, step, result)
        self._steps[step] = result
        return result

    def _require_resendable(self, step: str, resend: Resend) -> None:
        if resend == "at once":
            return
        if self.clock.now() < actions.step_sent_at(self.ledger, self.action.id, step) + MAX_LISTING_LAG_S:
            raise NotYetError("waiting to see whether it arrived", 2 * CHECK_AFTER_S)
        if resend == "never":
            raise RefusedError(UNCONFIRMED)

    async def _send(self, step: str, send: Request) -> str:
        has_begun = any(result is not None for result in self._steps.values())
        if not has_begun:  # An action that has written something is finished regardless.
            reason = GONE if self._gone else self.reason_to_withhold()
            if reason:
                raise WithheldError(reason)
        now = self.clock.now()
        actions.begin_step(self.ledger, self.action.id, step, now, check_at=now + CHECK_AFTER_S)
        try:
            return await send() or ""
        except (DeferredError, RefusedError, WithheldError):
            actions.forget_step(self.ledger, self.action.id, step)
            raise
