"""The settings of one community: its section of the config."""

from datetime import timedelta
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from bot.config.alerts import (
    AlertSettings,
    BreakoutSettings,
    BusySettings,
    DigestSettings,
    OverlookedSettings,
    TroubleSettings,
)
from bot.config.channels import ExcludeSettings, FlairSettings, PublicChannelSettings, ReplySettings
from pipeline.settings import Section
from pipeline.signals.definitions import BREAKOUT, BUSY, OVERLOOKED, TROUBLE


class CommunitySettings(Section):
    comments: bool = True
    commands: bool = False
    # Consent to flair and replies when there is no encoder, and so only a word list spots sensitive posts.
    public_without_encoder: bool = Field(False, json_schema_extra={"operator_only": True})
    time_zone: str = Field(
        "UTC", title="Time zone", description="For the team's busy hours, such as Europe/Berlin."
    )
    busy: BusySettings = Field(
        BusySettings(), title=BUSY.title, description="A post is drawing far more comments than usual."
    )
    breakout: BreakoutSettings = Field(
        BreakoutSettings(), title=BREAKOUT.title, description="A post may reach the top 5% by score."
    )
    trouble: TroubleSettings = Field(
        TroubleSettings(), title=TROUBLE.title, description="A comment may end at 0 points or fewer."
    )
    overlooked: OverlookedSettings = Field(
        OverlookedSettings(), title=OVERLOOKED.title, description="A promising post has had almost no votes."
    )
    digest: DigestSettings = Field(
        DigestSettings(), title="Digest", description="A regular summary for the moderators."
    )
    flair: FlairSettings = Field(
        FlairSettings(), title="Flair", description="Public flair on posts that are likely to be popular."
    )
    reply: ReplySettings = Field(
        ReplySettings(), title="Reply", description="A public reply that gives the forecast."
    )
    exclude: ExcludeSettings = Field(
        ExcludeSettings(),
        title="Exclusions",
        description="Posts that get no flair or reply, besides those that the bot finds sensitive.",
    )

    @field_validator("time_zone")
    @classmethod
    def _known_time_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError('give the name of a time zone, such as "Europe/Berlin"') from None
        return name

    @model_validator(mode="after")
    def _trouble_has_comments(self) -> Self:
        if not self.comments and self.trouble.model_dump() != TroubleSettings().model_dump():
            raise ValueError("trouble watches comments, so it needs comments = true")
        return self

    @property
    def alerts(self) -> dict[str, AlertSettings]:
        """The settings of each signal, by name."""
        return {
            "busy": self.busy,
            "breakout": self.breakout,
            "trouble": self.trouble,
            "overlooked": self.overlooked,
        }

    @property
    def channels(self) -> dict[str, PublicChannelSettings]:
        """The settings of each public channel, by name."""
        return {"flair": self.flair, "reply": self.reply}

    @property
    def stale_after(self) -> timedelta:
        """The age past which a newly seen item is too old for any alert or public channel."""
        sections = (self.breakout, self.overlooked, self.trouble, self.flair, self.reply)
        return max(section.stale_after for section in sections)

    @property
    def lacks_consent(self) -> bool:
        """Whether a public channel is on that may not run without an encoder."""
        return not self.public_without_encoder and any(c.enabled for c in self.channels.values())
