"""Reading loose texts for the studies, which need less of a file than a replay does."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.errors import UpdraftError
from pipeline.files.entries import Entry
from pipeline.files.history import Progress, open_history
from pipeline.files.layout import Layout
from pipeline.files.reader import FileReader, ReadOptions
from pipeline.files.rows import ItemRow
from pipeline.files.sources import Source
from pipeline.files.summary import Summary
from pipeline.files.values import EARLIEST, column_name
from pipeline.items import Item, Kind, Record

MAX_TEXTS = 2_000_000
# Rows without a time are numbered through the early 1990s, so that they keep their order.
UNDATED = range(int(EARLIEST), int(EARLIEST) + 10**8)


class Texts(NamedTuple):
    records: list[Record]
    extra: dict[str, dict[str, str]]  # For each extra column that some file has, its cells by item name.
    summary: Summary


def read_texts(
    paths: Sequence[Path],
    communities: Sequence[str] = (),
    *,
    columns: Sequence[str] = (),
    extra: Sequence[str] = (),
    progress: Progress = lambda _done, _total: None,
) -> Texts:
    """Like `open_history`, but a row needs only a text and a score, and `extra` columns are kept as text.

    A missing community is the file's name, and a missing time is 0.
    """
    extras: dict[str, dict[object, str]] = {column_name(name): {} for name in extra}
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
    by_name = {
        column: {item.name: cells[_key(item)] for item in items if cells.get(_key(item))}
        for column, cells in extras.items()
        if cells
    }
    times = [item.created for item in items if item.created >= UNDATED.stop]
    summary = replace(history.summary, first=min(times, default=None), last=max(times, default=None))
    return Texts(list(map(_without_made_up_time, records)), by_name, summary)


def _without_made_up_time(record: Record) -> Record:
    if record.item.created >= UNDATED.stop:
        return record
    return replace(record, item=replace(record.item, created=0.0))


class _TextReader(FileReader):
    """Needs no time or community, and keeps the values of extra columns."""

    keeps_deleted_authors = True  # A text that outlived its account is still worth studying.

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
            entry.author = None
        for name, cells in self._extras.items():
            if row.cells.get(name) is not None:
                cells[_key(entry.item())] = str(row.cells[name]).strip()
        return entry


def _key(item: Item) -> object:
    """Return what identifies an item, even after it is renamed because its id clashes."""
    return item.community, item.kind, item.created, re.sub(r"^t[13]_|^.*/", "", item.name)
