"""Flair on a post that has none, moving between tiers as the forecast sharpens."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from bot.actions.channel import Channel, Draft, Need, WithheldError
from bot.config.templates import OF_A_POST, could_yield, wording
from bot.forums.base import RefusedError, Snapshot, require
from pipeline.items import Item
from pipeline.ledger.actions import Action
from pipeline.settings import Section

if TYPE_CHECKING:
    from bot.actions.delivery import Delivery

TAKEN = "already has flair"
CHANGED = "a person changed the flair"
SLACK = 0.1  # A tier is kept until the chance falls this far below it, so that flair does not flicker.

# Reddit drops longer flair without a word.
Text = Annotated[str, wording(tuple(name for name in OF_A_POST if name != "reasons"), 64)]


class Tier(Section):
    threshold: float = Field(ge=0, le=1)
    text: Text
    template_id: str = ""


class Flair(Channel):
    need = Need(("modflair",), "flair")

    text: Text = "Likely popular"
    template_id: str = ""
    tiers: tuple[Tier, ...] = ()  # Above the one that the fields before describe.
    clear: bool = False

    @model_validator(mode="after")
    def _tiers_ascend(self) -> Self:
        if any(lower.threshold >= higher.threshold for lower, higher in pairwise(self.ladder)):
            raise ValueError(f"give each tier a higher threshold than the last, above {self.threshold}")
        return self

    @property
    def ladder(self) -> "list[Tier | Flair]":
        return [self, *self.tiers]

    def objection(self, item: Item) -> str | None:
        return TAKEN if item.flair else None

    def opening(self, chance: float) -> Draft:
        reached = [tier for tier in self.ladder if chance >= tier.threshold]
        return Draft(reached[-1].text, reached[-1].template_id) if reached else Draft("")

    def revision(self, chance: float, last: Action) -> Draft:
        for tier in self.ladder:
            if tier.template_id == last.label and could_yield(tier.text, last.text):
                return self.opening(max(chance, min(chance + SLACK, tier.threshold)))
        return self.opening(chance)

    def ending(self, earlier: Sequence[Action], score: int | None, popular: bool | None) -> str | None:
        return "" if self.clear and _standing(earlier) else None

    def is_on(self, post: Snapshot) -> bool:
        """Whether the post's flair is one that this channel sets."""
        return any(
            (tier.template_id and post.flair_template == tier.template_id)
            or could_yield(tier.text, post.item.flair)
            for tier in self.ladder
        )

    async def deliver(self, delivery: "Delivery") -> None:
        post = await delivery.look()  # A write replaces whatever flair is there, so look at the last moment.
        found = (post.item.flair, post.flair_template) if post else None
        wanted = (delivery.text, delivery.action.label)

        async def landed() -> str | None:
            return "" if found == wanted else None

        async def send() -> None:
            styled = post and post.flair_style and not post.flair_template  # The bot styles only by template.
            if styled or found != (_standing(delivery.earlier) or ("", "")):
                raise WithheldError(CHANGED if delivery.earlier else TAKEN)
            try:
                await require(delivery.forum.flairer).set_flair(delivery.item, *wanted)
            except RefusedError as error:
                if error.lasting and delivery.action.label:
                    why = f"{error}: is the template {delivery.action.label} deleted, or the permission gone?"
                    raise RefusedError(why, lasting=True) from None
                raise

        await delivery.once("flair", send, landed)


def _standing(earlier: Sequence[Action]) -> tuple[str, str] | None:
    """The text and template that the bot last left on the post, unless it left none."""
    done = [action for action in earlier if action.status == "done"]
    return (done[-1].text, done[-1].label) if done and done[-1].text else None


CHANNEL = Flair
