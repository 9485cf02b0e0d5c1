"""The settings of each signal's alerts, and of the digest.

Titles and descriptions are shown to moderators on the dashboard's settings page.
"""

from datetime import timedelta
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field

from bot.config.templates import BUSY_PLACEHOLDERS, ITEM_PLACEHOLDERS, POST_PLACEHOLDERS, template_field
from pipeline.settings import Duration, Section
from pipeline.signals.definitions import FRESH_FOR_S

AlertChannel = Literal["apprise", "modmail", "report"]
DigestChannel = Literal["modmail", "wiki"]
ALERT_CHANNELS = get_args(AlertChannel)
DIGEST_CHANNELS = get_args(DigestChannel)

_MAX_LENGTH = 1500  # With the quotation, this fits Discord's 2,000.
_ABOUT_TEXT = "A quotation of the post or comment, and its link, are added."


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
    send_to: Annotated[tuple[AlertChannel, ...], _channels_among(ALERT_CHANNELS)] = Field(
        (), title="Send to", description="With none chosen, alerts are recorded and not sent."
    )
    precision: float = Field(
        0.5,
        ge=0,
        lt=1,
        title="Right how often",
        description="The least share of alerts that should be right. More means fewer alerts.",
    )
    per_day: int = Field(5, ge=1, title="Most a day", description="The most alerts in any 24 hours.")
    per_hour: int = Field(3, ge=1, title="Most an hour", description="The most alerts in any hour.")
    stale_after: Duration = Field(
        timedelta(seconds=FRESH_FOR_S), title="Oldest item", description="An older item raises no alert."
    )
    text: str


class BusySettings(AlertSettings):
    stale_after: Duration = Field(
        timedelta(seconds=FRESH_FOR_S),
        title="Longest delay",
        description="An alert that could not be sent in this time is dropped. The thread may be of any age.",
    )
    text: Annotated[str, template_field(BUSY_PLACEHOLDERS, _MAX_LENGTH, _ABOUT_TEXT)] = (
        "Busy thread: $activity. Chance of ending among the busiest 5% here: $percent%."
    )
    front_page: bool = Field(
        True,
        title="Front page",
        description="Also say when a post reaches r/all, r/popular or the server's front page.",
    )


class BreakoutSettings(AlertSettings):
    text: Annotated[str, template_field((*POST_PLACEHOLDERS, "bar"), _MAX_LENGTH, _ABOUT_TEXT)] = (
        "May take off: $odds posts like this reach the top 5% here ($bar+ points). "
        "Expect about $comments comments. Why: $reasons."
    )


class OverlookedSettings(AlertSettings):
    text: Annotated[str, template_field(POST_PLACEHOLDERS, _MAX_LENGTH, _ABOUT_TEXT)] = (
        "Slow start: $odds posts like this reach the top quarter here, "
        "but this one has had almost no votes. Why more were expected: $reasons."
    )


class TroubleSettings(AlertSettings):
    text: Annotated[str, template_field(ITEM_PLACEHOLDERS, _MAX_LENGTH, _ABOUT_TEXT)] = (
        "May be buried: $odds comments like this end at 0 points or fewer. Why: $reasons."
    )
    thread_text: Annotated[
        str,
        template_field(
            ("count", "community", "subreddit"),
            _MAX_LENGTH,
            "Sent at the third such comment in one thread within a day.",
            title="Text for a whole thread",
        ),
    ] = "Trouble is gathering: $count comments in this thread may be buried. This is the latest."


class DigestSettings(Section):
    send_to: Annotated[tuple[DigestChannel, ...], _channels_among(DIGEST_CHANNELS)] = Field(
        (), title="Send to", description="The wiki page is for Reddit only, and only moderators can read it."
    )
    every: Duration = Field(
        timedelta(days=7), ge=timedelta(days=1), title="How often", description="A day or more, such as 7d."
    )
