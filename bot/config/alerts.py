"""The settings of each signal's alerts, and of the digest."""

from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.config.templates import ITEM_PLACEHOLDERS, POST_PLACEHOLDERS, template_validator
from pipeline.settings import Duration, Section
from pipeline.signals.definitions import FRESH_FOR_S

ALERT_CHANNELS = ("apprise", "modmail", "report")
DIGEST_CHANNELS = ("modmail", "wiki")

_MAX_LENGTH = 1500  # With the quotation, this fits Discord's 2,000.


def _channels_among(allowed: tuple[str, ...]) -> BeforeValidator:
    """Return a validator that takes one channel or a list, in any case, and drops repeats."""

    def validate(given: object) -> tuple[str, ...]:
        listed = given if isinstance(given, list | tuple) else [given]
        names = [str(name).lower() for name in listed]
        if not set(names) <= set(allowed):
            raise ValueError(f"choose among {', '.join(allowed)}")
        return tuple(dict.fromkeys(names))

    return BeforeValidator(validate)


class AlertSettings(Section):
    send_to: Annotated[tuple[str, ...], _channels_among(ALERT_CHANNELS)] = ()
    precision: float = Field(default=0, ge=0, lt=1)
    per_day: int = Field(default=5, ge=1)
    per_hour: int = Field(default=3, ge=1)
    stale_after: Duration = timedelta(seconds=FRESH_FOR_S)
    text: str


class BreakoutSettings(AlertSettings):
    text: Annotated[str, template_validator((*POST_PLACEHOLDERS, "bar"), _MAX_LENGTH)] = (
        "May take off: $odds posts like this reach the top 5% here ($bar+ points). "
        "Expect about $comments comments. Why: $reasons."
    )


class OverlookedSettings(AlertSettings):
    text: Annotated[str, template_validator(POST_PLACEHOLDERS, _MAX_LENGTH)] = (
        "Overlooked: $odds posts like this do well here, but this one has had almost no votes. "
        "Why it looked good: $reasons."
    )


class TroubleSettings(AlertSettings):
    text: Annotated[str, template_validator(ITEM_PLACEHOLDERS, _MAX_LENGTH)] = (
        "May be buried: $odds comments like this end at 0 points or fewer. Why: $reasons."
    )
    thread_text: Annotated[str, template_validator(("count", "subreddit"), _MAX_LENGTH)] = (
        "Trouble is gathering: $count comments in this thread may be buried. This is the latest."
    )


class DigestSettings(Section):
    send_to: Annotated[tuple[str, ...], _channels_among(DIGEST_CHANNELS)] = ()
    every: Annotated[Duration, Field(ge=timedelta(days=1))] = timedelta(days=7)
