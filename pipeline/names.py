"""The names of communities and users: from how people write them to how they are stored."""

import re
import reprlib
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from pipeline.errors import UpdraftError

_COMMUNITY = re.compile(r"(?:/?[rc]/|!)?(\w(?:[\w.:-]{0,98}\w)?(?:@[a-z0-9][a-z0-9.:-]{0,252})?)/?")


class InvalidNameError(UpdraftError, ValueError):
    """It is a ValueError too, so that pydantic and the file readers report where the name stood."""


@lru_cache(maxsize=4096)
def community_name(written: str) -> str:
    """Return "python" for "/r/Python/", and "gardening@host" for "!Gardening@host".

    Raises InvalidNameError for what cannot be the name of one community.
    """
    found = _COMMUNITY.fullmatch(_normalised(written))
    if not found:
        raise InvalidNameError(f"{reprlib.repr(written)} is not the name of one community")
    return found[1]


def match_community(written: str, known: Collection[str]) -> str:
    """As `community_name`, but "gardening" also stands for the only known "gardening@host"."""
    name = community_name(written)
    hosted = [other for other in known if other.partition("@")[0] == name]
    return hosted[0] if len(hosted) == 1 else name


def user_name(written: str) -> str:
    """Return "ann" for "/u/Ann/", and "ann@host" for "@Ann@host"."""
    return re.sub(r"^(/?u(ser)?/|@)|/$", "", _normalised(written))


def _normalised(written: str) -> str:
    return unicodedata.normalize("NFKC", written).strip().lower()
