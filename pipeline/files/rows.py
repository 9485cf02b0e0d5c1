"""Any supported file as rows of named values, each with its place in the file."""

import codecs
import io
import json
import re
from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

from pipeline.errors import UpdraftError
from pipeline.files.sources import MB, Source
from pipeline.files.spreadsheets import MAX_LINE_BYTES, Row, csv_rows, xlsx_rows
from pipeline.files.values import DATE_COLUMNS, column_name, day_comes_first

T = TypeVar("T")
NOT_SPACE = re.compile(r"\S")
# Unlike msgspec, it takes the NaN and the halved emoji that real exports hold.
LENIENT_JSON = json.JSONDecoder(strict=False)


def read_rows(
    source: Source,
    columns: Container[str] | None = None,
    shortcut: Callable[[bytes], T | None] = lambda _: None,
) -> Iterator[Row | T]:
    """Columns not in `columns` may be left out. `shortcut` may turn a JSON line into a result."""
    if source.format == "xlsx":
        yield from xlsx_rows(source)
    elif source.format == "parquet":
        yield from _parquet_rows(source, columns)
    else:
        with source.open() as stream:
            if stream.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise UpdraftError(f"{source.path} is UTF-16 text. Save it again as UTF-8.")
            if stream.peek().startswith(codecs.BOM_UTF8):
                stream.read(len(codecs.BOM_UTF8))
            if source.format == "json" or (not source.format and stream.peek().lstrip()[:1] in b"[{"):
                yield from _json_rows(source, stream, shortcut)
            else:
                yield from csv_rows(source, stream)


class DateOrder:
    """Whether a file writes the day or the month first. Looks through the file, once and only if asked."""

    def __init__(self, source: Source) -> None:
        self._path = source.path
        self._proofs: set[bool | None] = set()

    def __call__(self, written: str) -> bool:
        if not self._proofs:
            rows: Iterator[Row] = read_rows(Source(self._path), DATE_COLUMNS)
            self._proofs = {day_comes_first(row.get(name)) for _, row in rows for name in DATE_COLUMNS} - {
                None
            }
        if len(self._proofs) != 1:
            raise UpdraftError(
                f"{self._path}: {written!r} may have the day or the month first. Write dates like 2024-01-31."
            )
        return True in self._proofs


def _json_rows(
    source: Source, stream: io.BufferedReader, shortcut: Callable[[bytes], T | None]
) -> Iterator[Row | T]:
    # A first line that stops in mid-value opens one long document. Otherwise each line stands alone.
    spans_lines = stream.peek().lstrip().partition(b"\n")[0].rstrip().endswith((b"[", b"{", b","))
    read = stream.read if spans_lines else stream.readline
    for number, line in enumerate(iter(partial(read, MAX_LINE_BYTES), b""), 1):
        if len(line) == MAX_LINE_BYTES:
            limit = f"{MAX_LINE_BYTES // MB} MB"
            raise UpdraftError(
                f"{source.path}, line {number}: over {limit} of JSON. Write one item to a line."
            )
        if (ready := shortcut(line)) is not None:
            yield ready
        elif not line.isspace():
            yield from _document_rows(source, line, number)


def _document_rows(source: Source, document: bytes, line: int) -> Iterator[Row]:
    try:
        things = list(_things(list(_json_values(document.decode().rstrip()))))
    except json.JSONDecodeError as error:
        source.reject(f"line {line + error.lineno - 1}", f"not JSON at column {error.colno} ({error.msg})")
    except (ValueError, RecursionError) as error:
        source.reject(f"line {line}", "nested too deeply" if isinstance(error, RecursionError) else error)
    else:
        for index, thing in enumerate(things, 1):
            place = f"line {line}" if len(things) == 1 else f"item {index} from line {line}"
            if isinstance(thing, dict):
                yield place, named(thing)
            else:
                source.reject(place, "not a JSON object")


def named(thing: dict[str, object]) -> dict[str, object]:
    return {column_name(key): value for key, value in thing.items()}


def _json_values(text: str) -> Iterator[object]:
    """Values one after another, as jq prints them."""
    end = 0
    while start := NOT_SPACE.search(text, end):
        value, end = LENIENT_JSON.raw_decode(text, start.start())
        yield value


def _things(value: object) -> Iterator[object]:
    """The items in arrays, listings, comment trees and the `{"data": […]}` of archive searches."""
    is_item = isinstance(value, dict) and "id" in value
    match value:
        case [*members]:
            yield from chain.from_iterable(map(_things, members))
        case {"kind": "more"}:
            pass  # Stands for comments that were not fetched.
        case {"data": dict() | list() as inner} | {"children": list() as inner} if not is_item:
            yield from _things(inner)
        case {"replies": dict() | list() as replies}:
            yield value
            yield from _things(replies)
        case _:
            yield value


def _parquet_rows(source: Source, columns: Container[str] | None) -> Iterator[Row]:
    import polars as pl

    try:
        table = pl.scan_parquet(source.path, glob=False)
        height = table.select(pl.len()).collect().item()
        names = {column_name(name): name for name in table.collect_schema()}
        table = table.select(**{new: old for new, old in names.items() if columns is None or new in columns})
        table = table.cast({pl.Binary: pl.String})  # As some databases export text.
        for start in range(0, height, 50_000):
            source.done = start / height
            for number, row in enumerate(
                table.slice(start, 50_000).collect().iter_rows(named=True), start + 1
            ):
                yield f"row {number}", row
    except (pl.exceptions.PolarsError, OSError) as error:
        raise UpdraftError(f"{source.path} cannot be read as Parquet: {error}") from error
