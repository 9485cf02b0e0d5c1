"""Quoting users' text so that it reads the same, but can ping nobody and carry no link or markup."""

import re

from bot.terminal import printable

MAX_QUOTE_LENGTH = 200

# The places at which a chat service would begin a mention, link, tag, emoji or formatting.
_ACTIVE_IN_CHAT = re.compile(r"(?<=[@<&\]#])(?=\S)|(?<=:)(?=[/a-z])|(?<=\w\.)(?=[^\W\d_]{2})", re.IGNORECASE)


def one_line(text: str, max_length: int = MAX_QUOTE_LENGTH) -> str:
    """Return the start of the text on one line, without control characters."""
    line = " ".join(printable(text[: 2 * max_length]).split())
    return line if len(line) <= max_length else f"{line[: max_length - 1]}…"


def for_terminal(text: str) -> str:
    return f"“{one_line(text)}”"


def for_markdown(text: str) -> str:
    """Return a code span. Unlike backslashes, it stops links and mentions in every forum's Markdown."""
    line = one_line(text)
    longest_run = max(map(len, re.findall("`+", line)), default=0)
    if not longest_run:
        return f"`{line}`" if line else ""
    fence = "`" * (longest_run + 1)
    return f"{fence} {line} {fence}"


def for_chat(text: str) -> str:
    """Break whatever a chat service would act on with a zero-width space, since they share no escapes."""
    return "“" + _ACTIVE_IN_CHAT.sub("\N{ZERO WIDTH SPACE}", one_line(text)) + "”"
