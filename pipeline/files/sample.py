"""What the values in a file's first rows show about its columns."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from pipeline.files import values
from pipeline.files.columns import FIELDS, is_date_column, owner_of
from pipeline.files.rows import ItemRow

CLOCK_TIME = re.compile(r"(?:1899-12-31 )?(\d\d?:\d\d[\d:.]*( ?[AaPp][Mm])?)")  # Excel adds that date.
MIDNIGHT = re.compile(r"[ T]00:00(:00)?$")


class Sample:
    def __init__(self, rows: Sequence[ItemRow]) -> None:
        self.rows = rows
        self.columns = list(dict.fromkeys(column for row in rows for column in row.columns))
        self.fits = cache(self._fits)
        self.clock_column = cache(self._clock_column)

    def filled(self, column: str) -> list[object]:
        """Return the cells of a column that are not blank."""
        return [row.cells[column] for row in self.rows if not values.is_blank(row.cells.get(column))]

    def holds_numbers(self, column: str) -> bool:
        return all(_parses(values.number, value) for value in self.filled(column))

    def lacks_time_of_day(self, column: str) -> bool:
        return self._holds_dates_only(column) and not self.clock_column(column)

    def _fits(self, field: str, column: str) -> bool:
        """Return whether a column's values can be this field's. Reddit's own names are always believed."""
        if column == field or not (filled := self.filled(column)):
            return True
        if field in ("title", "selftext", "body") and self.holds_numbers(column):
            return False
        parsed = sum(_parses(FIELDS[field].parse, value) for value in filled)
        # A column of links holds some permalinks too: those of text posts, and links to other threads.
        if field == "permalink" and parsed < sum("/" in str(value) for value in filled):
            return False
        return 2 * parsed >= len(filled)

    def _clock_column(self, date_column: str) -> str | None:
        """Return the column with the time of day, where another has only the date."""
        if not self._holds_dates_only(date_column):
            return None
        for column in filter(is_date_column, self.columns):
            is_clock = any(CLOCK_TIME.fullmatch(str(value).strip()) for value in self.filled(column))
            if is_clock and owner_of(column) == owner_of(date_column):
                return column
        return None

    def _holds_dates_only(self, column: str) -> bool:
        dates = [MIDNIGHT.sub("", str(value)) for value in self.filled(column)]
        return not self.holds_numbers(column) and not any(":" in date for date in dates)


def join_date_and_time(date: object, time: object) -> str:
    """Return the cells of a date column and its clock column as one text."""
    written = "" if values.is_blank(time) else str(time).strip()
    clock = CLOCK_TIME.fullmatch(written)
    return f"{MIDNIGHT.sub('', str(date))} {clock[1] if clock else written}"


def _parses(parse: Callable[[Any], object], value: object) -> bool:
    try:
        return parse(value) is not None
    except ValueError:
        return False
