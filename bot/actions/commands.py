"""Reading what a moderator asks of the bot, and wording the forecast that they summon."""

import re
from typing import Literal, NamedTuple

from bot.forums import naming
from bot.forums.base import Message
from pipeline.items import Forecast
from pipeline.models.reasons import Reason, span

HELP = (
    "Send me a link to a post or comment for its forecast, or mention me in a reply to it. "
    'Begin with "pause r/name" to silence me in a subreddit, and with "resume r/name" to undo that.'
)

_SWITCH = re.compile(r"\W*(?:please\W+)?(pause|resume)\b(?:\s+/?r/(\w+)|[ \t]+(\w+)\W*$)?")


class Command(NamedTuple):
    verb: Literal["pause", "resume", "forecast", "help"]
    target: str = ""  # A subreddit, or an item's name.


def parse(message: Message, account: str) -> Command | None:
    """None for what is not addressed to the bot, such as a mere reply to one of its comments."""
    mention = re.compile(rf"/?\bu/{re.escape(account.lower())}(?![\w-])")
    written = message.text.lower().replace("\\", "")  # Reddit's editor escapes underscores.
    if message.community and not mention.search(written):
        return None
    text, subject = mention.sub("", written).strip(), message.subject.lower()
    if switch := _SWITCH.match(text) or (not message.community and _SWITCH.match(subject)):
        target = switch[2] or message.community or switch[3] or ""
        return Command("pause" if switch[1] == "pause" else "resume", target)
    if name := naming.linked_item(text):
        return Command("forecast", name)
    if message.community:
        return Command("forecast", message.parent)
    return None if subject.startswith("re:") else Command("help")  # Or two bots could talk for ever.


def describe(forecast: Forecast, reasons: list[Reason]) -> str:
    side = (
        f"Expect about {forecast.comments or 0:,.0f} comments."
        if forecast.p_buried is None
        else f"Chance of being buried: {forecast.p_buried:.0%}."
    )
    lines = [
        f"Forecast {f'after {span(forecast.age_s)}' if forecast.age_s else 'at posting'}: "
        f"{forecast.p_popular:.0%} likely to reach the top quarter, "
        f"and {forecast.p_breakout:.0%} the top 5%. "
        f"About {forecast.score:,} points (likely {forecast.score_low:,} to {forecast.score_high:,}). {side}"
    ]
    for side, sign in (("For", 1), ("Against", -1)):
        if own := [reason.text for reason in reasons if sign * reason.effect > 0]:
            lines.append(f"{side}: {'; '.join(own)}.")
    return "\n\n".join(lines)
