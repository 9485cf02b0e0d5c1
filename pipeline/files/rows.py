"""Any supported file as rows of named values, each with its place in the file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.files.columns import REPLIES
from pipeline.files.documents import flatten, json_rows, looks_like_json, unwrap
from pipeline.files.sources import Row, Source
from pipeline.files.spreadsheets import csv_rows, xlsx_rows

T = TypeVar("T")
PARQUET_BATCH_ROWS = 50_000


class ItemRow:
    """The cells of one post or comment. `parent` is the row that it was nested in, if any."""

    __slots__ = ("cells", "columns", "fields", "parent", "place")

    def __init__(self, place: str, cells: dict[str, object], parent: "ItemRow | None" = None) -> None:
        self.place = place
        self.cells = cells
        self.columns = tuple(cells)
        self.parent = parent
        self.fields: dict[str, Any] = {}  # Filled once the row is read, for the rows nested in it.


def read_rows(
    source: Source,
    is_wanted: Callable[[str], bool] = lambda _column: True,
    shortcut: Callable[[bytes], T | None] = lambda _line: None,
) -> Iterator[Row | T]:
    """Yield a file's rows. Unwanted columns may be left out. `shortcut` may read a JSON line itself."""
    if source.format == "xlsx":
        yield from xlsx_rows(source)
    elif source.format == "parquet":
        yield from _parquet_rows(source, is_wanted)
    else:
        with source.open() as file:
            if source.format == "json" or (not source.format and looks_like_json(file.head)):
                yield from json_rows(source, file, shortcut)
            else:
                yield from csv_rows(source, file)


def with_replies(source: Source, place: str, cells: dict[str, object]) -> Iterator[ItemRow]:
    """Yield a row, then the comments nested in it at any depth, each after its parent."""
    pending = [ItemRow(place, cells)]
    count = 0
    while pending:
        row = pending.pop()
        replies = []
        for column in _reply_columns(row.columns):
            nested = _nested_value(row.cells[column])
            if nested is None:
                continue
            row.cells[column] = None  # It is not a count of comments.
            for reply in unwrap(nested or []):
                count += 1
                if isinstance(reply, dict):
                    replies.append(ItemRow(f"{place}, comment {count}", flatten(reply), row))
                else:
                    source.warn(f"The comments under {column!r} have no score or time, and were left out.")
        yield row
        pending += reversed(replies)


@lru_cache(maxsize=256)
def _reply_columns(columns: tuple[str, ...]) -> list[str]:
    return list(filter(REPLIES.fullmatch, columns))


def _nested_value(cell: object) -> object:
    """Return the list or object in a cell, or None if it holds neither."""
    if isinstance(cell, str) and cell.startswith(("[]", "[{", "['", '["')):
        with suppress(ValueError):
            cell = values.nested(cell)
    return cell if isinstance(cell, list | dict) else None


def _parquet_rows(source: Source, is_wanted: Callable[[str], bool]) -> Iterator[Row]:
    source.require_modules("polars")
    import polars as pl

    try:
        table = pl.scan_parquet(source.path, glob=False)
        height = table.select(pl.len()).collect().item()
        schema = table.collect_schema()
        kept = [name for name in schema if is_wanted(values.column_name(name)) or schema[name] == pl.Struct]
        table = table.select(pl.nth(schema.names().index(name)) for name in kept or schema)
        table = table.cast({pl.Binary: pl.String})  # As some databases export text.
        is_nested = pl.Struct in schema.dtypes()
        names = [name if is_nested else values.column_name(name) for name in table.collect_schema()]
        for start in range(0, height, PARQUET_BATCH_ROWS):
            source.done = start / height
            batch = table.slice(start, PARQUET_BATCH_ROWS).collect()
            for number, row in enumerate(batch.iter_rows(), start + 1):
                cells = dict(zip(names, row, strict=True))
                yield f"row {number}", flatten(cells) if is_nested else cells
    except (pl.exceptions.PolarsError, OSError) as error:
        raise UpdraftError(f"{source.path} cannot be read as Parquet: {error}") from error
