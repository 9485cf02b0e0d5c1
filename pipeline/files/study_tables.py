"""Reading the tables that studies take: checked columns, daily series and votes."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import polars as pl

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.files.columns import is_date_column
from pipeline.files.dates import DateOrder
from pipeline.files.sources import Source, find_files
from pipeline.names import community_name

T = TypeVar("T")
UTC_OFFSET = r"(:\d\d(\.\d+)?) ?[-+]\d\d(:?\d\d)?$"
VOTE_KEY = ["user", "subreddit", "post"]
DIRECTIONS = {
    **dict.fromkeys(["1", "+1", "up", "upvote", "upvoted", "true"], 1),
    **dict.fromkeys(["-1", "down", "downvote", "downvoted", "false"], -1),
    "0": 0,
}


def column(table: pl.DataFrame, *names: str) -> pl.Series:
    """Return the first of these columns that the table has. Raises UpdraftError if it has an empty cell."""
    for name in map(values.column_name, names):
        if name in table.columns:
            if gaps := table[name].is_null().arg_true().to_list():
                raise UpdraftError(
                    f"{name} is empty in data row {gaps[0] + 1:,} ({len(gaps):,} in all). "
                    "Fill or remove such rows."
                )
            return table[name]
    raise UpdraftError(
        f"There is no column {names[0]!r}. The table has {', '.join(map(repr, table.columns[:30]))}."
    )


def numbers(table: pl.DataFrame, name: str) -> pl.Series:
    found = column(table, name)
    if not found.dtype.is_numeric():
        raise UpdraftError(f"{found.name} must hold numbers.")
    if infinite := found.is_infinite().arg_true().to_list():
        raise UpdraftError(
            f"{found.name} must hold numbers, but is infinite in data row {infinite[0] + 1:,}."
        )
    return found.cast(pl.Float64)


def as_text(found: pl.Series) -> pl.Series:
    """Return a column as text, with a spreadsheet's 1.0 as "1"."""
    text = found.cast(pl.String)
    return text.str.strip_suffix(".0") if found.dtype.is_float() else text


def coded(found: pl.Series, meanings: Mapping[str, T]) -> pl.Series:
    written = as_text(found).str.to_lowercase().str.replace("\N{MINUS SIGN}", "-", literal=True)
    if unknown := (~written.is_in(list(meanings))).arg_true().to_list():
        raise UpdraftError(
            f"{found.name} is {written[unknown[0]][:40]!r} in data row {unknown[0] + 1:,}. "
            f"Write one of: {', '.join(meanings)}."
        )
    return written.replace_strict(dict(meanings))


def daily_series(table: pl.DataFrame, path: Path, name: str, value: str) -> list[tuple[str, int, float]]:
    """Return each row of a table of dated values as a name, a day since the epoch and a value."""
    # The day is the one written. In UTC, a change of the clocks would give one day two rows, or none.
    written = column(table, "date", "day", *filter(is_date_column, table.columns))
    dates = as_text(written).str.replace(UTC_OFFSET, "$1")
    day_first = DateOrder(Source(find_files([path])[0]), dates.name.__eq__)
    try:
        days = {
            date: int(values.moment(date, day_first) // DAY) for date in dates.unique(maintain_order=True)
        }
    except ValueError as error:
        raise UpdraftError(f"{dates.name}: {error}") from None
    rows = zip(as_text(column(table, name)), dates, numbers(table, value), strict=True)
    return [(series, days[date], amount) for series, date, amount in rows]


def votes_in(*tables: pl.DataFrame) -> pl.DataFrame:
    """Return the columns user, subreddit, post and up. Of a user's votes on one post, the last counts."""
    votes = pl.concat(map(_vote_rows, tables)).unique(VOTE_KEY, keep="last").filter(pl.col("vote") != 0)
    return votes.select(*VOTE_KEY, up=pl.col("vote") > 0).sort(VOTE_KEY)


def _vote_rows(table: pl.DataFrame) -> pl.DataFrame:
    """Return a table's votes as 1, -1 or 0. In a table with no other downvotes, a 0 is a downvote."""
    subreddits = as_text(column(table, "subreddit", "community"))
    try:
        names = {
            written: community_name(values.community(written))
            for written in subreddits.unique(maintain_order=True)
        }
    except ValueError as error:
        raise UpdraftError(f"subreddit: {error}.") from None
    votes = pl.DataFrame(
        {
            "user": user_names(as_text(column(table, "user", "username", "user_id", "voter"))),
            "post": as_text(column(table, "post", "post_id", "submission_id", "submission")).str.strip_prefix(
                "t3_"
            ),
            "subreddit": subreddits.replace_strict(names),
            "vote": coded(column(table, "vote", "direction"), DIRECTIONS),
        }
    )
    return votes if (votes["vote"] < 0).any() else votes.with_columns(pl.col("vote").replace(0, -1))


def user_names(names: pl.Series) -> pl.Series:
    return names.str.to_lowercase().str.replace(r"^/?u/", "")
