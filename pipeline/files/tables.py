"""Files as dataframes, for the studies."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from pipeline.errors import UpdraftError
from pipeline.files import values
from pipeline.files.dates import DateOrder
from pipeline.files.documents import WRAPPER_COMMUNITY
from pipeline.files.entries import Entry
from pipeline.files.history import Progress, open_history
from pipeline.files.layout import Layout
from pipeline.files.reader import FileReader, ReadOptions
from pipeline.files.rows import ItemRow, read_rows
from pipeline.files.sources import Row, Source, find_files
from pipeline.files.summary import Summary
from pipeline.items import Item, Kind

MAX_TABLE_CELLS = 10_000_000
MAX_CLASSES = 50
MAX_TEXTS = 2_000_000
# Rows without a time are numbered through these years, before any forum, so that they keep their order.
UNDATED = range(int(values.EARLIEST), int(values.EARLIEST) + 10**8)
TEXT_COLUMNS = frozenset(["id", "name", "author", "user", "post", "subreddit", "title", "selftext", "body"])
# Ways to write a number: the pattern, the mark between thousands, the decimal mark.
NOTATIONS = [
    (r"^[-+]?(\d+|[1-9]\d{0,2}([,\s]\d{3})+)(\.\d+)?$", r"[,\s]", "."),
    (r"^[-+]?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?$", r"[.\s]", ","),
]
WHOLE = r"^-?(\d+|[1-9]\d{0,2}([,.]\d{3})+)$"
SHORT_OR_POINTED = r"^-?(0|[1-9]\d{0,2}(\.\d{3})?)$"
ITEM_COLUMNS = (
    "name",
    "forum",
    "kind",
    "community",
    "author",
    "title",
    "body",
    "url",
    "domain",
    "flair",
    "post",
    "parent",
    "mark",
)


class Texts(NamedTuple):
    table: pl.DataFrame
    summary: Summary


class _TextReader(FileReader):
    """Needs no time or community, and keeps the values of extra columns."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        extras: dict[str, dict[object, str]],
        undated: Iterator[int],
    ) -> None:
        super().__init__(source, options)
        self._extras = extras
        self._undated = undated
        self._community = re.sub(r"\W+", "_", source.path.name.split(".")[0])[:100] or "texts"

    def is_wanted(self, column: str) -> bool:
        return column in self._extras or super().is_wanted(column)

    def allows_fast_path(self) -> bool:
        return False

    def defaults(self, row: ItemRow, kind: Kind, layout: Layout) -> dict[str, object]:
        community = super().defaults(row, kind, layout).get("subreddit") or self._community
        return {"subreddit": community, "created_utc": next(self._undated)}

    def entry(self, row: ItemRow, kind: Kind, layout: Layout) -> Entry:
        entry = super().entry(row, kind, layout)
        if not (entry.title or entry.selftext or entry.body):  # Such as a row of totals.
            raise ValueError("no text")
        if entry.author == "[deleted]":
            entry.author = None  # A text that outlived its account is still worth studying.
        for name, cells in self._extras.items():
            if row.cells.get(name) is not None:
                cells[_key(entry.item())] = str(row.cells[name]).strip()
        return entry


def _key(item: Item) -> object:
    """Return what identifies an item, even after it is renamed because its id clashes."""
    return item.community, item.kind, item.created, re.sub(r"^t[13]_|^.*/", "", item.name)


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


def read_texts(
    paths: Sequence[Path],
    communities: Sequence[str] = (),
    *,
    columns: Sequence[str] = (),
    extra: Sequence[str] = (),
    progress: Progress = lambda _done, _total: None,
) -> Texts:
    """Like `open_history`, but a row needs only a text and a score, and `extra` columns are kept as text.

    The table has an item's fields, `kind`, `score`, `comments` and those of `extra` that some file has.
    A missing community is the file's name, and a missing time is null.
    """
    extras: dict[str, dict[object, str]] = {values.column_name(name): {} for name in extra}
    reader = partial(_TextReader, extras=extras, undated=iter(UNDATED))
    with open_history(
        paths, communities, columns=columns, progress=progress, reader=reader, keep_top_lists=True
    ) as history:
        if len(history) > MAX_TEXTS:
            raise UpdraftError(
                f"The files hold over {MAX_TEXTS:,} texts. Choose a community, or fewer files."
            )
        records = list(history)
    items = [record.item for record in records]
    table = pl.DataFrame(
        [
            *(pl.Series(name, [getattr(item, name) for item in items], pl.String) for name in ITEM_COLUMNS),
            pl.Series("created", [item.created for item in items], pl.Float64),
            pl.Series("score", [record.score for record in records], pl.Int64),
            pl.Series("comments", [record.comments for record in records], pl.Int64),
        ]
    )
    added = (
        pl.Series(name, [cells.get(_key(item)) or None for item in items], pl.String)
        for name, cells in extras.items()
        if cells
    )
    times = [item.created for item in items if item.created >= UNDATED.stop]
    summary = replace(history.summary, first=min(times, default=None), last=max(times, default=None))
    created = pl.when(pl.col("created") >= UNDATED.stop).then("created")
    return Texts(table.with_columns(created, *added), summary)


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
