"""Column names, numbers and dates as people write them. A value that makes no sense raises ValueError."""

import ast
import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from pipeline.items import Kind

EARLIEST, LATEST = 631_152_000.0, 4_102_444_800.0  # 1990 and 2100.
SPREADSHEET_DAYS_TO_1970 = 25_569
MAX_LITERAL_LENGTH = 2_000_000  # Python's parser takes about a hundred times as much memory.
LONGEST_LABEL = 12  # Leaves room for stray spaces, and spares real titles the comparison.
YEAR_ONE = datetime(1, 1, 1, tzinfo=UTC)
BLANKS = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none"])
# As programs write them, then as spreadsheets do in other languages.
TRUE_WORDS = (
    "true t yes y on nsfw ja oui si sí sim wahr vrai verdadero verdadeiro vero waar sant sand sann tosi "
    "prawda pravda igaz истина"
)
FALSE_WORDS = (
    "false f no n off sfw nein nee non não falsch faux falso onwaar falskt falsk usann epätosi "
    "fałsz nepravda hamis ложь"
)
FLAGS = dict.fromkeys(TRUE_WORDS.split(), True) | dict.fromkeys(FALSE_WORDS.split(), False)
FLAG_NUMBER = re.compile(r"-?([01])([.,]0+)?")  # Some databases write true as -1.
KINDS: dict[str, Kind] = {
    **dict.fromkeys(["post", "posts", "submission", "submissions", "t3"], "post"),
    **dict.fromkeys(["comment", "comments", "reply", "t1"], "comment"),
}
PERMALINK = re.compile(
    r"(?:(?:https?://)?(?:\w+\.)?reddit\.com)*/?(?:r/(?P<community>[\w.]+)/|u(?:ser)?/(?P<profile>[\w-]+)/)?"
    r"comments/(?P<post>[0-9a-z]+)(?:/[^/?#\s]*/(?P<comment>[0-9a-z]+))?|https?://redd\.it/(?P<short>[0-9a-z]+)$"
)
ID = re.compile(r"[\w-]+")
EPOCH = re.compile(r"\d{9,10}(\.\d+)?")
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*")
ROUNDED_THOUSANDS = re.compile(r"(\d{1,3}(\.\d+)?)[kK]")  # As Reddit's pages show them.
SHORT_YEAR = re.compile(r"(\d\d)[-/.]\d\d?[-/.](\d\d)(?!\d)")
DAY_AND_MONTH = re.compile(r"\s*(\d\d?)([-/.])(\d\d?)\2\d{2,4}\b")


class Permalink(NamedTuple):
    """What a link to a thread on Reddit says. A part that it lacks is empty."""

    community: str
    post: str
    comment: str


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """Return a heading in snake case: both "Created UTC" and "createdUtc" are created_utc."""
    return re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", heading.strip()).strip("_").lower()


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in BLANKS
    return value is None or (isinstance(value, float) and math.isnan(value))


def text(value: object) -> str:
    if isinstance(value, str) and value.isascii():
        return value
    if isinstance(value, dict | list):
        raise ValueError(f"{reprlib.repr(value)} is not text")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Dumps hold halves of emoji, which cannot be stored.
    return str(value).encode(errors="replace").decode()


def word(value: object) -> str:
    return text(value).strip()


def community(value: object) -> str:
    """Return a community's name as it is written, without a full stop after it. No name ends in one."""
    return word(value).removesuffix(".")


def plain_text(value: object) -> str:
    """Return a text without the differences that saving or retyping makes: spacing and letter forms."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).split())


def is_comment_label(title: object) -> bool:
    """Return whether a title is only the word "Comment", which some scripts give to every comment."""
    return (
        isinstance(title, str)
        and len(title) < LONGEST_LABEL
        and plain_text(title).lower().rstrip(".") == "comment"
    )


def user(value: object) -> str:
    return word(value).removeprefix("/").removeprefix("u/")


def identifier(value: object) -> str:
    """Return an id, with Reddit's prefix for its kind if it has one. A permalink stands for its item."""
    if isinstance(value, str) and value.isascii() and value.replace("_", "").isalnum():
        return value
    written = text(value).strip().removesuffix(".0")  # Dataframes turn numbers with gaps into floats.
    if ID.fullmatch(written):
        return written
    if link := permalink(written):
        return f"t1_{link.comment}" if link.comment else f"t3_{link.post}"
    raise ValueError(f"{reprlib.repr(value)} is not an id")


def fullname(value: object) -> str | None:
    """Return a name such as t3_x, or None for any other value."""
    return value.strip() if isinstance(value, str) and re.fullmatch(r"t[13]_\w+", value.strip()) else None


def kind(value: object) -> Kind | None:
    return KINDS.get(str(value).strip().lower())


def permalink(value: object) -> Permalink | None:
    found = PERMALINK.match(str(value).strip())
    if not found:
        return None
    community = f"u_{found['profile']}" if found["profile"] else found["community"]
    return Permalink(community or "", found["post"] or found["short"], found["comment"] or "")


