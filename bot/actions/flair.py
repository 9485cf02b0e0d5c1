"""Flair on a post that has none."""

from typing import TYPE_CHECKING, Annotated

from bot.actions.channel import Channel, WithheldError
from bot.actions.wording import Wording, at_most, could_yield
from bot.forum import Priority, Snapshot
from pipeline.items import Item

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

_TAKEN = "already has flair"


class Flair(Channel):
    text: Annotated[Wording, at_most(64)] = "Likely popular"  # Reddit drops longer flair without a word.
    template_id: str = ""

    def objection(self, item: Item) -> str | None:
        return _TAKEN if item.flair else None

    def is_on(self, post: Snapshot) -> bool:
        """Whether the post's flair is one that this channel sets."""
        if self.template_id and post.flair_template == self.template_id:
            return True
        return could_yield(self.text, post.item.flair)

    async def deliver(self, delivery: "Delivery") -> None:
        forum, item = delivery.forum, delivery.item
        # A write replaces whatever flair is there, so look at the last moment.
        post = (await forum.look_up([item.name], Priority.ACT)).get(item.name)

        async def landed() -> str | None:
            return "" if post and self.is_on(post) else None

        async def send() -> None:
            if post is None or post.gone:
                raise WithheldError("deleted or removed")
            if post.item.flair or post.flair_template:
                raise WithheldError(_TAKEN)
            await forum.set_flair(item, delivery.text, self.template_id)

        await delivery.once("flair", send, landed)
