"""What a study finds, in a form that the terminal, JSON and HTML can all show."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")
Row = dict[str, Any]
Progress = Callable[[str, float], None]  # A stage's name, and the share of it that is done.
DisplayName = Callable[[str], str]  # From a community's name to the way its forum writes it.


def no_progress(_stage: str, _done: float) -> None:
    """Ignore a report of progress."""


def track(progress: Progress, stage: str, work: Sequence[T]) -> Iterator[T]:
    """Yield each step of the work, and report the share that is done."""
    for done, step in enumerate(work):
        progress(stage, done / len(work))
        yield step
    progress(stage, 1)


class Section(Struct, kw_only=True):
    key: str  # Names its list in JSON. Sections with one key share the list.
    title: str
    about: Row = {}  # Fields added to each of its rows in JSON, such as the community.

    def records(self) -> list[Row]:
        raise NotImplementedError


class Table(Section, kw_only=True):
    rows: list[Row]
    shown: int | None = None  # The most rows to print. JSON has them all.
    json_only: tuple[str, ...] = ()  # Columns for JSON alone.
    percentages: tuple[str, ...] = ()  # Columns to show as percentages, besides accuracies.
    empty: str = "None."  # What to say if there are no rows.
    bars: str = ""  # A column to draw, against the first.

    def records(self) -> list[Row]:
        return self.rows

    def columns(self) -> list[str]:
        return [name for row in self.rows[:1] for name in row if name not in self.json_only]

    def headings(self) -> list[str]:
        return [
            name.removesuffix("_accuracy").replace("_", " ") if name.isidentifier() else name
            for name in self.columns()
        ]

    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[name], str | list) for row in self.rows) for name in self.columns()]

    def cells(self) -> list[list[str]]:
        return [[self.cell(name, row[name]) for name in self.columns()] for row in self.rows[: self.shown]]

    def cell(self, name: str, value: object) -> str:
        match value:
            case None:
                return "n/a"
            case bool():
                return "yes" if value else "no"
            case float() if name.endswith("accuracy") or name in self.percentages:
                return f"{value:.1%}"
            case float():
                return f"{value:,.3f}" if abs(value) < 1 else f"{value:,.2f}"
            case int():
                return f"{value:,}"
            case list():
                return ", ".join(value)
        return str(value)

    @property
    def remark(self) -> str:
        if not self.rows:
            return self.empty
        left = len(self.rows[self.shown :]) if self.shown else 0
        return f"{left:,} more are in --json." if left else ""


class Confusion(Section, kw_only=True):
    classes: list[str]
    counts: list[list[int]]  # Rows are the truth, and columns the answer.

    def records(self) -> list[Row]:
        return [{"classes": self.classes, "counts": self.counts}]

    def table(self) -> Table:
        rows = [
            {"truth": truth} | {f"said {said}": n for said, n in zip(self.classes, counts, strict=True)}
            for truth, counts in zip(self.classes, self.counts, strict=True)
        ]
        return Table(key=self.key, title=self.title, rows=rows)


class Curves(Section, kw_only=True):
    x: str
    y: str
    lines: dict[str, list[tuple[float, float]]]
    baseline: str = ""  # The line to draw dashed.

    def records(self) -> list[Row]:
        return [
            {"name": name, self.x: [x for x, _ in line], self.y: [y for _, y in line]}
            for name, line in self.lines.items()
        ]

    def table(self) -> Table:
        """Return about ten points of each line, for the terminal."""
        marks = sorted({x for line in self.lines.values() for x, _ in line})
        heights = {name: dict(line) for name, line in self.lines.items()}
        rows = [
            {self.x: x} | {name: height.get(x) for name, height in heights.items()}
            for x in marks[:: -max(len(marks) // 10, 1)][::-1]
        ]
        return Table(key=self.key, title=f"{self.title} ({self.y.replace('_', ' ')})", rows=rows)


class Result(Struct, kw_only=True):
    study: str
    title: str
    summary: list[str]  # The findings, in a few sentences. They are shown first.
    notes: list[str]  # What was studied, and caveats.
    sections: list[Table | Confusion | Curves]
    facts: Row = {}  # The figures in the notes, for JSON.

    def ordered_sections(self) -> list[Table | Confusion | Curves]:
        """Return the sections in the order to show them, with the confusion matrices last."""
        return sorted(self.sections, key=lambda section: isinstance(section, Confusion))

    def document(self) -> Row:
        """Return the result as `--json` prints it."""
        lists: dict[str, list[Row]] = {}
        for section in self.sections:
            lists.setdefault(section.key, []).extend(section.about | row for row in section.records())
        return {"study": self.study, "summary": self.summary, "notes": self.notes, **self.facts, **lists}


def in_words(phrases: Iterable[str]) -> str:
    """Return "a, b and c"."""
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
