"""Deciding whether a file's dates, such as 01/02/2024, have the day or the month first."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.files.columns import is_date_column, is_read_time_column
from pipeline.files.rows import read_rows, with_replies
from pipeline.files.sources import Row, Source

# With no day above 12, the wrong order turns a few days into as many months. That is believed only
# of so many different times, and where one order gives a period so many times as long as the other.
ENOUGH_TIMES = 20
LONGER_BY = 5


class DateOrder:
    """Called with a date that could be read both ways, returns whether its file has the day first.

    Reads the whole file at the first call. Raises UpdraftError if the file does not settle it.
    """

    def __init__(self, source: Source, is_date: Callable[[str], bool] = is_date_column) -> None:
        self._source = source
        self._is_date = is_date

    def __call__(self, written: str) -> bool:
        day_first, *others = self.possible(written)
        if others:
            raise UpdraftError(
                f"{self._source.path}: {written!r} may have the day or the month first. "
                "Write dates like 2024-01-31."
            )
        return day_first

    def possible(self, written: str) -> tuple[bool, ...]:
        """Return the answer, or both answers if the file does not settle it."""
        if not self._source.day_first:
            self._source.day_first = self._decide(written)
        return self._source.day_first

    def _decide(self, written: str) -> tuple[bool, ...]:
        proofs: set[bool | None] = set()
        unclear: set[str] = set()
        ends: set[tuple[str, ...]] = set()  # The first and last numbers of dates such as 23-11-14.
        for column, date in self._dates():
            if short := values.SHORT_YEAR.match(date):
                ends.add(short.groups())
            proofs.add(values.day_comes_first(date))
            if proofs == {None} and ":" in date and self._is_date(column):
                unclear.add(date)
        # Days vary more than years. A day in the middle, as in 11/25/23, rules the year out of first place.
        if False not in proofs and len({last for _, last in ends}) > len({first for first, _ in ends}):
            raise UpdraftError(
                f"{self._source.path}: {written!r} seems to have the year first. Write dates like 2024-01-31."
            )
        proofs.discard(None)
        if len(proofs) == 1:
            return (True in proofs,)
        if not proofs and len(unclear) >= ENOUGH_TIMES:
            by_day, by_month = _period_s(unclear, day_first=True), _period_s(unclear, day_first=False)
            if max(by_day, by_month) > LONGER_BY * min(by_day, by_month):
                first = "day" if by_day < by_month else "month"
                self._source.warn(
                    f"Dates such as {written!r} were read with the {first} first, "
                    "since the other way would leave long gaps between the items."
                )
                return (by_day < by_month,)
        return True, False

    def _dates(self) -> Iterator[tuple[str, str]]:
        """Yield the column and text of each time of posting or reading that starts with a day and month."""
        again = Source(self._source.path)
        rows: Iterator[Row] = read_rows(again)
        for place, cells in rows:
            for row in with_replies(again, place, cells):
                for column, value in row.cells.items():
                    is_written_so = isinstance(value, str) and values.DAY_AND_MONTH.match(value)
                    if is_written_so and (self._is_date(column) or is_read_time_column(column)):
                        yield column, str(value)


def _period_s(dates: set[str], *, day_first: bool) -> float:
    times = []
    for date in dates:
        with suppress(ValueError):
            times.append(values.moment(date, lambda _: day_first))
    return max(times, default=0) - min(times, default=0)
