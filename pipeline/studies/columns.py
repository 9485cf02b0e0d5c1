"""The columns of a user's table, checked for what a study needs of them."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import polars as pl

from pipeline.clock import DAY
from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.files.rows import DateOrder
from pipeline.files.sources import Source, find_files
from pipeline.studies.result import printable

T = TypeVar("T")
UTC_OFFSET = r"(:\d\d(\.\d+)?) ?[-+]\d\d(:?\d\d)?$"


def column(table: pl.DataFrame, *names: str) -> pl.Series:
    """The first of these columns that the table has. It must have no gaps."""
    for name in map(values.column_name, names):
        if name in table.columns:
            if gaps := table[name].is_null().arg_true().to_list():
                raise UpdraftError(
                    f"{name} is empty in data row {gaps[0] + 1:,} ({len(gaps):,} in all). "
                    "Fill or remove such rows."
                )
            return table[name]
    raise UpdraftError(
        printable(f"There is no column {names[0]!r}. The table has {', '.join(table.columns[:30])}.")
    )


def numbers(table: pl.DataFrame, name: str) -> pl.Series:
    found = column(table, name)
    if not found.dtype.is_numeric() or not found.is_finite().all():
        raise UpdraftError(f"{found.name} must hold numbers, and finite ones.")
    return found.cast(pl.Float64)


def as_text(found: pl.Series) -> pl.Series:
    """A spreadsheet's 1.0 reads as 1."""
    text = found.cast(pl.String)
    return text.str.strip_suffix(".0") if found.dtype.is_float() else text


def coded(found: pl.Series, meanings: Mapping[str, T]) -> pl.Series:
    written = as_text(found).str.to_lowercase().str.replace("\N{MINUS SIGN}", "-", literal=True)
    if strange := (~written.is_in(list(meanings))).arg_true().to_list():
        raise UpdraftError(
            f"{found.name} is {written[strange[0]][:40]!r} in data row {strange[0] + 1:,}. "
            f"Write one of: {', '.join(meanings)}."
        )
    return written.replace_strict(dict(meanings))


def daily_series(table: pl.DataFrame, path: Path, name: str, value: str) -> pl.DataFrame:
    """A table of dated values, as `trends.study_series` takes it."""
    # The day is the one written. In UTC, a change of the clocks would give one day two rows, or none.
    dates = as_text(column(table, "date", "day", *values.DATE_COLUMNS)).str.replace(UTC_OFFSET, "$1")
    day_first = DateOrder(Source(find_files([path])[0]))
    try:
        days = {
            date: int(values.moment(date, day_first) // DAY) for date in dates.unique(maintain_order=True)
        }
    except ValueError as error:
        raise UpdraftError(f"{dates.name}: {error}") from None
    return pl.DataFrame(
        {
            "name": as_text(column(table, name)),
            "day": [days[date] for date in dates],
            "value": numbers(table, value),
        }
    )
