"""A discussion among the moderators. Its subject is unique, so that it can be found again."""

from typing import TYPE_CHECKING

from bot.actions.channel import Need, Outlet
from bot.forums.base import require

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery


async def deliver(delivery: "Delivery") -> None:
    forum, action, body = delivery.forum, delivery.action, await delivery.message()
    await delivery.once(
        "modmail",
        lambda: require(forum.modmail).send_modmail(action.community, action.label, body),
        lambda: require(forum.modmail).find_modmail(action.community, action.label, action.decided_at),
    )


OUTLET = Outlet(deliver, carries=("alert", "notice", "digest"), need=Need(("modmail",), "mail"))
