"""Files as dataframes, for the studies."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.files.dates import DateOrder
from pipeline.files.documents import WRAPPER_COMMUNITY
from pipeline.files.rows import read_rows
from pipeline.files.sources import Row, Source, find_files

MAX_TABLE_CELLS = 10_000_000
MAX_CLASSES = 50
TEXT_COLUMNS = frozenset(["id", "name", "author", "user", "post", "subreddit", "title", "selftext", "body"])
WHOLE = r"^-?(\d+|[1-9]\d{0,2}([,.]\d{3})+)$"
SHORT_OR_POINTED = r"^-?(0|[1-9]\d{0,2}(\.\d{3})?)$"
TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


class Notation(NamedTuple):
    """A way to write numbers."""

    pattern: str
    thousands: str  # A pattern for the mark between them.
    decimal: str

    def fits(self, cells: pl.Series) -> bool:
        return cells.str.contains(self.pattern).all()

    def read(self, cells: pl.Series) -> pl.Series:
        """Return the numbers in some cells, with null for whatever is not one."""
        plain = cells.str.replace_all(self.thousands, "").str.replace(self.decimal, ".", literal=True)
        whole, real = plain.cast(pl.Int64, strict=False), plain.cast(pl.Float64, strict=False)
        return whole if whole.null_count() == real.null_count() else real


NOTATIONS = [
    Notation(r"^[-+]?(\d+|[1-9]\d{0,2}([,\s]\d{3})+)(\.\d+)?$", r"[,\s]", "."),
    Notation(r"^[-+]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?$", r"[.\s]", ","),
]


def read_table(path: Path) -> pl.DataFrame:
    """Return any table, with names in snake case, numbers as numbers and `created_utc` as seconds.

    A bad row is an error, since a dataframe has nowhere to count it.
    """
    source = Source(_one_file(path))
    texts, places = _read_as_text(source)
    last = texts.tail(1)
    ends_with_totals = texts.height > 1 and TOTAL.fullmatch(last.item(0, 0) or "")
    if ends_with_totals:
        texts = texts.head(-1)
    notations = _notations_in(column for column in texts if not _is_text(column))
    table = pl.DataFrame(_typed(column, notations, source, places) for column in texts)
    if ends_with_totals and not _has_a_sum(last, table):
        raise UpdraftError(f"{path}, {places[-1]}: a row of totals is not data. Remove it.")
    return table


def _read_as_text(source: Source) -> tuple[pl.DataFrame, list[str]]:
    """Return a file's cells, with null for empty ones, and the place of each row."""
    path = source.path
    places: list[str] = []
    columns: dict[str, list[str | None]] = {}
    rows: Iterator[Row] = read_rows(source)
    for place, row in rows:
        row.pop(WRAPPER_COMMUNITY, None)
        for name, value in row.items():
            column = columns.setdefault(name, [])
            column.extend([None] * (len(places) - len(column)))
            column.append(_as_text(value))
        places.append(place)
        if len(places) * len(columns) > MAX_TABLE_CELLS:
            raise UpdraftError(f"{path} has over {MAX_TABLE_CELLS:,} cells. Use a sample of it.")
    if source.problems or not columns:
        raise UpdraftError(f"{path}: {source.problems or 'no rows'}")
    texts = pl.DataFrame(
        pl.Series(name, cells + [None] * (len(places) - len(cells)), pl.String).str.normalize("NFKC")
        for name, cells in columns.items()
    )
    return texts, places


def _as_text(value: object) -> str | None:
    """Return a cell as text, or None if it is empty or NaN."""
    if value is None or value != value:
        return None
    text = str(value).strip()
    if isinstance(value, float | Decimal) and re.search(r"\.\d{3}$", text):
        return text + "0"  # The file stores a number, so this point cannot mark thousands.
    return text or None


def _one_file(path: Path) -> Path:
    files = find_files([path])
    if len(files) > 1:
        raise UpdraftError(f"{path} names {len(files)} files, but a table is one file.")
    return files[0]


