"""One distinguished reply to a post, which says that it comes from a bot."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from bot.actions.channel import Channel, WithheldError
from bot.actions.wording import Wording, at_most
from bot.forum import UnavailableError
from pipeline.items import Forecast, Item

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

DISCLOSURE = "*I am a bot, and this is an automatic forecast. Questions go to this subreddit's moderators.*"


class Reply(Channel):
    threshold: float = Field(default=0.7, ge=0, le=1)
    text: Annotated[Wording, at_most(9800)] = (
        "This post has a $percent% chance of reaching the top quarter of r/$subreddit. "
        "Expect about $score points (likely $score_low to $score_high)."
    )
    sticky: bool = False

    def draft(self, item: Item, forecast: Forecast) -> str:
        return f"{super().draft(item, forecast)}\n\n{DISCLOSURE}"

    async def deliver(self, delivery: "Delivery") -> None:
        forum, item = delivery.forum, delivery.item
        thread = await forum.thread(item.name)
        own = [c.item.name for c in thread.comments if c.item.author.lower() == delivery.account.lower()]

        async def find() -> str | None:
            return own[0] if own else await forum.own_reply(item)

        async def send() -> str | None:
            if own:
                raise WithheldError("already replied")
            if thread.post.gone:
                raise WithheldError("deleted or removed")
            if thread.post.locked:
                raise WithheldError("locked")
            return await forum.reply(item.name, delivery.text)

        comment = await delivery.once("reply", send, find) or await find()
        if not comment:
            raise UnavailableError("the reply was made, but cannot be found to distinguish it")

        # A thread has one sticky, and a new one would displace a person's.
        sticky = self.sticky and not any(c.stickied and c.item.name != comment for c in thread.comments)
        await delivery.once("distinguish", lambda: forum.distinguish(comment, sticky=sticky), landed=None)
