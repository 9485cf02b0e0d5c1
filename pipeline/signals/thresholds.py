"""Finding the threshold that gives a wanted precision and number of alerts a day."""

import math

import numpy as np

from pipeline.clock import DAY
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.history import SignalHistory

FEWEST_ITEMS = 100  # Settled with a forecast, before any threshold is set.
FEWEST_ALERTS = 30  # Behind a promise of precision.
# In standard errors. The best-looking of many thresholds is partly lucky, and its luck will not last.
Z = 2
ALERTS_PER_SAMPLE = {"post": 1, "comment": 3}  # One quarrel buries several comments.
# Of the daily number. Days vary, and aiming at the cap itself would leave no room on half of them.
TARGET_SHARE = 0.75
_RATE_DAYS = 28  # Traffic and models change, so the daily number rests on recent days alone.


def find_threshold(history: SignalHistory, *, precision: float = 0, per_day: float = math.inf) -> Threshold:
    """Return the lowest threshold that should meet the precision within `per_day` alerts a day."""
    if (items := len(np.unique(history.rows["item"]))) < FEWEST_ITEMS:
        return Threshold("learning", f"{items} of the {FEWEST_ITEMS} forecasts that it needs have settled")
    value = max(history.signal.floor, _threshold_for_rate(history, TARGET_SHARE * per_day))
    if precision:
        chances, lower_bounds = _precision_bounds(history)
        if not (lower_bounds >= precision).any():
            return Threshold("out of reach", _shortfall(precision, lower_bounds))
        value = max(value, float(chances[lower_bounds >= precision][-1]))
    past = history.what_if(value)
    record = f"{past.right:,} of {past.alerts:,} would have been right, at {past.per_day:.1f} a day"
    return Threshold("set", record if past.alerts else "no settled item has reached it yet", value)


def _threshold_for_rate(history: SignalHistory, per_day: float) -> float:
    since = history.rows["created"].max() - _RATE_DAYS * DAY
    recent = SignalHistory(history.signal, history.rows[history.rows["created"] >= since])
    if (allowed := per_day * recent.days) >= len(recent.peaks):
        return 0
    return math.nextafter(recent.peaks["chance"][int(allowed)], 2)


def _precision_bounds(history: SignalHistory) -> tuple[np.ndarray, np.ndarray]:
    """Return each usable threshold, highest first, and the Wilson lower bound of its precision."""
    chances, alerts = history.peaks["chance"], np.arange(1, len(history.peaks) + 1)
    rate, n = np.cumsum(history.peaks["right"]) / alerts, alerts / ALERTS_PER_SAMPLE[history.signal.kind]
    spread = Z * np.sqrt(rate * (1 - rate) / n + Z**2 / (4 * n**2))
    lower_bounds = (rate + Z**2 / (2 * n) - spread) / (1 + Z**2 / n)
    whole = np.diff(chances, append=-1) < 0  # A threshold cannot part items that tie.
    usable = whole & (n >= FEWEST_ALERTS) & (chances >= history.signal.floor)
    return chances[usable], lower_bounds[usable]


def _shortfall(precision: float, lower_bounds: np.ndarray) -> str:
    if not len(lower_bounds):
        return f"too few items have come near an alert to promise {precision:.0%} right"
    best = math.floor(100 * lower_bounds.max())
    return f"the record supports {best}% right at best, and {precision:.0%} is wanted"
