"""What the values in some of a file's rows show about its columns."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from pipeline.files import values
from pipeline.files.columns import FIELDS, is_date_column, matches, owner_of
from pipeline.files.rows import ItemRow

CLOCK_TIME = re.compile(r"(?:1899-12-31 )?(\d\d?:\d\d[\d:.]*( ?[AaPp][Mm])?)")  # Excel adds that date.
MIDNIGHT = re.compile(r"[ T]00:00(:00)?$")
# How these fields are read depends on their values, so a sample must hold some.
JUDGED_FIELDS = frozenset(["id", "link_id", "parent_id", "created_utc", "body"])


class Sample:
    def __init__(self, rows: Sequence[ItemRow]) -> None:
        self.rows = rows
        self.columns = list(dict.fromkeys(column for row in rows for column in row.columns))
        self.fits = cache(self._fits)
        self.clock_column = cache(self._clock_column)
        self._unseen = lru_cache(maxsize=256)(self._unseen_columns)

    def covers(self, row: ItemRow) -> bool:
        """Return whether the sample has values in each column that says what this row is, and when."""
        unseen = self._unseen(row.columns)
        return not unseen or all(values.is_blank(row.cells[column]) for column in unseen)

    def filled(self, column: str) -> list[object]:
        """Return the cells of a column that are not blank."""
        return [row.cells[column] for row in self.rows if not values.is_blank(row.cells.get(column))]

    def holds_numbers(self, column: str) -> bool:
        return all(_parses(values.number, value) for value in self.filled(column))

    def lacks_time_of_day(self, column: str) -> bool:
        return self._holds_dates_only(column) and not self.clock_column(column)

    def _unseen_columns(self, columns: tuple[str, ...]) -> list[str]:
        judged = (c for c in columns if any(match.field in JUDGED_FIELDS for match in matches(c)))
        return [column for column in judged if not self.filled(column)]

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
        if not any(map(_is_date_alone, self.filled(date_column))):
            return None
        for column in filter(is_date_column, self.columns):
            is_clock = any(CLOCK_TIME.fullmatch(str(value).strip()) for value in self.filled(column))
            if is_clock and owner_of(column) == owner_of(date_column):
                return column
        return None

    def _holds_dates_only(self, column: str) -> bool:
        return not self.holds_numbers(column) and not any(map(_has_time_of_day, self.filled(column)))


def join_date_and_time(date: object, time: object) -> object:
    """Return the cells of a date column and its clock column as one text, unless the first has a time too."""
    if not _is_date_alone(date):
        return date
    written = "" if values.is_blank(time) else str(time).strip()
    clock = CLOCK_TIME.fullmatch(written)
    return f"{MIDNIGHT.sub('', str(date))} {clock[1] if clock else written}"


def _has_time_of_day(value: object) -> bool:
    return ":" in MIDNIGHT.sub("", str(value))


def _is_date_alone(value: object) -> bool:
    return not _has_time_of_day(value) and not _parses(values.number, value)


def _parses(parse: Callable[[Any], object], value: object) -> bool:
    try:
        return parse(value) is not None
    except ValueError:
        return False
