"""The authors whom moderators exclude: matching the list, and taking a forgotten person's name out of it.

To drop the name would let the bot reply to someone who is to be left alone. So a short code takes its place.
"""

import re
import zlib
from collections.abc import Iterable

from bot.config.channels import ONE_NAME
from bot.forums import naming
from pipeline.ledger import Ledger, overrides

# One name in so many has a given code. That is too many to identify anyone, and few enough to leave alone.
_CODES = 256


def is_listed(author: str, entries: Iterable[str]) -> bool:
    """Return whether the author is in the list: by name, by code, or because it stands for everyone."""
    spellings = _spellings(author)
    matching = {overrides.EVERYONE, *spellings, *map(_code, spellings)}
    return any(naming.person_name(entry) in matching for entry in entries)


def is_named(person: str, entries: Iterable[str]) -> bool:
    """Return whether the list holds the person's name itself."""
    return any(naming.person_name(entry) in _spellings(person) for entry in entries)


def forget(ledger: Ledger, person: str) -> int:
    """Put a code in place of the name, in each list and in the log of changes. Return how many held it."""

    def coded(name: re.Match[str]) -> str:
        return _code(naming.person_name(name[0])) if is_named(person, [name[0]]) else name[0]

    return overrides.rewrite_excluded_authors(ledger, lambda text: ONE_NAME.sub(coded, text))


def _spellings(person: str) -> set[str]:
    """A name that is listed without a host stands for that name on any server."""
    name = person.lower()
    return {name, name.partition("@")[0]}


def _code(name: str) -> str:
    return f"(forgotten:{zlib.crc32(name.encode()) % _CODES})"
