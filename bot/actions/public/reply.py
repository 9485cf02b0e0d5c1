"""One distinguished reply to a post, which says that it comes from a bot, and later how the post ended."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from bot.actions.channel import GONE, Channel, Draft, Need, WithheldError
from bot.config.templates import OF_A_POST, fill, wording
from bot.forums.base import UnavailableError, require
from pipeline.ledger import actions
from pipeline.ledger.actions import Action

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

DISCLOSURE = "*I am a bot, and this is an automatic forecast. Questions go to this subreddit's moderators.*"


class Reply(Channel):
    need = Need(("submit", "edit", "history", "modposts"), "posts")

    threshold: float = Field(default=0.7, ge=0, le=1)
    text: Annotated[str, wording(OF_A_POST, 8000)] = (
        "This post's chance of reaching the top quarter of r/$subreddit is $percent%. "
        "Expect about $score points (likely $score_low to $score_high)."
    )
    outcome_text: Annotated[str, wording(("points", "verdict"), 1000)] = "Outcome: $points points, $verdict."
    sticky: bool = False

    def opening(self, chance: float) -> Draft:
        return Draft(f"{self.text}\n\n{DISCLOSURE}")

    def ending(self, earlier: Sequence[Action], score: int | None, popular: bool | None) -> str | None:
        if score is None or popular is None:
            return None
        verdict = "in the top quarter" if popular else "short of the top quarter"
        outcome = fill(self.outcome_text, {"points": score, "verdict": verdict})
        return f"{earlier[0].text.removesuffix(DISCLOSURE)}{outcome}\n\n{DISCLOSURE}"

    async def deliver(self, delivery: "Delivery") -> None:
        await (_edit(delivery) if delivery.earlier else self._post(delivery))

    async def _post(self, delivery: "Delivery") -> None:
        forum, item = delivery.forum, delivery.item
        thread = await require(forum.replier).thread(item.name)
        own = [c.item.name for c in thread.comments if c.item.author.lower() == delivery.account.lower()]

        async def find() -> str | None:
            return own[0] if own else await require(forum.replier).own_reply(item)

        async def send() -> str | None:
            if own:
                raise WithheldError("already replied")
            if thread.post.gone:
                raise WithheldError(GONE)
            if thread.post.locked:
                raise WithheldError("locked")
            return await require(forum.replier).reply(item.name, delivery.text)

        comment = await delivery.once("reply", send, find) or await find()
        if not comment:
            raise UnavailableError("the reply was made, but cannot be found to distinguish it")

        # A thread has one sticky, and a new one would displace a person's.
        sticky = self.sticky and not any(c.stickied and c.item.name != comment for c in thread.comments)
        await delivery.once(
            "distinguish", lambda: require(forum.replier).distinguish(comment, sticky=sticky), landed=None
        )


async def _edit(delivery: "Delivery") -> None:
    made = actions.steps(delivery.ledger, delivery.earlier[0].id).get("reply")
    if not (comment := made or await require(delivery.forum.replier).own_reply(delivery.item)):
        raise WithheldError(GONE)
    seen = await delivery.look(comment)

    async def landed() -> str | None:
        return "" if seen and seen.item.body == delivery.text else None

    await delivery.once("edit", lambda: require(delivery.forum.replier).edit(comment, delivery.text), landed)


CHANNEL = Reply
