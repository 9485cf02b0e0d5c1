"""The settings of one community: its section of the config."""

from datetime import timedelta
from typing import Self

from pydantic import model_validator

from bot.config.alerts import (
    AlertSettings,
    BreakoutSettings,
    DigestSettings,
    OverlookedSettings,
    TroubleSettings,
)
from bot.config.channels import FlairSettings, PublicChannelSettings, ReplySettings
from pipeline.settings import Section


class CommunitySettings(Section):
    comments: bool = True
    commands: bool = False
    flair: FlairSettings = FlairSettings()
    reply: ReplySettings = ReplySettings()
    breakout: BreakoutSettings = BreakoutSettings()
    overlooked: OverlookedSettings = OverlookedSettings()
    trouble: TroubleSettings = TroubleSettings()
    digest: DigestSettings = DigestSettings()

    @model_validator(mode="after")
    def _trouble_has_comments(self) -> Self:
        if self.trouble != TroubleSettings() and not self.comments:
            raise ValueError("trouble watches comments, so it needs comments = true")
        return self

    @property
    def alerts(self) -> dict[str, AlertSettings]:
        """The settings of each signal, by name."""
        return {"breakout": self.breakout, "overlooked": self.overlooked, "trouble": self.trouble}

    @property
    def channels(self) -> dict[str, PublicChannelSettings]:
        """The settings of each public channel, by name."""
        return {"flair": self.flair, "reply": self.reply}

    @property
    def stale_after(self) -> timedelta:
        """The age past which no alert or public channel would act on an item."""
        return max(section.stale_after for section in (self.alerts | self.channels).values())
