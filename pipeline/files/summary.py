"""What reading some files found."""

from collections.abc import Sequence

from msgspec import Struct, field

from pipeline.files.problems import Problems
from pipeline.items import Kind


class ColumnUse(Struct, frozen=True):
    """Which column became which field, for one kind of item in one file."""

    file: str
    kind: Kind
    fields: dict[str, str]  # The column of each field.
    unused: list[str]


class Summary(Struct):
    posts: int = 0
    comments: int = 0
    first: float | None = None  # When the oldest item was posted. None if the files give no times.
    last: float | None = None
    duplicates: int = 0
    problems: Problems = field(default_factory=Problems)
    columns: list[ColumnUse] = []
    warnings: list[str] = []  # Sentences.


def listing(names: Sequence[str], most: int) -> str:
    """Return names separated by commas. Those past the first `most` are only counted."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
