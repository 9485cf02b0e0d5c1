"""The operator's message templates. No placeholder holds text that a Reddit user wrote."""

import re
from string import Template
from typing import Annotated

from pydantic import AfterValidator

from pipeline.items import Forecast, Item

# Each placeholder, at the longest that it can be.
_LONGEST = {
    "percent": "99",
    "score": "-99999",
    "score_low": "-99999",
    "score_high": "-99999",
    "comments": "99999",
    "subreddit": "x" * 21,
}


def _checked(text: str) -> str:
    template = Template(text)
    if not text.strip():
        raise ValueError("it is empty")
    if not template.is_valid():
        raise ValueError("write a dollar sign as $$")
    if unknown := [name for name in template.get_identifiers() if name not in _LONGEST]:
        raise ValueError(f"${unknown[0]} is not one of ${', $'.join(_LONGEST)}")
    return text.strip()


Wording = Annotated[str, AfterValidator(_checked)]


def at_most(characters: int) -> AfterValidator:
    def check(text: str) -> str:
        if (length := len(Template(text).substitute(_LONGEST))) > characters:
            raise ValueError(f"it can come to {length} characters, and the limit is {characters}")
        return text

    return AfterValidator(check)


def fill(text: str, item: Item, forecast: Forecast) -> str:
    return Template(text).substitute(
        percent=min(99, round(100 * forecast.p_popular)),
        score=forecast.score,
        score_low=forecast.score_low,
        score_high=forecast.score_high,
        comments=round(forecast.comments or 0),
        subreddit=item.community,
    )


def could_yield(text: str, filled: str) -> bool:
    """Whether some forecast would fill the template in just this way."""
    parts = Template(text).substitute(dict.fromkeys(_LONGEST, "\0")).split("\0")
    return re.fullmatch(r"-?\w+".join(map(re.escape, parts)), filled) is not None
