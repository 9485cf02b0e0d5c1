"""One distinguished reply to a post, which says that it comes from a bot, and later how the post ended."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions import templates
from bot.actions.channels.public import Content
from bot.actions.delivery import Delivery
from bot.actions.withheld import ALREADY_REPLIED, GONE, LOCKED, WithheldError
from bot.config.channels import ReplySettings
from bot.forums.base import Replier, UnavailableError, require
from pipeline.ledger import actions
from pipeline.ledger.actions import Action

DISCLOSURE = "*I am a bot, and this is an automatic forecast. Questions go to this community's moderators.*"


@dataclass(frozen=True)
class Reply:
    settings: ReplySettings

    def first_content(self, chance: float) -> Content:
        return Content(f"{self.settings.text}\n\n{DISCLOSURE}")

    def updated_content(self, chance: float, last: Action) -> None:
        return None

    def final_text(self, earlier: Sequence[Action], score: int | None, popular: bool | None) -> str | None:
        if score is None or popular is None:
            return None
        verdict = "in the top quarter" if popular else "short of the top quarter"
        outcome = templates.fill(self.settings.outcome_text, {"points": score, "verdict": verdict})
        forecast, _, disclosure = earlier[0].text.rpartition("\n\n")
        return f"{forecast}\n\n{outcome}\n\n{disclosure}"


async def deliver(delivery: Delivery) -> None:
    replier = require(delivery.forum.replier)
    if delivery.earlier:
        await _edit(delivery, replier)
    else:
        await _post(delivery, replier)


async def _post(delivery: Delivery, replier: Replier) -> None:
    item = delivery.item
    thread = await replier.thread(item.name)
    own = [c.item.name for c in thread.comments if c.item.author.lower() == delivery.account.lower()]

    async def find() -> str | None:
        return own[0] if own else await replier.own_reply(item)

    async def send() -> str | None:
        if own:
            raise WithheldError(ALREADY_REPLIED)
        if thread.post.gone:
            raise WithheldError(GONE)
        if thread.post.locked:
            raise WithheldError(LOCKED)
        delivery.require_fit_for_public(thread.post)
        return await replier.reply(item.name, delivery.text)

    comment = await delivery.write_once("reply", send, find, resend="never") or await find()
    if not comment:
        raise UnavailableError("the reply was made, but cannot be found to distinguish it")

    # A thread has one sticky, and a new one would displace a person's.
    has_other_sticky = any(c.stickied and c.item.name != comment for c in thread.comments)
    sticky = delivery.settings.reply.sticky and not has_other_sticky
    await delivery.write_once("distinguish", lambda: replier.distinguish(comment, sticky=sticky))


async def _edit(delivery: Delivery, replier: Replier) -> None:
    recorded = actions.steps(delivery.ledger, delivery.earlier[0].id).get("reply")
    comment = recorded or await replier.own_reply(delivery.item)
    if not comment:
        raise WithheldError(GONE)
    post = await delivery.fetch()
    snapshot = await delivery.fetch(comment)

    async def find() -> str | None:
        return "" if snapshot and snapshot.item.body == delivery.text else None

    async def send() -> None:
        if post is None or post.gone:
            raise WithheldError(GONE)
        delivery.require_fit_for_public(post)
        await replier.edit(comment, delivery.text)

    await delivery.write_once("edit", send, find)
