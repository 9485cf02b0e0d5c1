"""Reading one file's items as records, and saying how it was read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, groupby, islice
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pipeline.errors import UpdraftError
from pipeline.files.columns import FIELDS, REPLIES, is_date_column, matches
from pipeline.files.dates import DateOrder
from pipeline.files.documents import INSTANCE_VIEW, WRAPPER_COMMUNITY
from pipeline.files.entries import Entry, MissingFieldsError, entry_from_line, entry_from_row
from pipeline.files.hindsight import record_from, without_hindsight
from pipeline.files.instance import view_from
from pipeline.files.layout import Layout
from pipeline.files.rows import ItemRow, read_rows, with_replies
from pipeline.files.sample import Sample
from pipeline.files.sources import Row, Source
from pipeline.files.summary import ColumnUse, listing
from pipeline.items import Kind, Record

SAMPLE_ROWS = 200
SAMPLE_ITEMS = 1000  # With the comments nested in those rows.
BATCH_ROWS = 100  # Each step is quicker if it runs over many rows before the next step starts.
PROSE_WORDS = 8  # A column with more words than this in its average cell probably holds the items' text.
# What a refusal calls each field that a replay needs, and the option that supplies it.
NEEDED = {
    "subreddit": ("community", "--community NAME"),
    "created_utc": ("posting time", "--column created_utc=HEADER"),
    "title or body": ("text", "--column title=HEADER (or body=HEADER, for comments)"),
    "score": ("score", "--column score=HEADER"),
}

Observation = tuple[Record, float]  # A record, and when its score was read (0 if unknown).


class ReadOptions(NamedTuple):
    community: str  # That of a file that names none. May be empty.
    columns: Mapping[str, str]  # Those that the user named, by field.


class FileReader:
    """Iterate over it once. Bad rows and warnings are left with the source."""

    keeps_deleted_authors = False  # Whether an item keeps its score once its author's name is gone.

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.options = options
        self.has_scores = False  # Even if only those of removed items.
        self._used: dict[Kind, dict[str, str]] = defaultdict(dict)
        self._missing: list[str] = []
        self._sample = Sample([])
        self._shortcut: Callable[[bytes], Entry | None] = self._try_fast_path
        self._fast_entries: list[Entry] = []
        self._host = ""

    def __iter__(self) -> Iterator[Observation]:
        rows: Iterator[Any] = read_rows(self.source, self.is_wanted, lambda line: self._shortcut(line))
        first_items = self._take(rows, SAMPLE_ROWS)
        layout = self._add_to_sample(first_items)
        first = self._read(first_items, layout)
        if not first and self._missing:
            raise self.refusal(self._missing)
        fast = {(record_from(entry), entry.read_at()) for entry in self._fast_entries}
        self._fast_entries.clear()
        self._shortcut = entry_from_line if self.allows_fast_path() and fast <= set(first) else lambda _: None
        yield from first
        while batch := self._take(rows, BATCH_ROWS):
            if self._unsampled(batch):
                batch += self._take(rows, SAMPLE_ROWS)  # Such as the first comments, after many posts.
                layout = self._add_to_sample(self._unsampled(batch))
            for row_type, run in groupby(batch, type):
                if row_type is Entry:
                    yield from [(record_from(entry), entry.read_at()) for entry in run]
                else:
                    yield from self._read(run, layout)
        self._warn_about_columns()

    @property
    def header(self) -> list[str]:
        """The columns of the sampled rows, in order."""
        return self._sample.columns

    def column_use(self) -> list[ColumnUse]:
        """Return which column became which field, for each kind of item in the file."""
        taken = {column for columns in self._used.values() for column in columns.values()}
        if len(self._used) > 1:
            taken.update(filter(REPLIES.fullmatch, self.header))
        unused = [column for column in self._visible_columns() if column not in taken]
        return [
            ColumnUse(
                str(self.source.path), kind, {name: used[name] for name in FIELDS if name in used}, unused
            )
            for kind, used in self._used.items()
        ]

    def refusal(self, missing: Sequence[str]) -> UpdraftError:
        """Return the error for a file that lacks these fields, with its columns and the options to add."""
        words, options = zip(*(NEEDED[field] for field in missing), strict=True)
        return UpdraftError(
            f"{self.source.path} has no {', no '.join(words)} for its items.\n"
            f"Its columns are: {listing(self._visible_columns(), 60)}.\n"
            f"Add {', '.join(options)}."
        )

    def is_wanted(self, column: str) -> bool:
        return bool(matches(column) or REPLIES.fullmatch(column) or column in self.options.columns.values())

    def allows_fast_path(self) -> bool:
        return not self.options.columns

    def entry(self, row: ItemRow, kind: Kind, layout: Layout) -> Entry:
        """Return a row's entry. Raise ValueError if it has none."""
        return entry_from_row(row, kind, layout, self.defaults(row, kind, layout))

    def defaults(self, row: ItemRow, kind: Kind, layout: Layout) -> dict[str, object]:
        if "subreddit" in layout.columns(row, kind) and not row.parent:
            return {}  # An empty cell among filled ones may stand for any community.
        return {"subreddit": row.cells.get(WRAPPER_COMMUNITY) or self.options.community}

    def _take(self, rows: Iterator[Any], count: int) -> list[Any]:
        """Return the next rows: each an Entry from the fast path, or an ItemRow followed by its replies."""
        taken: list[Entry | ItemRow] = []
        for row in islice(rows, count):
            if type(row) is Entry:
                taken.append(row)
            else:
                taken += with_replies(self.source, *row)
        return taken

    def _unsampled(self, batch: Iterable[Entry | ItemRow]) -> list[ItemRow]:
        """Return a batch's rows from the first one that the sample does not cover."""
        return list(dropwhile(self._sample.covers, [row for row in batch if type(row) is ItemRow]))

    def _add_to_sample(self, rows: Iterable[ItemRow]) -> Layout:
        """Return the layout that the sample shows once it holds the first of these rows too."""
        self._sample = Sample([*self._sample.rows, *islice(rows, SAMPLE_ITEMS)])
        named_date = self.options.columns.get("created_utc")
        day_first = DateOrder(self.source, named_date.__eq__ if named_date else is_date_column)
        return Layout(self._sample, self.options.columns, day_first)

    def _try_fast_path(self, line: bytes) -> None:
        """Keep what the fast path makes of a line of the sample, to compare with what the full path does."""
        if entry := entry_from_line(line):
            self._fast_entries.append(entry)

    def _read(self, rows: Iterable[ItemRow], layout: Layout) -> list[Observation]:
        read: list[Entry | Record] = []
        for row in rows:
            try:
                if INSTANCE_VIEW in row.cells:
                    read.append(self._from_instance(row.cells[INSTANCE_VIEW]))
                    continue
                kind = layout.kind(row)
                entry = self.entry(row, kind, layout)
            except ValueError as error:
                if isinstance(error, MissingFieldsError) and not self._missing:
                    columns = layout.columns(row, kind)
                    self._missing = [name for name in [*error.fields, "score"] if name not in columns]
                self.source.reject(row.place, error)
            else:
                self.has_scores = self.has_scores or entry.score is not None
                self._used[kind].update(layout.columns(row, kind))
                read.append(entry)
        return [
            (record_from(each), each.read_at()) if isinstance(each, Entry) else (each, 0.0) for each in read
        ]

    def _from_instance(self, fields: Any) -> Record:
        view = view_from(_with_time_zones(fields))
        self.has_scores = True
        self._host = self._host or _answering_host(self.source)
        item = without_hindsight(view.item(self._host), edited=view.edited)
        if view.gone:
            return Record(item, None)
        return Record(item, view.counts.score, view.counts.comments if item.kind == "post" else None)

    def _warn_about_columns(self) -> None:
        sample = self._sample
        for kind, fields in self._used.items():
            if "created_utc" in fields and sample.lacks_time_of_day(fields["created_utc"]):
                self.source.warn(f"The {kind}s have a date but no time of day, so all count as midnight UTC.")
            text_column = fields.get("title") or fields.get("body")
            if text_column and not any(row.cells.get(text_column) for row in sample.rows):
                self.source.warn(f"The column {text_column!r} is empty in the first rows.")
            if "score" not in fields:
                self.source.warn(f"The {kind}s have no score of their own, so nothing is learned from them.")
        if "post" in self._used and "selftext" not in self._used["post"]:
            for column in self.column_use()[0].unused:
                if REPLIES.fullmatch(column):
                    continue
                texts = [value for value in sample.filled(column) if isinstance(value, str)]
                if sum(len(text.split()) for text in texts) > PROSE_WORDS * len(texts):
                    self.source.warn(
                        f"The column {column!r} was left out. "
                        f"If it holds the posts' text, add --column selftext={column}."
                    )

    def _visible_columns(self) -> list[str]:
        return [column for column in self.header if column not in (WRAPPER_COMMUNITY, INSTANCE_VIEW)]


def _with_time_zones(view: dict[str, Any]) -> dict[str, Any]:
    """Return a view whose times all end in a zone. Before 0.19, Lemmy wrote UTC without one."""
    for part in (view["post"], view.get("comment")):
        for key in ("published", "updated"):
            if isinstance(part, dict) and re.fullmatch(r".*T[\d:.]+", str(part.get(key))):
                part[key] += "Z"
    return view


def _answering_host(source: Source) -> str:
    """Return the PieFed or Lemmy server that gave a file's answers: the home of whatever it calls local."""
    rows: Iterator[Row] = read_rows(Source(source.path))
    views: Iterator[Any] = (cells[INSTANCE_VIEW] for _, cells in rows if INSTANCE_VIEW in cells)
    for part in chain.from_iterable(view.values() for view in views):
        if isinstance(part, dict) and part.get("local") is True:
            with suppress(ValueError):
                if host := urlsplit(str(part.get("actor_id") or part.get("ap_id"))).netloc:
                    return host.lower()
    return f"file:{source.path.parent.resolve().name}"  # Pages saved side by side are of one server.
