"""The settings of one community: its section of the config."""

from datetime import timedelta
from typing import Self

from pydantic import model_validator

from bot.actions.channel import Channel
from bot.actions.public import Channels
from bot.config.alerts import (
    AlertSettings,
    BreakoutSettings,
    DigestSettings,
    OverlookedSettings,
    TroubleSettings,
)


class CommunitySettings(Channels):
    comments: bool = True
    commands: bool = False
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
        return {name: value for name, value in self if isinstance(value, AlertSettings)}

    @property
    def stale_after(self) -> timedelta:
        """The age past which no alert or channel would act on an item."""
        return max(value.stale_after for _, value in self if isinstance(value, AlertSettings | Channel))

    @property
    def channels(self) -> dict[str, Channel]:
        return {name: value for name, value in self if isinstance(value, Channel)}
