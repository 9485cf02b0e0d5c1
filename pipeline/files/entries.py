"""From a file's rows to entries: items as the file shows them, with typed fields."""

import ast
import json
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from pipeline.files import values
from pipeline.files.reddit import Fields
from pipeline.files.rows import DateOrder, named, read_rows
from pipeline.files.sources import Source
from pipeline.files.values import ALIASES, EARLIEST, LATEST, is_blank
from pipeline.names import community_name

Count = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
Seconds = Annotated[float, Meta(ge=0, lt=LATEST)]


class EarlyReading(Struct, gc=False):
    age_s: Seconds
    score: Count | None = None
    num_comments: Count | None = None
    upvote_ratio: Annotated[float, Meta(ge=0, le=1)] | None = None


class SecondLook(Struct, gc=False):
    """Arctic Shift reads each item when it is new, and again a day or two later for its score."""

    retrieved_2nd_on: Seconds | None = None
    was_deleted_later: bool | None = None


class Entry(Fields, gc=False):
    score: Count | None = None
    num_comments: Count | None = None
    readings: list[EarlyReading] | None = None
    score_hidden: bool | None = None
    edited: bool | float | None = None
    removed: bool | None = None
    spam: bool | None = None
    removed_by_category: str | None = None
    banned_by: str | bool | None = None
    retrieved_on: Seconds | None = None
    retrieved_utc: Seconds | None = None
    meta: SecondLook | None = field(default=None, name="_meta")
    replies: str | None = None  # A tree of replies does not fit, so its line is taken apart as rows.


def _nested(value: object) -> object:
    """A list or object in a cell, as JSON or as Python prints it."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(value[:100_000])
    raise ValueError(f"{reprlib.repr(value)} is not JSON")


def _word(value: object) -> str:
    return values.text(value).strip()


# "None" and "N/A" are real comments and names, so in these columns only an empty cell is blank.
FREE_TEXT = frozenset(["id", "subreddit", "author", "title", "selftext", "body", "link_flair_text"])
PARSERS: dict[str, Callable[[object], object]] = {
    **dict.fromkeys(["title", "selftext", "body", "link_flair_text"], values.text),
    **dict.fromkeys(["id", "subreddit", "author", "url", "domain", "link_id", "parent_id"], _word),
    **dict.fromkeys(["score", "num_comments"], values.whole_number),
    **dict.fromkeys(["score_hidden", "edited", "removed", "spam", "banned_by"], values.flag),
    **dict.fromkeys(["readings", "meta"], _nested),
    "removed_by_category": _word,
}
# In a comment's row, a title and a post's id describe its post.
POST_COLUMNS: dict[str, tuple[str, ...]] = {"id": ("id", "post_id", "submission_id")}
COMMENT_COLUMNS = {
    "id": ("comment_id", "id"),
    "link_id": ("link_id", "post_id", "submission_id"),
    "title": (),
}
TIMES = ("created_utc", "retrieved_on", "retrieved_utc")
COLUMNS = frozenset(["name", *PARSERS, *TIMES, *(alias for aliases in ALIASES.values() for alias in aliases)])
_decode = msgspec.json.Decoder(Entry, strict=False).decode


def read_entries(source: Source) -> Iterator[Entry]:
    day_first = DateOrder(source)
    shortcut = _from_line if _has_reddits_names(source, day_first) else lambda _: None
    for row in read_rows(source, COLUMNS, shortcut):
        if isinstance(row, Entry):
            yield row
            continue
        try:
            yield entry_from(row[1], day_first)
        except ValueError as error:
            source.reject(row[0], error)


def entry_from(row: Mapping[str, object], day_first: DateOrder, **defaults: object) -> Entry:
    fields: dict[str, Any] = defaults
    if str(row.get("name")).startswith(("t1_", "t3_")):
        fields["id"] = row["name"]
    if row.get("date") and ":" in str(row.get("time")):
        # A spreadsheet gives a date the time 00:00:00, and a time the date 1899-12-31.
        day, time = str(row["date"]).removesuffix(" 00:00:00"), str(row["time"]).removeprefix("1899-12-31 ")
        row = {**row, "date": f"{day} {time}"}
    prefixes = str(row.get("name"))[:3], str(row.get("id"))[:3]
    comment = "t1_" in prefixes or "title" not in row or not is_blank(row.get("comment_id"))
    for name, column, parse, free in _plan(tuple(row), day_first, comment):
        value = row[column]
        if value is None or (value != value if free else is_blank(value)):  # Only NaN differs from itself.
            continue
        try:
            if value != "" or name not in defaults:
                fields[name] = parse(value)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None
    if missing := [name for name in ("id", "subreddit", "created_utc") if not fields.get(name)]:
        raise ValueError(f"no {' or '.join(missing)}")
    return _checked(msgspec.convert(fields, Entry, strict=False))


@lru_cache(maxsize=256)
def _plan(
    columns: tuple[str, ...], day_first: DateOrder, comment: bool
) -> list[tuple[str, str, Callable[[object], object], bool]]:
    """For each field in these columns: its name, its column, its parser and whether it is free text."""
    names = {name: (name, *aliases) for name, aliases in ALIASES.items()}
    names |= COMMENT_COLUMNS if comment else POST_COLUMNS
    plan = []
    for name, parse in (
        PARSERS | dict.fromkeys(TIMES, lambda value: values.moment(value, day_first))
    ).items():
        if column := next((c for c in names.get(name, (name,)) if c in columns), None):
            plan.append(("_meta" if name == "meta" else name, column, parse, name in FREE_TEXT))
    return plan


def _from_line(line: bytes) -> Entry | None:
    """A line exactly as Reddit writes it, at speed. Any other is left to `entry_from`."""
    try:
        entry = _decode(line)
        usual = entry.score is not None and EARLIEST <= entry.created_utc < LATEST and not entry.replies
        return _checked(entry) if usual else None
    except (ValueError, RecursionError):
        return None


def _has_reddits_names(source: Source, day_first: DateOrder) -> bool:
    """Whether `_from_line`, which knows no field by another name, misses nothing in the first lines."""
    with Source(source.path).open() as stream:
        lines = stream.peek().splitlines()[:100]
    for line in lines:
        with suppress(ValueError, RecursionError):
            if quick := _from_line(line):
                full = entry_from(named(json.loads(line)), day_first)
                if (quick.item(), quick.num_comments) != (full.item(), full.num_comments):
                    return False
    return True


def _checked(entry: Entry) -> Entry:
    entry.subreddit = community_name(entry.subreddit)
    if not entry.id.isalnum():
        if not (match := re.fullmatch(r"(?:t[13]_)?([\w-]+)", entry.id.strip())):
            raise ValueError(f"id: {reprlib.repr(entry.id)} is not an id")
        entry.id = match[1]
    if entry.title is None and entry.body is None:
        raise ValueError("no title or body")
    if entry.link_id and "_" not in entry.link_id:
        entry.link_id = "t3_" + entry.link_id
    if entry.parent_id and "_" not in entry.parent_id:
        entry.parent_id = ("t3_" if entry.link_id == "t3_" + entry.parent_id else "t1_") + entry.parent_id
    return entry