def _has_a_sum(row: pl.DataFrame, table: pl.DataFrame) -> bool:
    """Return whether some cell of a row of text is the sum of its column in the table."""
    return any(
        math.isclose(total, column.sum())
        for column in table
        if column.dtype.is_numeric()
        for notation in NOTATIONS
        for total in notation.read(row[column.name]).drop_nulls()
    )


def _notations_in(columns: Iterable[pl.Series]) -> list[Notation]:
    """Return the one notation that some column proves, as 0.5 or 1.234,5 does. Otherwise return all."""
    fitting = [[each for each in NOTATIONS if each.fits(cells)] for cells in map(_without_blanks, columns)]
    proved = {notations[0] for notations in fitting if len(notations) == 1}
    return list(proved) if len(proved) == 1 else NOTATIONS


def _is_text(column: pl.Series) -> bool:
    return column.name in TEXT_COLUMNS or column.name.endswith("_id")


def _without_blanks(column: pl.Series) -> pl.Series:
    return column.set(column.str.to_lowercase().is_in(values.BLANKS).fill_null(False), None)


def _typed(column: pl.Series, notations: Sequence[Notation], source: Source, places: list[str]) -> pl.Series:
    if column.name.endswith("_id"):
        column = column.str.replace(r"^(\d+)\.0$", "$1")  # Dataframes turn numbers with gaps into floats.
        return column if column.str.contains(r"[^0-9]|^0.|.{19}").any() else column.cast(pl.Int64)
    if _is_text(column):
        return column
    cells = _without_blanks(column)
    if column.name in ("created_utc", "created", "created_at"):
        return _parsed(cells, partial(values.moment, day_first=DateOrder(source)), source, places)
    # These hold whole numbers, so a mark is between thousands unless the table proves otherwise.
    is_proved = len(notations) == 1 and notations[0].fits(cells)
    if column.name in ("score", "num_comments") and not is_proved and cells.str.contains(WHOLE).all():
        return _parsed(cells, values.whole_number, source, places)
    return _numbers_or_labels(column, notations, source, places)


def _numbers_or_labels(
    column: pl.Series, notations: Sequence[Notation], source: Source, places: list[str]
) -> pl.Series:
    cells = _without_blanks(column)
    if len(notations) == 1 and notations[0].fits(cells):
        return notations[0].read(cells)
    # Whole numbers among others with exactly three decimals, such as 652 and 1.371, are in doubt.
    doubtful = (
        cells.str.contains(SHORT_OR_POINTED).all() and cells.str.contains(r"\.").drop_nulls().n_unique() == 2
    )
    for dtype in (pl.Int64, pl.Float64):
        if (plain := cells.cast(dtype, strict=False)).null_count() == cells.null_count() and not doubtful:
            return plain
    readings = [notation.read(cells) for notation in notations if notation.fits(cells)]
    if len(readings) == 2 and not readings[0].equals(readings[1]):
        at, reason = (readings[0] != readings[1]).arg_true()[0], "may have decimals or thousands"
    elif readings:
        return readings[0]
    elif plain.count() >= 0.9 * cells.count():
        at, reason = (plain.is_null() & cells.is_not_null()).arg_true()[0], "is not a number like the rest"
    else:
        return _labels(column)
    raise UpdraftError(
        f"{source.path}, {places[at]}: {column.name}: {cells[at][:40]!r} {reason}. Write it like 1234.5."
    )


def _labels(column: pl.Series) -> pl.Series:
    """Where a column holds a few classes, give "top" and "Top." the commonest spelling."""
    if column.n_unique() > MAX_CLASSES:
        return column
    keys = column.str.to_lowercase().str.strip_chars_end(".")
    spellings = column.to_frame("label").select(pl.col("label").mode().min().over(keys))
    return spellings.to_series().alias(column.name)


def _parsed(cells: pl.Series, parse: Callable[[str], float], source: Source, places: list[str]) -> pl.Series:
    def parsed(place: str, cell: str | None) -> float | None:
        try:
            return None if cell is None else parse(cell)
        except ValueError as error:
            raise UpdraftError(f"{source.path}, {place}: {cells.name}: {error}") from error

    return pl.Series(cells.name, list(map(parsed, places, cells)), strict=False)
