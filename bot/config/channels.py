"""The settings of the public channels, flair and replies, and of the posts that they must leave alone.

Titles and descriptions are shown to moderators on the dashboard's settings page.
"""

import re
from datetime import timedelta
from itertools import pairwise
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from bot.config.templates import POST_PLACEHOLDERS, template_field
from pipeline.settings import Duration, Section

_MAX_FLAIR_LENGTH = 64  # Reddit silently drops longer flair.
_FLAIR_PLACEHOLDERS = tuple(name for name in POST_PLACEHOLDERS if name != "reasons")

FlairText = Annotated[str, template_field(_FLAIR_PLACEHOLDERS, _MAX_FLAIR_LENGTH, "Up to 64 characters.")]
_Chance = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        title="Least chance",
        description="How likely a post must be to reach the top quarter by score.",
    ),
]
_TemplateId = Annotated[
    str,
    Field(
        title="Flair template",
        description="On Reddit, the id of a template for its colours. Use one that people do not pick.",
    ),
]
_Entry = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_Entries = Annotated[tuple[_Entry, ...], Field(max_length=1000)]
ONE_NAME = re.compile(r"[^,;\s]+")


def _one_name_each(entries: tuple[str, ...]) -> tuple[str, ...]:
    """Split entries such as "ann, bob", which would otherwise exclude nobody."""
    return tuple(name for entry in entries for name in ONE_NAME.findall(entry))


_Names = Annotated[_Entries, AfterValidator(_one_name_each)]


class PublicChannelSettings(Section):
    enabled: bool = Field(False, title="Turned on", description="Everyone who reads the post will see it.")
    threshold: _Chance = 0.6
    stale_after: Duration = Field(
        timedelta(minutes=90), title="Oldest post", description="Nothing is started on an older post."
    )


class Tier(Section):
    threshold: _Chance
    text: FlairText
    template_id: _TemplateId = ""


class FlairSettings(PublicChannelSettings):
    text: FlairText = "Likely popular"
    template_id: _TemplateId = ""
    tiers: tuple[Tier, ...] = Field((), title="Higher tiers", description="Other flair for higher chances.")
    clear: bool = Field(
        False, title="Remove it later", description="Take the flair off once the post's score is final."
    )

    @model_validator(mode="after")
    def _tiers_ascend(self) -> Self:
        if any(lower.threshold >= higher.threshold for lower, higher in pairwise(self.ladder)):
            raise ValueError(
                f"give each tier a higher threshold than the last, and than the flair's {self.threshold:.0%}"
            )
        return self

    @property
    def ladder(self) -> list[Tier]:
        """Every tier, lowest first."""
        lowest = Tier.model_construct(threshold=self.threshold, text=self.text, template_id=self.template_id)
        return [lowest, *self.tiers]


class ReplySettings(PublicChannelSettings):
    threshold: _Chance = 0.7
    text: Annotated[
        str, template_field(POST_PLACEHOLDERS, 8000, "A line saying that it is a bot is added.")
    ] = (
        "This post's chance of reaching the top quarter of $community is $percent%. "
        "Expect about $score points (likely $score_low to $score_high)."
    )
    outcome_text: Annotated[
        str,
        template_field(
            ("points", "verdict"), 1000, "Added once the score is final.", title="Text of the outcome"
        ),
    ] = "Outcome: $points points, $verdict."
    sticky: bool = Field(
        False, title="Pin it", description="On Reddit, pin the reply unless another comment is pinned."
    )


class ExcludeSettings(Section):
    words: _Entries = Field(
        (), title="Words", description="Whole words or phrases in the title or text. A * matches any ending."
    )
    flairs: _Entries = Field((), title="Flairs", description="Posts with one of these flairs or tags.")
    authors: _Names = Field(
        (),
        title="Authors",
        description="Posts by these people. A * means everyone: it replaces the names if the bot is restored "
        "from a backup. An entry such as (forgotten:12) keeps out someone whose name had to be erased.",
    )
    sites: _Names = Field((), title="Sites", description="Links to these sites, such as example.com.")
