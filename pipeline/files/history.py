"""The items of some files, each once, oldest first."""

import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Self

from pipeline.errors import UpdraftError
from pipeline.files.entries import Entry, read_entries
from pipeline.files.hindsight import FileStatistics, read_at, record_from
from pipeline.files.problems import Problems
from pipeline.files.sources import Source, find_files
from pipeline.files.store import RecordStore, read_records
from pipeline.items import Record
from pipeline.names import community_name

Progress = Callable[[int, int], object]  # Called with the bytes read so far, and the bytes in all.
BATCH = 2000


class History:
    """De-duplicated records, by time, then posts before comments, then name.

    It may be iterated many times and, while it is open, sent to another process.
    """

    def __init__(self) -> None:
        self.communities: dict[str, int] = {}
        self.first = self.last = 0.0
        self.duplicates = 0
        self.problems = Problems()
        self._path = Path(tempfile.mkdtemp(prefix="updraft-")).absolute() / "history.sqlite"
        # Copies in other processes do not run __init__, so only this one removes the folder.
        weakref.finalize(self, shutil.rmtree, self._path.parent, ignore_errors=True)

    def __iter__(self) -> Iterator[Record]:
        # With a single community, its own index is the only one.
        yield from read_records(
            self._path, next(iter(self.communities)) if len(self.communities) == 1 else None
        )

    def of(self, community: str) -> Iterator[Record]:
        yield from read_records(self._path, community.lower())

    def __len__(self) -> int:
        return sum(self.communities.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        shutil.rmtree(self._path.parent, ignore_errors=True)


def open_history(
    paths: Sequence[Path],
    communities: Sequence[str] = (),
    *,
    progress: Progress = lambda _done, _total: None,
    read: Callable[[Source], Iterator[Entry]] = read_entries,
) -> History:
    """Read files, folders and globs, keeping only `communities` if any are given."""
    sources = [Source(path) for path in find_files(paths)]
    try:
        wanted = set(map(community_name, communities))
    except ValueError as error:
        raise UpdraftError(f"{error}.") from error
    history = History()
    try:
        with closing(RecordStore(history._path)) as store:
            _load(store, sources, wanted, progress, read)
            history.duplicates = store.drop_duplicates()
            spans = store.sort()
        history.communities = {community: count for community, count, _, _ in spans}
        if absent := sorted(wanted - history.communities.keys()):
            raise UpdraftError(f"The files hold no items of {', '.join(absent)}.")
        if not spans:
            raise UpdraftError(f"No items in {', '.join(map(str, paths)) or 'no files'}.")
    except BaseException as error:
        history.close()
        if isinstance(error, sqlite3.OperationalError):
            raise UpdraftError(
                f"Cannot sort the items on disk: {error}. Set TMPDIR to a folder with room."
            ) from error
        raise
    history.first, history.last = min(span.first for span in spans), max(span.last for span in spans)
    for source in sources:
        history.problems.extend(source.problems)
    return history


def _load(
    store: RecordStore,
    sources: list[Source],
    wanted: set[str],
    progress: Progress,
    read: Callable[[Source], Iterator[Entry]],
) -> None:
    sizes = [source.path.stat().st_size for source in sources]
    done, total = 0, sum(sizes)
    overall = FileStatistics()
    for file, (source, size) in enumerate(zip(sources, sizes, strict=True)):
        statistics, entries, readable, scored = FileStatistics(), read(source), False, False
        while batch := list(islice(entries, BATCH)):
            readable, scored = True, scored or any(entry.score is not None for entry in batch)
            records = ((record_from(e), read_at(e)) for e in batch if not wanted or e.subreddit in wanted)
            store.add(file, ((record, at, statistics.add(record, at)) for record, at in records))
            progress(done + source.bytes_read(), total)
        if source.problems and not readable:
            raise UpdraftError(f"{source.path} holds no readable items: {source.problems}")
        if readable and not scored:
            raise UpdraftError(f"{source.path} has no score for any item, so nothing can be learned from it.")
        statistics.require_settled(source.path)
        store.keep_flags(file, statistics.confirmed_flags())
        overall.merge(statistics)
        done += size
        progress(done, total)
    overall.require_settled("These files")
