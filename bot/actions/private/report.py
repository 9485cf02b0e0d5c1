"""A report, which puts the item in the mod queue."""

import textwrap
from typing import TYPE_CHECKING

from bot.actions.channel import Need, Outlet
from bot.forums.base import RefusedError, require

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

LONGEST_REASON = 100


async def deliver(delivery: "Delivery") -> None:
    seen = await delivery.look()
    reason = textwrap.shorten(delivery.text, LONGEST_REASON, placeholder="…")

    async def landed() -> str | None:
        account = delivery.account.lower()
        if seen and account in seen.reported_by:
            return ""
        if account not in await delivery.forum.moderator_names(delivery.action.community):
            raise RefusedError("only a moderator can see if it arrived; not sent again")
        return None

    await delivery.once(
        "report", lambda: require(delivery.forum.reporter).report(delivery.item.name, reason), landed
    )


OUTLET = Outlet(deliver, carries=("alert",), need=Need(("report",)))
