"""The settings that shape forecasts. Live running and replay share them."""

from datetime import timedelta
from typing import Annotated

import durationpy
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from pipeline.clock import HOUR
from pipeline.names import community_name


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    try:
        parsed: timedelta = durationpy.from_str(str(value).replace(" ", "").lower())
    except durationpy.DurationError:
        raise ValueError('give a number and a unit, such as "30s", "10m", "24h" or "7d"') from None
    return parsed


def _above_zero(duration: timedelta) -> timedelta:
    if duration <= timedelta(0):
        raise ValueError("give a time that is greater than zero")
    return duration


Duration = Annotated[timedelta, BeforeValidator(_duration), AfterValidator(_above_zero)]
_Community = Annotated[str, AfterValidator(community_name)]


class Section(BaseModel):
    """A part of the configuration: immutable, and strict about unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class ForecastSettings(Section):
    settle_after: Duration = timedelta(hours=24)
    read_at: tuple[Duration, ...] = tuple(timedelta(minutes=age) for age in (10, 30, 60, 180))
    retrain_every: Duration = timedelta(days=30)
    retention_days: int = Field(default=30, ge=1)
    borrow: bool = True
    encoder: str = "Xenova/all-MiniLM-L6-v2"  # A model on the Hugging Face hub, or a folder. Empty for none.
    moved_from: dict[_Community, _Community] = {}  # For a community that has moved, its former name.

    def former_name(self, community: str) -> str | None:
        """Return what a community was before it moved. Its key in `moved_from` may leave out its host."""
        former = self.moved_from.get(community) or self.moved_from.get(community.partition("@")[0])
        return None if former == community else former

    @property
    def settle_after_s(self) -> float:
        return self.settle_after.total_seconds()

    @property
    def latest_final_age_s(self) -> float:
        """The greatest age at which a score can still stand for the one at `settle_after`."""
        return max(1.5 * self.settle_after_s, self.settle_after_s + HOUR)

    @property
    def read_at_s(self) -> list[float]:
        """The ages at which a post is read again before it settles, youngest first."""
        return sorted({age.total_seconds() for age in self.read_at if age < self.settle_after})
