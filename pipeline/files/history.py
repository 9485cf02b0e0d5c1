"""The items of some files, each once, oldest first."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

from pipeline.errors import UpdraftError
from pipeline.files.columns import parse_assignments
from pipeline.files.hindsight import ESCAPED, NO_AUTHOR, READ_EARLY, AuthorStatistics, EscapeStatistics
from pipeline.files.quality import READ_ALL, READ_LATER, ScoreStatistics, stretches_of_ones
from pipeline.files.reader import FileReader, ReadOptions
from pipeline.files.sources import Source, find_files
from pipeline.files.store import RecordStore, Selection
from pipeline.files.summary import Summary, listing
from pipeline.items import Kind, Record
from pipeline.names import community_name

Progress = Callable[[int, int], object]  # Called with the bytes read so far, and the bytes in all.
BATCH = 200  # Few enough records to stay in the processor's cache.


class History:
    """De-duplicated records, by time, then posts before comments, then name. It can be iterated again."""

    def __init__(self) -> None:
        self.communities: dict[str, int] = {}  # How many items each has.
        self.summary = Summary()
        self._store = RecordStore()

    def __iter__(self) -> Iterator[Record]:
        return iter(self.of(None))

    def of(self, community: str | None) -> Iterable[Record]:
        """Return one community's records, or all. The result can be sent to another process."""
        return Selection(self._store, community)

    def __len__(self) -> int:
        return sum(self.communities.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()


def open_history(
    paths: Sequence[Path],
    communities: Sequence[str] = (),
    *,
    columns: Sequence[str] = (),
    progress: Progress = lambda _done, _total: None,
    reader: Callable[[Source, ReadOptions], FileReader] = FileReader,
    keep_top_lists: bool = False,
) -> History:
    """Read files, folders and globs. Raise UpdraftError if they cannot be used.

    If `communities` are given, only their items are kept, and a single one is also the community of a file
    that names none. `columns` are assignments like "score=Net Votes". Scores that seem to be the top of a
    ranking are dropped, unless `keep_top_lists` is set.
    """
    wanted = set(map(community_name, communities))
    options = ReadOptions(min(wanted) if len(wanted) == 1 else "", parse_assignments(columns))
    readers = [reader(Source(path), options) for path in find_files(paths)]
    history = History()
    try:
        loader = _Loader(history._store, history.summary, wanted, keep_top_lists=keep_top_lists)
        loader.load(readers, progress)
        history.communities = loader.finish()
        if not history.communities:
            raise UpdraftError(f"No items in {', '.join(map(str, paths)) or 'no files'}.")
    except BaseException as error:
        history.close()
        if isinstance(error, sqlite3.OperationalError):
            raise UpdraftError(
                f"Cannot sort the items on disk: {error}. Set TMPDIR to a folder with room."
            ) from error
        raise
    return history


class _Loader:
    """Fills a store and its summary from files, and drops the scores that would mislead."""

    def __init__(
        self, store: RecordStore, summary: Summary, wanted: set[str], *, keep_top_lists: bool
    ) -> None:
        self._store = store
        self._summary = summary
        self._wanted = wanted
        self._keep_top_lists = keep_top_lists
        self._is_kept: dict[str, bool] = {}  # For each community in the files.
        self._overall = ScoreStatistics()
        self._refusal = ""  # Why scores were first dropped, to be said if none are left.

    def load(self, readers: Sequence[FileReader], progress: Progress) -> None:
        sizes = [reader.source.path.stat().st_size for reader in readers]
        done, total = 0, sum(sizes)
        for file, reader in enumerate(readers):
            for _ in self._load_batches(file, reader):
                progress(done + reader.source.bytes_read(), total)
            done += sizes[file]
            progress(done, total)
            self._summary.problems.extend(reader.source.problems)
            self._summary.columns += reader.column_use()
            prefix = f"{reader.source.path.name}: " if len(readers) > 1 else ""
            self._summary.warnings += [prefix + warning for warning in reader.source.warnings]
        self._overall.require_settled("These files")
        for field, column in readers[0].options.columns.items() if readers else ():
            if not any(column in reader.header for reader in readers):
                header = listing(readers[0].header, 60)
                raise UpdraftError(f"--column {field}: there is no column {column!r}. There are: {header}.")

    def finish(self) -> dict[str, int]:
        """Sort the store, and return the number of items in each community."""
        summary = self._summary
        summary.duplicates = self._store.drop_duplicates()
        spans = self._store.sort()
        found = {name for span in spans for name in _spellings(span.community)}
        absent = sorted(self._wanted - found)
        if absent and self._is_kept:
            held = listing(sorted(self._is_kept), 10)
            raise UpdraftError(f"The files hold no items of {', '.join(absent)}. Their communities: {held}.")
        for span in spans:
            summary.posts += span.items - span.comments
            summary.comments += span.comments
            for kind in span.kinds():
                self._drop_stretches_of_ones(span.community, kind)
        if self._refusal and not self._store.has_scores():
            raise UpdraftError(self._refusal)
        summary.first = min((span.first for span in spans), default=None)
        summary.last = max((span.last for span in spans), default=None)
        return {span.community: span.items for span in spans}

    def _load_batches(self, file: int, reader: FileReader) -> Iterator[None]:
        """Store a file's records, pausing after each batch."""
        source = reader.source
        scores, escapes, authors = ScoreStatistics(), EscapeStatistics(), AuthorStatistics()
        observations, readable = iter(reader), False
        while batch := list(islice(observations, BATCH)):
            readable = True
            if self._wanted:
                batch = [pair for pair in batch if self._keeps(pair[0].item.community)]
            flagged = [(r, at, scores.add(r, at) | escapes.add(r.item) | authors.add(r)) for r, at in batch]
            self._store.add(file, flagged)
            yield
        if source.problems and not readable:
            raise UpdraftError(f"{source.path} holds no readable items: {source.problems}")
        if readable and not reader.has_scores:
            raise reader.refusal(["score"])
        scores.require_settled(source.path)
        self._overall.scores += scores.scores
        self._overall.ones += scores.ones

        confirmed = ESCAPED if escapes.is_escaped() else 0
        if scores.early_scores():
            confirmed |= READ_EARLY
            self._refusal = self._refusal or f"{source.path}: {scores.describe_early_scores()} {READ_LATER}"
            source.warn(f"{scores.describe_early_scores()} They are not learned from or judged.")
        if not reader.keeps_deleted_authors:
            for kind, count in authors.deleted().items():
                confirmed |= NO_AUTHOR[kind]
                source.warn(
                    f"The author is missing from {count:,} of the {kind}s, so those count as deleted. "
                    "They are not learned from or judged."
                )
        self._store.keep_flags(confirmed)
        self._handle_top_lists(file, source, scores)

    def _handle_top_lists(self, file: int, source: Source, scores: ScoreStatistics) -> None:
        for community, kind, sentence in scores.top_lists():
            if self._keep_top_lists:
                source.warn(f"{sentence} What holds among them may not hold for ordinary {kind}s.")
                continue
            # The comments on top posts are not ordinary either.
            self._store.drop_scores_of_file(file, community, comments_only=kind == "comment")
            self._refusal = self._refusal or f"{source.path}: {sentence} {READ_ALL}"
            source.warn(f"{sentence} They are not learned from or judged.")

    def _drop_stretches_of_ones(self, community: str, kind: Kind) -> None:
        store = self._store
        time_of = partial(store.time_of_scored, community, kind)
        for stretch in list(stretches_of_ones(store.which_score_one(community, kind), time_of)):
            store.drop_scores_between(community, kind, stretch.first, stretch.last)
            self._summary.warnings.append(stretch.describe(community, kind))

    def _keeps(self, community: str) -> bool:
        if community not in self._is_kept:
            self._is_kept[community] = not self._wanted.isdisjoint(_spellings(community))
        return self._is_kept[community]


def _spellings(community: str) -> tuple[str, str]:
    """Return a community's name with its server, if it has one, and without."""
    return community, community.partition("@")[0]
