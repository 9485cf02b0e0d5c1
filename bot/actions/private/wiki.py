"""A wiki page that only moderators can read. A new page is public, so it is closed before it is filled."""

from typing import TYPE_CHECKING

from bot.actions.channel import Need, Outlet
from bot.forums.base import require

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

PAGE = "updraft_digest"


async def deliver(delivery: "Delivery") -> None:
    forum, community, heading = delivery.forum, delivery.action.community, f"# {delivery.action.label}"
    found = await require(forum.wiki).read_wiki(community, PAGE)

    async def landed() -> str | None:
        return "" if found and found.startswith(heading) else None

    if found is None:
        await delivery.once(
            "create", lambda: require(forum.wiki).write_wiki(community, PAGE, "Nothing yet."), landed=None
        )
    await delivery.once("restrict", lambda: require(forum.wiki).restrict_wiki(community, PAGE), landed=None)
    text = f"{heading}\n\n{delivery.text}"
    await delivery.once("write", lambda: require(forum.wiki).write_wiki(community, PAGE, text), landed)


OUTLET = Outlet(deliver, carries=("digest",), need=Need(("wikiread", "wikiedit", "modwiki"), "wiki"))
