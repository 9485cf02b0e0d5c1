"""The settings of the public channels: flair and replies."""

from datetime import timedelta
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from bot.config.templates import POST_PLACEHOLDERS, template_validator
from pipeline.settings import Duration, Section

_MAX_FLAIR_LENGTH = 64  # Reddit silently drops longer flair.
_FLAIR_PLACEHOLDERS = tuple(name for name in POST_PLACEHOLDERS if name != "reasons")

FlairText = Annotated[str, template_validator(_FLAIR_PLACEHOLDERS, _MAX_FLAIR_LENGTH)]


class PublicChannelSettings(Section):
    enabled: bool = False
    threshold: float = Field(default=0.6, ge=0, le=1)
    stale_after: Duration = timedelta(minutes=90)


class Tier(Section):
    threshold: float = Field(ge=0, le=1)
    text: FlairText
    template_id: str = ""


class FlairSettings(PublicChannelSettings):
    text: FlairText = "Likely popular"
    template_id: str = ""
    tiers: tuple[Tier, ...] = ()  # Above the lowest tier, which the fields before this one describe.
    clear: bool = False

    @model_validator(mode="after")
    def _tiers_ascend(self) -> Self:
        if any(lower.threshold >= higher.threshold for lower, higher in pairwise(self.ladder)):
            raise ValueError(f"give each tier a higher threshold than the last, above {self.threshold}")
        return self

    @property
    def ladder(self) -> list[Tier]:
        """Every tier, lowest first."""
        lowest = Tier.model_construct(threshold=self.threshold, text=self.text, template_id=self.template_id)
        return [lowest, *self.tiers]


class ReplySettings(PublicChannelSettings):
    threshold: float = Field(default=0.7, ge=0, le=1)
    text: Annotated[str, template_validator(POST_PLACEHOLDERS, 8000)] = (
        "This post's chance of reaching the top quarter of r/$subreddit is $percent%. "
        "Expect about $score points (likely $score_low to $score_high)."
    )
    outcome_text: Annotated[str, template_validator(("points", "verdict"), 1000)] = (
        "Outcome: $points points, $verdict."
    )
    sticky: bool = False
