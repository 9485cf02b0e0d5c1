"""A report, which puts the item in the mod queue."""

import textwrap
from typing import TYPE_CHECKING

from bot.actions.channel import Need, Outlet

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

LONGEST_REASON = 100


async def deliver(delivery: "Delivery") -> None:
    seen = await delivery.look()
    reason = textwrap.shorten(delivery.text, LONGEST_REASON, placeholder="…")

    async def landed() -> str | None:
        return "" if seen and delivery.account.lower() in seen.reported_by else None

    await delivery.once("report", lambda: delivery.forum.report(delivery.item.name, reason), landed)


OUTLET = Outlet(deliver, carries=("alert",), need=Need(("report",)))
