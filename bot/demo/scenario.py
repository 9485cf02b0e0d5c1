"""What a demo plays, and the moments at which its clock stops."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

from bot.config.alerts import (
    BreakoutSettings,
    BusySettings,
    DigestSettings,
    OverlookedSettings,
    TroubleSettings,
)
from bot.config.channels import FlairSettings, ReplySettings, Tier
from bot.config.community import CommunitySettings
from bot.config.root import Config
from pipeline.clock import DAY, HOUR
from pipeline.generated import generate
from pipeline.items import Record
from pipeline.settings import ForecastSettings
from pipeline.signals.definitions import FRESH_FOR_S

# A step costs about as much with one item as with fifty, so their number sets how long a demo takes.
_STEPS = 1200  # For a file of any length, unless its traffic needs more.
_SHORTEST_STEP_S = 2 * HOUR  # Which still gives each post an early reading or two.
_LONGEST_STEP_S = 8 * HOUR  # A final score that is read much later than this does not count.
_ITEMS_PER_STEP = 500  # Half of what a listing holds.
_GENERATED_DAYS = 28
_CONTINUED_DAYS = 14
_MOST_DIGESTS = 2  # For each subreddit. Each takes seconds to write.


@dataclass(frozen=True)
class Scenario:
    records: Sequence[Record]  # Oldest first.
    end: float  # Where the fast part ends.
    generated: bool = False

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        return cls(records, records[-1].item.created)

    @classmethod
    def generate(cls, *, continue_after: bool) -> Self:
        """Generate a community. With `continue_after`, posts keep coming after the fast part."""
        records = generate(days=_GENERATED_DAYS + continue_after * _CONTINUED_DAYS)
        end = records[0].item.created + _GENERATED_DAYS * DAY if continue_after else records[-1].item.created
        return cls(records, end, generated=True)

    @property
    def start(self) -> float:
        return self._times[0] - 1

    @property
    def step_s(self) -> float:
        return min(_LONGEST_STEP_S, max(_SHORTEST_STEP_S, (self.end - self.start) / _STEPS))

    @cached_property
    def _times(self) -> list[float]:
        return [record.item.created for record in self.records]

    def step_from(self, now: float) -> float:
        """Return how far the clock may jump, in seconds, without overflowing a listing."""
        ahead = bisect_right(self._times, now) + _ITEMS_PER_STEP
        return min(self.step_s, self._times[ahead] - now) if ahead < len(self._times) else self.step_s

    def config(self, data_dir: Path, forecast: ForecastSettings) -> Config:
        stale_after = timedelta(seconds=3 * self.step_s)  # A post can be a whole step old when first seen.
        fresh_for = max(stale_after, timedelta(seconds=FRESH_FOR_S))
        digest_days = max(7, (self.end - self.start) // DAY // _MOST_DIGESTS)
        tiers = (Tier(threshold=0.8, text="Taking off"),)
        subreddit = CommunitySettings(
            commands=True,
            public_without_encoder=True,  # Only the sandbox sees what is written.
            busy=BusySettings(send_to=("modmail",), per_day=2, stale_after=fresh_for, front_page=False),
            flair=FlairSettings(enabled=True, stale_after=stale_after, tiers=tiers, clear=True),
            reply=ReplySettings(enabled=True, stale_after=stale_after),
            breakout=BreakoutSettings(
                send_to=("modmail", "apprise"), precision=0, per_day=2, stale_after=fresh_for
            ),
            overlooked=OverlookedSettings(
                send_to=("apprise",), precision=0, per_day=1, stale_after=fresh_for
            ),
            trouble=TroubleSettings(
                send_to=("report",), per_day=20 if self.generated else 3, stale_after=fresh_for
            ),
            digest=DigestSettings(send_to=("modmail", "wiki"), every=timedelta(days=digest_days)),
        )
        names = sorted({record.item.community for record in self.records})
        # Not validated: a file may come from a forum whose names follow other rules.
        subreddits = dict.fromkeys(names, subreddit)
        return Config.model_construct(data_dir=data_dir, forecast=forecast, subreddits=subreddits)
