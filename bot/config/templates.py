"""Validation of message templates. No placeholder holds text that a forum's user wrote."""

import re
from string import Template
from typing import Any

from pydantic import AfterValidator, Field

ITEM_PLACEHOLDERS = (
    "percent",
    "odds",
    "score",
    "score_low",
    "score_high",
    "community",
    "subreddit",
    "reasons",
)
POST_PLACEHOLDERS = (*ITEM_PLACEHOLDERS, "comments")
BUSY_PLACEHOLDERS = ("percent", "odds", "activity", "comments", "community", "subreddit")

# The most characters that a placeholder can expand to. Those not listed are numbers.
_WIDTHS = {
    "percent": 2,
    "odds": 7,
    "community": 23,
    "subreddit": 21,
    "activity": 250,
    "reasons": 200,
    "verdict": 24,
}
_NUMBER_WIDTH = 6


def template_field(placeholders: tuple[str, ...], max_length: int, about: str, *, title: str = "Text") -> Any:
    """Return the annotation of a template that may use these placeholders and expand to `max_length`."""
    listed = [name for name in placeholders if name != "subreddit"]  # $community suits every forum.
    field = Field(title=title, description=f"{about} It can use ${', $'.join(listed)}.")
    field.metadata.append(AfterValidator(lambda text: _validated(text, placeholders, max_length)))
    return field


def _validated(text: str, placeholders: tuple[str, ...], max_length: int) -> str:
    template = Template(text.strip())
    if not template.template:
        raise ValueError("it is empty")
    if not template.is_valid():
        raise ValueError("write a dollar sign as $$")
    unknown = [name for name in template.get_identifiers() if name not in placeholders]
    if unknown:
        raise ValueError(f"${unknown[0]} is not one of ${', $'.join(placeholders)}")
    braced = re.search(rf"(?<!\$)\{{({'|'.join(placeholders)})\}}", text)
    if braced:
        raise ValueError(f"write {braced[0]} as ${braced[1]}")
    widest = {name: "x" * _WIDTHS.get(name, _NUMBER_WIDTH) for name in placeholders}
    length = len(template.substitute(widest))
    if length > max_length:
        raise ValueError(f"it can come to {length} characters, and the limit is {max_length}")
    return template.template
