"""Form controls for settings, chosen from the types in the config's models.

A widget converts between a setting's value and the strings that a form shows and posts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, Literal, get_args, get_origin

import durationpy
from pydantic.fields import FieldInfo

from pipeline.settings import Section

_CHOICE_LABELS = {
    "apprise": "Chat message",
    "modmail": "Message to the moderators",
    "report": "Report in the mod queue",
    "wiki": "Wiki page",
}


class Widget:
    """One line of text."""

    macro: ClassVar[str] = "line"  # The macro in widgets.html that draws it.

    def show(self, value: Any) -> list[str]:
        return [str(value)]

    def parse(self, strings: Sequence[str]) -> object:
        """Return a JSON value for the config's model to check. Raises ValueError with advice."""
        return "".join(strings).replace("\r\n", "\n").strip()

    def describe(self, value: Any) -> str:
        """Return the value in words, for the change log."""
        return ", ".join(self.show(value)) or "none"


class Paragraph(Widget):
    macro = "paragraph"


class Switch(Widget):
    macro = "switch"

    def show(self, value: bool) -> list[str]:
        return ["on"] if value else []

    def parse(self, strings: Sequence[str]) -> bool:
        return "on" in strings

    def describe(self, value: bool) -> str:
        return "on" if value else "off"


class WholeNumber(Widget):
    macro = "number"

    def parse(self, strings: Sequence[str]) -> int:
        text = "".join(strings).strip()
        if not text.isdecimal() or len(text) > 6:
            raise ValueError("give a whole number of up to six digits")
        return int(text)


@dataclass(frozen=True)
class Percentage(Widget):
    """A share from 0 to 1, shown from 0 to `most`."""

    macro = "percentage"
    most: int

    def show(self, value: float) -> list[str]:
        return [f"{100 * value:g}"]

    def parse(self, strings: Sequence[str]) -> float:
        advice = f"give a percentage from 0 to {self.most}"
        try:
            percent = float("".join(strings))
        except ValueError:
            raise ValueError(advice) from None
        if not 0 <= percent <= self.most:
            raise ValueError(advice)
        return round(percent / 100, 8)

    def describe(self, value: float) -> str:
        return f"{100 * value:g}%"


class TimeSpan(Widget):
    macro = "time_span"

    def show(self, value: timedelta) -> list[str]:
        whole_days = not value % timedelta(days=1)
        return [f"{value.days}d" if whole_days else durationpy.to_str(value)]


class Lines(Widget):
    """A list, with one entry on each line."""

    macro = "lines"

    def show(self, value: Sequence[str]) -> list[str]:
        return list(value)

    def parse(self, strings: Sequence[str]) -> list[str]:
        return [line.strip() for text in strings for line in text.splitlines() if line.strip()]


@dataclass(frozen=True)
class Choices(Lines):
    macro = "choices"
    labels: dict[str, str]  # By value.

    def describe(self, value: Sequence[str]) -> str:
        return ", ".join(self.labels[choice].lower() for choice in value) or "nowhere"


@dataclass(frozen=True)
class Rows(Widget):
    """A list of small sections, such as flair's tiers. Their cells are posted in order, row by row."""

    macro = "rows"
    columns: dict[str, Widget]
    titles: list[str]

    def show(self, value: Sequence[Section]) -> list[str]:
        return [cell.show(getattr(row, name))[0] for row in value for name, cell in self.columns.items()]

    def parse(self, strings: Sequence[str]) -> list[dict[str, object]]:
        return [
            {name: cell.parse([text]) for (name, cell), text in zip(self.columns.items(), row, strict=False)}
            for row in self.filled_rows(strings)
        ]

    def filled_rows(self, strings: Sequence[str]) -> list[Sequence[str]]:
        width = len(self.columns)
        rows = (strings[start : start + width] for start in range(0, len(strings), width))
        return [row for row in rows if "".join(row).strip()]

    def describe(self, value: Sequence[Section]) -> str:
        rows = ([cell.describe(getattr(row, name)) for name, cell in self.columns.items()] for row in value)
        return "; ".join(", ".join(row) for row in rows) or "none"


def widget_for(key: str, field: FieldInfo) -> Widget:
    """Return the widget for a setting. Raises KeyError for a type that has none."""
    if get_origin(field.annotation) is tuple:
        return _list_widget(get_args(field.annotation)[0])
    if field.annotation is float:
        excludes_one = any(hasattr(rule, "lt") for rule in field.metadata)
        return Percentage(99 if excludes_one else 100)
    if key.endswith("text"):
        return Paragraph()
    widgets: dict[object, Widget] = {bool: Switch(), int: WholeNumber(), timedelta: TimeSpan(), str: Widget()}
    return widgets[field.annotation]


def title_of(key: str, field: FieldInfo) -> str:
    return field.title or key.rpartition(".")[2].replace("_", " ").capitalize()


def _list_widget(entry_type: Any) -> Widget:
    if get_origin(entry_type) is Literal:
        return Choices({choice: _CHOICE_LABELS.get(choice, choice) for choice in get_args(entry_type)})
    if isinstance(entry_type, type) and issubclass(entry_type, Section):
        fields = entry_type.model_fields.items()
        columns = {name: widget_for(name, field) for name, field in fields}
        return Rows(columns, [title_of(name, field) for name, field in fields])
    return Lines()
