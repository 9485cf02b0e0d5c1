"""The operator's message templates. No placeholder holds text that a Reddit user wrote."""

import re
from collections.abc import Mapping
from string import Template

from pydantic import AfterValidator

from pipeline.items import Forecast

# The most characters that each placeholder can come to.
_WIDTHS = {"percent": 2, "odds": 7, "subreddit": 21, "reasons": 200, "verdict": 24}
_NUMBER_WIDTH = 6
OF_ANY_ITEM = ("percent", "odds", "score", "score_low", "score_high", "subreddit", "reasons")
OF_A_POST = (*OF_ANY_ITEM, "comments")


def wording(placeholders: tuple[str, ...], most: int) -> AfterValidator:
    """Accepts a template that uses only these placeholders, and cannot grow past so many characters."""

    def check(text: str) -> str:
        template = Template(text.strip())
        if not template.template:
            raise ValueError("it is empty")
        if not template.is_valid():
            raise ValueError("write a dollar sign as $$")
        if unknown := [name for name in template.get_identifiers() if name not in placeholders]:
            raise ValueError(f"${unknown[0]} is not one of ${', $'.join(placeholders)}")
        if braced := re.search(rf"(?<!\$)\{{({'|'.join(placeholders)})\}}", text):
            raise ValueError(f"write {braced[0]} as ${braced[1]}")
        widest = {name: "x" * _WIDTHS.get(name, _NUMBER_WIDTH) for name in placeholders}
        if (length := len(template.substitute(widest))) > most:
            raise ValueError(f"it can come to {length} characters, and the limit is {most}")
        return template.template

    return AfterValidator(check)


def facts(community: str, forecast: Forecast, chance: float) -> dict[str, object]:
    """The placeholders that need nothing but the forecast."""
    return {
        "percent": min(99, round(100 * chance)),
        "odds": f"{min(9, max(1, round(10 * chance)))} in 10",
        "score": forecast.score,
        "score_low": forecast.score_low,
        "score_high": forecast.score_high,
        "comments": round(forecast.comments or 0),
        "subreddit": community,
    }


def fill(text: str, values: Mapping[str, object]) -> str:
    return Template(text).substitute(values)


def uses(text: str, placeholder: str) -> bool:
    return placeholder in Template(text).get_identifiers()


def could_yield(text: str, filled: str) -> bool:
    """Whether some forecast would fill the template in just this way."""
    parts = fill(text, dict.fromkeys(OF_A_POST, "\0")).split("\0")
    return re.fullmatch(r"-?\w+(?: in 10)?".join(map(re.escape, parts)), filled) is not None
