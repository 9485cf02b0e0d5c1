"""Reddit's text, made safe for any chat service, Markdown page or terminal."""

import re
import unicodedata

from pipeline.items import Item

LONGEST_QUOTE = 200

# Each service has its own escapes, and some have none, so what is active in any becomes a lookalike.
_LOOKALIKES = {ord(mark): ord(mark) + 0xFEE0 for mark in "@#&*_~`|\\[]{}<>^$"} | {ord("/"): 0x2215}
_JOINING = {".": "\N{ONE DOT LEADER}", ":": "\N{RATIO}"}  # Inside a word, these make links and emoji.


def disarm(text: str, most: int = LONGEST_QUOTE) -> str:
    """One line that reads the same, but can hold no mention, link, markup or control character."""
    shown = (" " if unicodedata.category(letter)[0] in "CZ" else letter for letter in text[: 2 * most])
    line = " ".join("".join(shown).split())
    line = line if len(line) <= most else f"{line[: most - 1]}…"
    return re.sub(r"[.:](?=[^\s.])", lambda mark: _JOINING[mark[0]], line).translate(_LOOKALIKES)


def quote(item: Item) -> str:
    return f"“{disarm(item.title or item.body)}”" if item.title or item.body else "(no text kept)"