def nested(value: object) -> object:
    """Return the list or object in a cell, which may be JSON or as Python prints it."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(value[:MAX_LITERAL_LENGTH])
    raise ValueError(f"{reprlib.repr(value)} is not JSON")


def flag(value: object) -> bool:
    written = str(value).strip().lower().removesuffix(".")
    if written in FLAGS:
        return FLAGS[written]
    if digit := FLAG_NUMBER.fullmatch(written):
        return digit[1] == "1"
    raise ValueError(f"{reprlib.repr(value)} is not true or false")


def flag_or_time(value: object) -> bool:
    """Like `flag`, but the time at which something happened is true too."""
    return bool(re.search(r"[1-9]", str(value))) or flag(value)


def flag_or_name(value: object) -> bool:
    """Like `flag`, but the name of whoever did something is true too."""
    with suppress(ValueError):
        return flag(value)
    return any(map(str.isalnum, str(value)))


def number(value: object) -> float:
    try:
        # Python would read 1_1, which is a comment's place in its thread, as 11.
        return float(str(value).replace("\N{MINUS SIGN}", "-").replace("_", " "))
    except ValueError:
        raise ValueError(f"{reprlib.repr(value)} is not a number") from None


def whole_number(value: object) -> int:
    if type(value) is int or (isinstance(value, str) and value.isdecimal()):
        return int(value)
    if rounded := ROUNDED_THOUSANDS.fullmatch(str(value).strip()):
        return round(1000 * float(rounded[1]))
    if isinstance(value, str) and THOUSANDS.fullmatch(value := value.strip()):
        if value.count(".") == 1 and value.endswith(".000"):
            raise ValueError(f"{value!r} may have decimals or thousands; write it without the point")
        value = re.sub(r"[,.'\s]", "", value)
    if not (result := number(value)).is_integer():
        raise ValueError(f"{reprlib.repr(value)} is not a whole number")
    return int(result)


def day_comes_first(value: object) -> bool | None:
    """Return True for a date like 31/01/2024, False for one like 01/31/2024, and otherwise None."""
    if not (isinstance(value, str) and (match := DAY_AND_MONTH.match(value))):
        return None
    if match[2] == "." or int(match[1]) > 12:
        return True
    return False if int(match[3]) > 12 else None


def moment(value: object, day_first: Callable[[str], bool]) -> float:
    """Return seconds since 1970. A time without a zone is UTC.

    `day_first` is asked about dates like 01/02/2024.
    """
    try:
        seconds = _seconds(value, day_first)
    except (ValueError, OverflowError):
        seconds = math.nan
    if not EARLIEST <= seconds < LATEST:
        raise ValueError(f"{reprlib.repr(value)} is not a date like 2024-01-31 18:00:00 or 1706724000")
    return seconds


def any_moment(value: object) -> float:
    """Like `moment`, for when it does not matter whether the day or the month comes first."""
    return moment(value, lambda _: True)


def possible_moments(
    value: object, orders: Callable[[str], Iterable[bool]] = lambda _: (True, False)
) -> list[float] | None:
    """Return the times that a value may mean, or None for a date alone or a placeholder such as -1.

    `orders` is asked about dates like 01/02/2024, and gives each possible answer to whether the day is first.
    """
    with suppress(ValueError):
        either = {True: any_moment(value), False: moment(value, lambda _: False)}
        if either[True] % 86_400:
            is_clear = either[True] == either[False]
            return [either[True]] if is_clear else [either[order] for order in orders(str(value))]
    return None


def _seconds(value: object, day_first: Callable[[str], bool]) -> float:
    written = str(value).strip()
    if EPOCH.fullmatch(written):
        return float(written)
    if re.fullmatch(r"\d{1,3}([,\s]\d{3}){3}", written):
        written = re.sub(r"\D", "", written)
    if re.fullmatch(r"\d+([.,]\d*)?([eE]\+?\d+)?", written) and not re.fullmatch(r"\d{8}", written):
        if re.fullmatch(r"\d[.,]\d{1,5}E\+\d+", written):
            raise ValueError("a spreadsheet has rounded the time away")
        return _from_count(float(written.replace(",", ".")))
    try:
        when = datetime.fromisoformat(written)
    except ValueError:
        match = DAY_AND_MONTH.match(written)
        first = day_comes_first(written)
        is_unclear = match and first is None and int(match[1]) != int(match[3])
        may_start_with_year = first and SHORT_YEAR.match(written)
        if is_unclear or may_start_with_year:
            first = day_first(written)
        # dateutil would read GMT+0100, as JavaScript writes it, as an hour behind.
        written = re.sub(r"(?:GMT|UTC)([-+][\d:]+)( \(.*\))?", r"\1", written[:100])
        # The default makes a date without a year fall out of range, instead of into this year.
        when = parser.parse(written, default=YEAR_ONE, dayfirst=bool(first), tzinfos=_zone)
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()


def _from_count(count: float) -> float:
    if count < 100_000:
        return float(round((count - SPREADSHEET_DAYS_TO_1970) * 86_400))
    return next((count / unit for unit in (1, 1e3, 1e6, 1e9) if count / unit < LATEST), math.nan)


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError("names like CST mean several zones")
    return offset_s
