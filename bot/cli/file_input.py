"""What the commands that read files share: the --column option, and saying what was read."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from bot.terminal import printable
from pipeline.formatting import count

if TYPE_CHECKING:
    from pipeline.files.summary import ColumnUse, Summary

MOST_LAYOUTS = 6
MOST_WARNINGS = 20

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=HEADER",
        help="Read a field from this column, as in score=Karma. May be repeated.",
    ),
]


def print_summary(summary: "Summary") -> None:
    """Print on stderr what was read, from which columns, and what was left out."""
    warnings = [f"Warning: {warning}" for warning in summary.warnings[:MOST_WARNINGS]]
    if len(summary.warnings) > MOST_WARNINGS:
        warnings.append(f"There are {len(summary.warnings) - MOST_WARNINGS:,} more warnings. See --json.")
    skipped = f"Skipped: {summary.problems}".split("\n") if summary.problems else []
    for line in [_counts(summary), *_layouts(summary.columns), *skipped, *warnings]:
        typer.echo(printable(line), err=True)


def summary_json(summary: "Summary") -> dict[str, object]:
    return {
        "read": {"posts": summary.posts, "comments": summary.comments},
        "warnings": summary.warnings,
        "bad_rows": summary.problems.count,
        "duplicates": summary.duplicates,
    }


def _counts(summary: "Summary") -> str:
    period = ""
    if summary.first and summary.last:
        first, last = (datetime.fromtimestamp(at, UTC) for at in (summary.first, summary.last))
        period = f", from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"
    return (
        f"Read {count(summary.posts, 'post')} and {count(summary.comments, 'comment')}{period}. "
        f"Dropped {count(summary.duplicates, 'duplicate')}."
    )


def _layouts(uses: list["ColumnUse"]) -> Iterator[str]:
    """Yield a line for each way in which columns were read, with the files that were read so."""
    from pipeline.files.summary import listing

    files = defaultdict(list)
    for use in uses:
        fields = [name if name == column else f"{name}={column}" for name, column in use.fields.items()]
        unused = f" Not used: {listing(use.unused, 8)}." if use.unused else ""
        files[use.kind, f"{', '.join(fields)}.{unused}"].append(use.file)
    for (kind, layout), names in list(files.items())[:MOST_LAYOUTS]:
        yield f"  {kind.capitalize()}s in {listing(names, 2)}: {layout}"
    if len(files) > MOST_LAYOUTS:
        yield f"  Other files were read in {len(files) - MOST_LAYOUTS:,} more ways."
