"""Files as dataframes, for the studies."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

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
# Ways to write a number: the pattern, the mark between thousands, the decimal mark.
NOTATIONS = [
    (r"^[-+]?(\d+|[1-9]\d{0,2}([,\s]\d{3})+)(\.\d+)?$", r"[,\s]", "."),
    (r"^[-+]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?$", r"[.\s]", ","),
]
WHOLE = r"^-?(\d+|[1-9]\d{0,2}([,.]\d{3})+)$"
SHORT_OR_POINTED = r"^-?(0|[1-9]\d{0,2}(\.\d{3})?)$"


def read_table(path: Path) -> pl.DataFrame:
    """Return any table, with names in snake case, numbers as numbers and `created_utc` as seconds.

    A bad row is an error, since a dataframe has nowhere to count it.
    """
    source = Source(_one_file(path))
    places: list[str] = []
    columns: dict[str, list[str | None]] = {}
    rows: Iterator[Row] = read_rows(source)
    for place, row in rows:
        row.pop(WRAPPER_COMMUNITY, None)
        for name, value in row.items():
            column = columns.setdefault(name, [])
            column.extend([None] * (len(places) - len(column)))
            column.append(None if value is None or value != value else str(value).strip() or None)
        places.append(place)
        if len(places) * len(columns) > MAX_TABLE_CELLS:
            raise UpdraftError(f"{path} has over {MAX_TABLE_CELLS:,} cells. Use a sample of it.")
    if places and re.fullmatch(r"(grand )?totals?:?", str(next(iter(row.values()), "")).strip().lower()):
        source.reject(places[-1], "a row of totals is not data; remove it")
    if source.problems or not places:
        raise UpdraftError(f"{path}: {source.problems or 'no rows'}")
    return pl.DataFrame(
        _typed(pl.Series(name, cells + [None] * (len(places) - len(cells)), pl.String), source, places)
        for name, cells in columns.items()
    )


def _one_file(path: Path) -> Path:
    files = find_files([path])
    if len(files) > 1:
        raise UpdraftError(f"{path} names {len(files)} files, but a table is one file.")
    return files[0]


def _typed(column: pl.Series, source: Source, places: list[str]) -> pl.Series:
    column = column.str.normalize("NFKC")
    if column.name in TEXT_COLUMNS or (column.name.endswith("_id") and column.str.contains(r"\D|^0.").any()):
        return column
    cells = column.set(column.str.to_lowercase().is_in(values.BLANKS).fill_null(False), None)
    if column.name in ("created_utc", "created", "created_at"):
        return _parsed(cells, partial(values.moment, day_first=DateOrder(source)), source, places)
    if column.name in ("score", "num_comments") and cells.str.contains(WHOLE).all():
        return _parsed(cells, values.whole_number, source, places)
    # Whole numbers among others with exactly three decimals, such as 652 and 1.371, are in doubt.
    doubtful = (
        cells.str.contains(SHORT_OR_POINTED).all() and cells.str.contains(r"\.").drop_nulls().n_unique() == 2
    )
    for dtype in (pl.Int64, pl.Float64):
        if (plain := cells.cast(dtype, strict=False)).null_count() == cells.null_count() and not doubtful:
            return plain
    readings = [
        cells.str.replace_all(thousands, "")
        .str.replace(decimal, ".", literal=True)
        .cast(pl.Float64, strict=False)
        for pattern, thousands, decimal in NOTATIONS
        if cells.str.contains(pattern).all()
    ]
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
