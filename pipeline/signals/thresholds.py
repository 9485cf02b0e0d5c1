"""Finding the threshold that gives a wanted precision and number of alerts a day."""

import math

import numpy as np

from pipeline.arrays import Array
from pipeline.clock import DAY
from pipeline.formatting import rate
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.definitions import BUSY, Signal
from pipeline.signals.history import MOST_ITEMS, SignalHistory

# `benchmarks/alerts.py` shows how these move precision and the number of alerts.
FEWEST_ITEMS = 100  # Settled with a forecast, before any threshold is set.
FEWEST_ALERTS = 30  # Behind a promise of precision.
# In standard errors. The best-looking of many thresholds is partly lucky, and its luck will not last.
Z = 2
ALERTS_PER_SAMPLE = {"post": 1, "comment": 3}  # One quarrel buries several comments.
# Of the daily number. Days vary, and aiming at the cap itself would leave no room on half of them.
TARGET_SHARE = 0.75
# Of the way from the wanted precision to certainty. A thread is forecast again and again, so the first
# forecast to pass a threshold is partly lucky.
_UNTESTED_MARGIN = 0.4
_RATE_DAYS = 28  # Traffic and models change, so the daily number rests on recent days alone.
_GROWTH = 0.05  # Of a history. Less would hardly move its threshold.


def needs_update(signal: Signal, judged_then: int, judged_now: int) -> bool:
    """Return whether enough items have been judged, or any forgotten, since a threshold was found."""
    enough = max(1, _GROWTH * min(judged_then, MOST_ITEMS[signal.kind]))
    return not 0 <= judged_now - judged_then < enough


def find_threshold(history: SignalHistory, *, precision: float = 0, per_day: float = math.inf) -> Threshold:
    """Return the lowest threshold that should meet the precision within `per_day` alerts a day.

    A thread's comments so far are good evidence by themselves. So the busy signal does not wait for proof:
    it takes a cautious threshold, and is silent only if its history speaks against that.
    """
    signal = history.signal
    cautious = max(signal.floor, precision + _UNTESTED_MARGIN * (1 - precision))
    if history.items < FEWEST_ITEMS:
        if signal is BUSY:
            return Threshold("set", "there are too few past cases to say how often that is right", cautious)
        note = f"{history.items} of the {FEWEST_ITEMS} forecasts that it needs have been checked"
        return Threshold("learning", note)
    # Nothing below the floor can raise an alert, and leaving it out makes the sorting far quicker.
    peaks = SignalHistory(signal, history.rows[history.rows["chance"] >= signal.floor]).peaks
    value = max(signal.floor, _threshold_for_rate(history, peaks, TARGET_SHARE * per_day))
    if precision:
        chances, lower_bounds = _precision_bounds(peaks, ALERTS_PER_SAMPLE[signal.kind])
        if (lower_bounds >= precision).any():
            value = max(value, float(chances[lower_bounds >= precision][-1]))
        elif signal is BUSY and not _falls_short(peaks, max(value, cautious), precision):
            value = max(value, cautious)
        else:
            return _unmet(precision, lower_bounds)
    right = peaks["right"][peaks["chance"] >= value]
    if not len(right):
        return Threshold("set", "no past item has reached it yet", value)
    record = (
        f"{right.sum():,.0f} of {len(right):,} would have been right, at {rate(len(right) / history.days)}"
    )
    return Threshold("set", record, value)


def _falls_short(peaks: Array, threshold: float, precision: float) -> bool:
    """Return whether a threshold has enough past alerts to judge, and too few of them were right."""
    right = peaks["right"][peaks["chance"] >= threshold]
    return len(right) >= FEWEST_ALERTS and bool(right.mean() < precision)


def _threshold_for_rate(history: SignalHistory, peaks: Array, per_day: float) -> float:
    since = history.rows["created"].max() - _RATE_DAYS * DAY
    allowed = per_day * SignalHistory(history.signal, history.rows[history.rows["created"] >= since]).days
    chances = peaks["chance"][peaks["created"] >= since]
    if allowed >= len(chances):
        return 0
    # If too many were certain, no threshold can choose among them, and the caps must.
    return min(math.nextafter(chances[int(allowed)], 2), 1)


def _precision_bounds(peaks: Array, alerts_per_sample: int) -> tuple[Array, Array]:
    """Return each usable threshold, highest first, and the Wilson lower bound of its precision."""
    chances, alerts = peaks["chance"], np.arange(1, len(peaks) + 1)
    share, n = np.cumsum(peaks["right"]) / alerts, alerts / alerts_per_sample
    spread = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    lower_bounds = (share + Z**2 / (2 * n) - spread) / (1 + Z**2 / n)
    ends_a_tie = np.diff(chances, append=-1) < 0  # A threshold cannot separate items of equal chance.
    usable = ends_a_tie & (n >= FEWEST_ALERTS)
    return chances[usable], lower_bounds[usable]


def _unmet(precision: float, lower_bounds: Array) -> Threshold:
    if not len(lower_bounds):
        return Threshold(
            "learning",
            f"so few items here have come near an alert that it cannot promise {precision:.0%} right",
        )
    best = math.floor(100 * lower_bounds.max())
    return Threshold("out of reach", f"it can promise {best}% right at best, and {precision:.0%} is wanted")
