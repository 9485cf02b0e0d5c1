"""Flair on a post, which moves between tiers as the forecast changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.actions import templates
from bot.actions.channels.public import Content
from bot.actions.delivery import Delivery
from bot.actions.withheld import FLAIR_CHANGED, HAS_FLAIR, WithheldError
from bot.config.channels import FlairSettings
from bot.forums.base import RefusedError, Snapshot, require
from pipeline.ledger.actions import Action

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
        if self.settings.clear and _last_written(earlier).template:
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
    post = await delivery.fetch()  # A write replaces whatever flair is there, so look at the last moment.
    present = (post.item.flair, post.flair_template) if post else None
    wanted = (delivery.text, delivery.action.label)

    async def find() -> str | None:
        return "" if present == wanted else None

    async def send() -> None:
        styled = post and post.flair_style and not post.flair_template  # The bot styles only by template.
        if styled or present != _last_written(delivery.earlier):
            raise WithheldError(FLAIR_CHANGED if delivery.earlier else HAS_FLAIR)
        try:
            await flairer.set_flair(delivery.item, *wanted)
        except RefusedError as error:
            if error.lasting and delivery.action.label:
                why = f"{error}: is the template {delivery.action.label} deleted, or the permission gone?"
                raise RefusedError(why, lasting=True) from None
            raise

    await delivery.write_once("flair", send, find)


def _last_written(earlier: Sequence[Action]) -> Content:
    """Return the flair that the bot last left on the post. It is empty if the bot left none."""
    done = [action for action in earlier if action.status == "done"]
    if done and done[-1].text:
        return Content(done[-1].text, done[-1].label)
    return Content("")
