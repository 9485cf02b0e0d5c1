"""Where a value falls along an axis, and which values get a label."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import asinh, ceil, floor, log10

_MAX_TICKS = 5  # So that the labels stay apart on a phone.


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(value: float) -> str:
    return f"{100 * value:.3g}%" if abs(value) < 0.01 else f"{value:.0%}"


def chance(value: float | None) -> str:
    """Format a probability as a percentage, without rounding it to 0% or 100%."""
    if value is None:
        return "none yet"
    if 0 < value < 0.005:
        return "<1%"
    if 0.995 <= value < 1:
        return ">99%"
    return f"{value:.0%}"


def date(seconds: float) -> str:
    day = datetime.fromtimestamp(seconds, UTC)
    return f"{day.day} {day:%b}"


def month(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%b %Y}"


@dataclass(frozen=True)
class Axis:
    title: str = ""
    label: Callable[[float], str] = number
    low: float | None = None  # The axis reaches at least this far, and further if the data does.
    high: float | None = None
    log: bool = False  # Logarithmic, but straight around zero, so that it takes any value.
    ticks: Sequence[float] = ()  # Without any, round numbers.


class Scale:
    """An axis fitted to its values."""

    def __init__(self, axis: Axis, values: Iterable[float]) -> None:
        extent = [*values, *(end for end in (axis.low, axis.high) if end is not None)]
        low, high = min(extent), max(extent)
        if low == high:
            low, high = low - 1, high + 1
        self._transform: Callable[[float], float] = asinh if axis.log else float
        self._start, self._length = self._transform(low), self._transform(high) - self._transform(low)
        ticks = axis.ticks or (axis.log and _log_ticks(low, high)) or _linear_ticks(low, high)
        labelled = {axis.label(tick): tick for tick in reversed(ticks) if low <= tick <= high}
        self.ticks = [(self(tick), label) for label, tick in reversed(labelled.items())]

    def __call__(self, value: float) -> float:
        """Return a value's position, from 0 at the axis's start to 1 at its end."""
        return (self._transform(value) - self._start) / self._length


def _linear_ticks(low: float, high: float) -> list[float]:
    least = (high - low) / _MAX_TICKS
    magnitude = 10.0 ** floor(log10(least))
    step = next(m * magnitude for m in (1, 2, 5, 10) if m * magnitude >= least)
    return [round(n * step, 12) for n in range(floor(low / step), ceil(high / step) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    """Return powers of ten, or nothing if the axis is too short to show two."""
    sizes = [10.0**power for power in range(floor(log10(max(-low, high, 1))) + 1)]
    ticks = [tick for tick in (*(-size for size in reversed(sizes)), 0, *sizes) if low <= tick <= high]
    return ticks[:: ceil(len(ticks) / (_MAX_TICKS + 2))] if len(ticks) > 1 else []
