"""What every study command shares: reading texts, showing progress and printing the result."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import rich.progress
import rich.table
import typer
from rich.box import SIMPLE_HEAD
from rich.console import Console

from bot.cli.file_input import print_summary, summary_json
from bot.cli.options import print_json
from bot.cli.output import check_output, replacing
from bot.config.root import load_config
from bot.terminal import printable
from pipeline.errors import UpdraftError
from pipeline.files.sources import find_files
from pipeline.files.texts import read_texts
from pipeline.items import Record
from pipeline.ledger import Ledger, items, origin
from pipeline.ledger.texts import kept_records
from pipeline.names import community_name, match_community
from pipeline.studies.result import Result, Table

PIPED_WIDTH = 120
MAX_LEDGER_TEXTS = 2_000_000


def require_extra() -> None:
    """Raise UpdraftError unless the libraries that read tables are installed."""
    if find_spec("polars") is None:
        raise UpdraftError("To study a table, install the extra: pip install 'updraft[studies]'.")


class StudyRun:
    """One run of a study command. As a context manager, it shows progress bars on stderr."""

    def __init__(
        self,
        files: Sequence[Path] | None,
        html: Path | None,
        as_json: bool,
        config_path: Path | None,
        data_dir: Path | None,
    ) -> None:
        self.config = load_config(config_path, data_dir)
        self.files = find_files(files) if files else []
        self.extra: dict[str, dict[str, str]] = {}  # The extra columns that were read, by item name.
        self._html, self._as_json = html, as_json
        self._read: dict[str, object] = {"bad_rows": 0, "problems": []}  # For JSON.
        self._caveats: list[str] = []
        self._stages: dict[str, rich.progress.TaskID] = {}
        console = Console(stderr=True)
        self._bars = rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal)
        if html:
            check_output(html, self.config.data_dir, [*self.files, config_path])
        if html and not html.parent.is_dir():
            raise UpdraftError(f"Cannot write {html}: there is no folder {html.parent}.")

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.live.stop()

    def progress(self, stage: str, done: float) -> None:
        if stage not in self._stages:
            self._stages[stage] = self._bars.add_task(stage, total=1)
            if self._bars.disable:  # A log gets a line for each stage.
                typer.echo(f"{stage}...", err=True)
        self._bars.update(self._stages[stage], completed=done)

    def texts(
        self, communities: Sequence[str] | None, columns: Sequence[str] | None, *extra: str
    ) -> list[Record]:
        """Return the texts in the files or, with no file, those that the ledger keeps."""
        try:
            names = [community_name(name) for name in communities or []]
        except ValueError as error:
            raise UpdraftError(f"--community: {error}.") from None
        if columns and not self.files:
            raise UpdraftError("--column names a column of a file, and no file was given.")
        self.progress("Reading", 0)
        records = self._from_files(names, columns or [], extra) if self.files else self._from_ledger(names)
        self.progress("Reading", 1)
        return records

    def show(self, result: Result) -> None:
        self._bars.live.stop()
        result.notes += self._caveats
        if self._as_json:
            print_json(result.document() | self._read)
        else:
            _print(result)
        if self._html:
            from pipeline.studies.page import page

            with replacing(self._html) as file:
                file.write(page(result).encode())
            typer.echo(f"Wrote {self._html}.", err=True)

    def _from_files(self, names: Sequence[str], columns: Sequence[str], extra: Sequence[str]) -> list[Record]:
        records, self.extra, summary = read_texts(
            self.files,
            names,
            columns=columns,
            extra=extra,
            progress=lambda done, total: self.progress("Reading", done / (total or 1)),
        )
        print_summary(summary)
        self._read = summary_json(summary) | {"problems": summary.problems.listed}
        self._caveats += summary.warnings
        if summary.problems:
            self._caveats.append(f"Unreadable rows left out: {summary.problems.count:,}.")
        return records

    def _from_ledger(self, names: Sequence[str]) -> list[Record]:
        data_dir = self.config.data_dir
        with Ledger(data_dir, create=False) as ledger:
            held = items.communities(ledger)
            chosen = [match_community(name, held) for name in names]
            records = kept_records(ledger, chosen, None, MAX_LEDGER_TEXTS)
        if not records:
            raise UpdraftError(
                f"The ledger in {data_dir} keeps no text{' of those communities' if names else ''}."
            )
        if origin.of(data_dir):
            self._caveats.append("This is a demo's ledger, whose items and scores may be generated.")
        return records


def _print(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    console.print(printable(result.title), style="bold", end="\n\n")
    for finding in result.summary:
        console.print(printable(finding), end="\n\n")
    for section in result.ordered_sections():
        table = section if isinstance(section, Table) else section.table()
        console.print(printable(table.title), style="bold")
        if table.rows:
            console.print(_grid(table))
        if table.remark:
            console.print(table.remark, end="\n\n")
    for note in result.notes:
        console.print(printable(note))


def _grid(table: Table) -> rich.table.Table:
    columns = (
        rich.table.Column(printable(heading), justify="right" if numeric else "left", overflow="fold")
        for heading, numeric in zip(table.headings(), table.numeric(), strict=True)
    )
    grid = rich.table.Table(*columns, box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for cells in table.cells():
        grid.add_row(*map(printable, cells))
    return grid
