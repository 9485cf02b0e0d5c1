"""Flair on a post, which moves between tiers as the forecast changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions import templates
from bot.actions.channels.public import Content
from bot.actions.delivery import Delivery
from bot.actions.withheld import FLAIR_CHANGED, GONE, HAS_FLAIR, NO_ENCODER, WithheldError
from bot.config.channels import FlairSettings
from bot.forums.base import Flairer, RefusedError, Snapshot, require
from pipeline.ledger import actions
from pipeline.ledger.actions import PUBLIC, Action, Intent

HYSTERESIS = 0.1  # A tier is kept until the chance falls this far below it, so that flair does not flicker.


@dataclass(frozen=True)
class Flair:
    settings: FlairSettings

    def first_content(self, chance: float) -> Content:
        for tier in reversed(self.settings.ladder):
            if chance >= tier.threshold:
                return Content(tier.text, tier.template_id)
        return Content("")

    def updated_content(self, chance: float, last: Action) -> Content:
        for tier in self.settings.ladder:
            if tier.template_id == last.label and templates.matches(tier.text, last.text):
                return self.first_content(max(chance, min(chance + HYSTERESIS, tier.threshold)))
        return self.first_content(chance)

    def final_text(self, earlier: Sequence[Action], score: int | None, popular: bool | None) -> str | None:
        if self.settings.clear and _last_written(earlier).text:
            return ""
        return None


def is_bot_flair(settings: FlairSettings, post: Snapshot) -> bool:
    """Return whether the post's flair is one that the bot sets."""
    return any(
        (tier.template_id and post.flair_template == tier.template_id)
        or templates.matches(tier.text, post.item.flair)
        for tier in settings.ladder
    )


async def deliver(delivery: Delivery) -> None:
    flairer = require(delivery.forum.flairer)
    post = await delivery.fetch()  # A write may replace a person's flair, so look at the last moment.
    if post is None:
        raise WithheldError(GONE)
    previous, wanted = _last_written(delivery.earlier), Content(delivery.text, delivery.action.label)
    excluded = delivery.reason_to_exclude(post) if wanted.text else None
    if excluded:
        if previous.text and excluded != NO_ENCODER:
            _record_removal(delivery)
        raise WithheldError(excluded)

    async def find() -> str | None:
        return "" if _bot_flair_on(post, flairer, wanted, previous) == wanted else None

    async def send() -> None:
        if _bot_flair_on(post, flairer, previous) != previous:
            raise WithheldError(FLAIR_CHANGED if delivery.earlier else HAS_FLAIR)
        try:
            await flairer.set_flair(delivery.item, wanted.text, wanted.template_id, replaces=previous.text)
        except RefusedError as error:
            if error.lasting and wanted.template_id:
                why = f"{error}: is the template {wanted.template_id} deleted, or the permission gone?"
                raise RefusedError(why, lasting=True) from None
            raise

    await delivery.write_once("flair", send, find)


def _record_removal(delivery: Delivery) -> None:
    """Take the bot's flair off a post that has become unfit for it, as an action of its own."""
    removal = Intent(
        community=delivery.action.community,
        name=delivery.action.name,
        channel=delivery.action.channel,
        purpose=PUBLIC,
        occasion="excluded",
        cause="the post may no longer have public flair",
    )
    actions.record(delivery.ledger, removal, None, delivery.clock.now())


def _bot_flair_on(post: Snapshot, flairer: Flairer, *candidates: Content) -> Content | None:
    """Return what stands in the place for the bot's flair, or None if that is a bare style.

    Where a post has one flair, that is the place. Where it has a list, only the candidates count.
    """
    if flairer.merges:
        return next((flair for flair in candidates if flair.text in post.flairs), Content(""))
    if post.flair_style and not post.flair_template:  # The bot styles only by template.
        return None
    return Content(post.item.flair, post.flair_template)


def _last_written(earlier: Sequence[Action]) -> Content:
    """Return the flair that the bot last left on the post. It is empty if the bot left none."""
    done = [action for action in earlier if action.status == "done"]
    if done and done[-1].text:
        return Content(done[-1].text, done[-1].label)
    return Content("")
