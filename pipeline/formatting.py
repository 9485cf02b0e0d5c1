"""Counts, rates and lengths of time in words, for pages, digests and the terminal."""

from pipeline.clock import DAY, HOUR, MINUTE

_UNITS_IN_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


def count(number: float, noun: str = "") -> str:
    """Return "1 point" or "1,200 points", or the number alone if there is no noun."""
    whole = round(number)
    plural = "s" if noun and abs(whole) != 1 else ""
    return f"{whole:,} {noun}{plural}".strip()


def span(seconds: float) -> str:
    """Return a length of time in round words, such as "3 hours"."""
    for unit, size in (("day", DAY), ("hour", HOUR)):
        if seconds >= 2 * size:
            return count(seconds / size, unit)
    return count(max(seconds / MINUTE, 1), "minute")


def rate(per_day: float) -> str:
    """Return a rate in the shortest unit of time that holds at least one, such as "2.1 a week"."""
    if per_day == 0:
        return "none"
    for unit, days in _UNITS_IN_DAYS.items():
        number = round(per_day * days, 1)
        if number >= 10:
            return f"{number:,.0f} a {unit}"
        if number >= 1:
            return f"{number:g} a {unit}"
    return "under 1 a year"
