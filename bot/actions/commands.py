"""Parsing what a moderator asks of the bot."""

import re
from typing import Literal, NamedTuple

import durationpy

from bot.actions.pausing import SCOPES
from bot.forums import naming
from bot.forums.base import Message
from pipeline.clock import DAY
from pipeline.signals.definitions import SIGNALS

MAX_PAUSE_S = 365 * DAY
_MAX_COMMAND_LENGTH = 200

Verb = Literal["pause", "resume", "status", "dashboard", "forecast", "help"]
_VERBS: dict[str, Verb] = {verb: verb for verb in ("pause", "resume", "status", "dashboard", "help")}

_SCOPE_WORDS = {scope: scope for scope in SCOPES} | {
    "flairs": "flair",
    "tags": "flair",
    "replies": "reply",
    "messages": "modmail",
    "reports": "report",
    "chat": "apprise",
    "alert": "alerts",
}
_FILLER_WORDS = {
    "please",
    "thanks",
    "now",
    "the",
    "bot",
    "in",
    "on",
    "for",
    "and",
    "here",
    "everything",
    "all",
}
_NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve"
# Patterns of ordinary phrases, and the plain words that the parser reads in their place.
_REWORDINGS = {
    rf"({'|'.join(SIGNALS)})(?: threads?| ahead)?(?: alerts?)?": r"\1",
    "half an hour": "30m",
    "an hour and a half": "90m",
    **{word: str(number) for number, word in enumerate(_NUMBER_WORDS.split(), start=2)},
}

_VERB = re.compile(rf"\W*(?:please\W+)?({'|'.join(_VERBS)})\b(.*)")
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)")
_MARKDOWN_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")  # Editors make one of a community's name.
_SPAN = re.compile(
    r"""(?:(?<=\s)|(?<=\d[hdw])) (?: (\d+(?:\.\d+)?)[ ]? | \b(?:an?|one)[ ] )
        ( m(?:in(?:ute)?s?)? | h(?:(?:ou)?rs?)? | d(?:ays?)? | w(?:eeks?)? ) (?![a-z@_])""",
    re.VERBOSE,
)


class Command(NamedTuple):
    verb: Verb
    scopes: tuple[str, ...] = ()  # What to pause or resume. Empty for everything.
    duration_s: float | None = None  # Of a pause.
    other_words: tuple[str, ...] = ()  # They should name communities.
    leads_with_scope: bool = False  # As in "pause flair", and not in "pause, it is causing trouble".


def parse(message: Message, account: str) -> Command | None:
    """Return None for what is not addressed to the bot, such as a mere reply to one of its comments."""
    if message.community and not naming.is_mentioned(message.text, account):
        return None
    text = naming.without_mention(message.text, account)
    command = _parse_line(text)
    if command is None and not message.community:
        command = _parse_line(message.subject)
    if command and command.verb in ("pause", "resume"):
        return command
    if naming.has_link(text) and not (command and command.other_words):
        return Command("forecast")
    if command:
        return command
    return Command("forecast" if message.community else "help")


def _parse_line(text: str) -> Command | None:
    """Parse the first sentence of the first line, if it begins with a verb."""
    found = _VERB.match(text.strip()[:_MAX_COMMAND_LENGTH].lower().replace("\\", ""))
    if not found:
        return None
    rest = _SENTENCE_END.split(_MARKDOWN_LINK.sub(r"\1", found[2]))[0]
    for pattern, plain in _REWORDINGS.items():
        rest = re.sub(rf"(?<=\s){pattern}(?![^\s,])", plain, rest)
    spans = "".join(f"{number or 1}{unit[0]}" for number, unit in _SPAN.findall(rest))
    words = [word.strip("\"'`*:") for word in _SPAN.sub(" ", rest).replace(",", " ").split()]
    first_word = next((word for word in rest.split() if word not in _FILLER_WORDS), "")
    return Command(
        verb=_VERBS[found[1]],
        scopes=tuple(dict.fromkeys(_SCOPE_WORDS[word] for word in words if word in _SCOPE_WORDS)),
        duration_s=_seconds(spans),
        other_words=tuple(word for word in words if word and word not in {*_SCOPE_WORDS, *_FILLER_WORDS}),
        leads_with_scope=first_word.rstrip(",") in _SCOPE_WORDS,
    )


def _seconds(spans: str) -> float | None:
    """Return the length of a text such as "1h30m", or None if it is empty, zero or over a year."""
    try:
        seconds: float = durationpy.from_str(spans or "0").total_seconds()
    except (durationpy.DurationError, OverflowError):
        return None
    return seconds if 0 < seconds <= MAX_PAUSE_S else None
