"""Forecasts or actions as a table, in CSV, JSON Lines or Parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any, BinaryIO, get_args

import msgspec

from pipeline.errors import UpdraftError
from pipeline.items import Item, Kind
from pipeline.ledger import Ledger, results
from pipeline.ledger.archive import Table

Schema = Mapping[str, type]  # The columns in order. Any value may be None.
Writer = Callable[[BinaryIO, Schema, Iterable[Table]], None]
LinkBuilder = Callable[[Item], str]

_ITEM: Schema = {"name": str, "community": str, "kind": str, "created": datetime, "title": str, "link": str}
_OUTCOME: Schema = {
    "final_score": int,
    "final_comments": int,
    "popular": bool,
    "breakout": bool,
    "busy": bool,
}
FORECASTS: Schema = {
    **_ITEM,
    "age_s": float,
    "score_so_far": int,
    "comments_so_far": int,
    "p_popular": float,
    "p_breakout": float,
    "p_buried": float,
    "p_busy": float,
    "score": int,
    "score_low": int,
    "score_high": int,
    "comments": float,
    "sensitive": bool,
    "model": str,
    "state": str,
    **_OUTCOME,
}
ACTIONS: Schema = {
    "decided_at": datetime,
    **dict.fromkeys(("channel", "purpose", "status", "why", "cause", "label", "text"), str),
    "right": bool,
    **_ITEM,
    **_OUTCOME,
}

# A spreadsheet reads a cell that begins with = + - or @, or their full-width forms, as a formula.
# Some also begin a new cell after a semicolon or a tab.
_BEFORE_FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def forecast_tables(ledger: Ledger, community: str, link: LinkBuilder) -> Iterator[Table]:
    for kind in get_args(Kind):
        for table in results.forecast_tables(ledger, community, kind):
            yield _exported(table | {"kind": [kind] * len(table["name"])}, FORECASTS, community, link)


def action_tables(ledger: Ledger, community: str, link: LinkBuilder) -> Iterator[Table]:
    for table in results.action_tables(ledger, community):
        yield _exported(table, ACTIONS, community, link)


def writer_for(path: Path) -> Writer:
    """Return the writer of the format that the path's ending names. Raise UpdraftError if there is none."""
    writers = {".csv": _write_csv, ".jsonl": _write_json_lines, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise UpdraftError(f"The name of {path} must end in .csv, .jsonl or .parquet.")
    return writers[path.suffix.lower()]


def _exported(table: Table, schema: Schema, community: str, link: LinkBuilder) -> Table:
    """Add the community and links to a table from the ledger, and give each column its type."""
    links = [
        name and link(Item(name, forum, community, kind, 0, post=post))
        for name, forum, kind, post in zip(
            table["name"], table["forum"], table["kind"], table["post"], strict=True
        )
    ]
    table = table | {"community": [community] * len(links), "link": links}
    return {name: _converted(table[name], to) for name, to in schema.items()}


def _converted(values: Sequence[Any], to: type) -> Sequence[Any]:
    """SQLite holds times and truth values as numbers."""
    if to is datetime:
        return [None if value is None else datetime.fromtimestamp(value, UTC) for value in values]
    if to is bool:
        return [None if value is None else bool(value) for value in values]
    return values


def _write_csv(file: BinaryIO, schema: Schema, tables: Iterable[Table]) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(schema)
    for table in tables:
        columns = (map(_inert, table[name]) if to is str else table[name] for name, to in schema.items())
        writer.writerows(zip(*columns, strict=True))
    text.detach()


def _inert(cell: str | None) -> str | None:
    """Put an apostrophe before what a spreadsheet would otherwise run as a formula."""
    if not cell or (cell[0].isalnum() and ";" not in cell and "\t" not in cell):
        return cell  # Most cells are like this, and the pattern is slow.
    return _BEFORE_FORMULA.sub("'", cell)


def _write_json_lines(file: BinaryIO, schema: Schema, tables: Iterable[Table]) -> None:
    encoder = msgspec.json.Encoder()
    for table in tables:
        rows = zip(*table.values(), strict=True)
        file.write(encoder.encode_lines(dict(zip(schema, row, strict=True)) for row in rows))


def _write_parquet(file: BinaryIO, schema: Schema, tables: Iterable[Table]) -> None:
    try:
        import polars
    except ImportError:
        raise UpdraftError(
            "Parquet needs updraft[studies]. Install that, or export to .csv or .jsonl."
        ) from None

    types = polars.Schema(
        {name: polars.Datetime("us", "UTC") if to is datetime else to for name, to in schema.items()}
    )
    parts: list[IO[bytes]] = []  # Each is compressed at once, so memory grows only with the file's size.
    for table in chain([{}], tables):  # The empty one gives an empty export its columns.
        parts.append(io.BytesIO())
        polars.DataFrame(table, types).write_parquet(parts[-1])
        parts[-1].seek(0)
    polars.scan_parquet(parts).sink_parquet(file)
