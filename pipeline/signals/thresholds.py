"""From what a moderator wants to the threshold that gives it, or to the news that none does."""

import math

import numpy as np

from pipeline.clock import DAY
from pipeline.ledger.thresholds import Threshold
from pipeline.signals.history import SignalHistory

FEWEST_ITEMS = 100  # Settled with a forecast, before any threshold is set.
FEWEST_ALERTS = 30  # Behind a promise of precision.
# In standard errors. The best-looking of many thresholds is partly lucky, and its luck will not last.
DOUBT = 2
ALERTS_PER_WITNESS = {"post": 1, "comment": 3}  # Comments that one quarrel buries are not separate evidence.
# Of the daily number. Days vary, and aiming at the cap itself would leave no room on half of them.
AIM = 0.75
_RATE_DAYS = 28  # Traffic and models change, so the daily number rests on recent days alone.


def find_threshold(track: SignalHistory, *, precision: float = 0, per_day: float = math.inf) -> Threshold:
    """The lowest threshold that should be right this often, and raise no more than so many alerts a day."""
    if (items := len(np.unique(track.rows["item"]))) < FEWEST_ITEMS:
        return Threshold("learning", f"{items} of the {FEWEST_ITEMS} forecasts that it needs have settled")
    value = max(track.signal.floor, _for_rate(track, AIM * per_day))
    if precision:
        strengths, sure = _assured_precision(track)
        if not (sure >= precision).any():
            return Threshold("out of reach", _shortfall(precision, sure))
        value = max(value, float(strengths[sure >= precision][-1]))
    past = track.what_if(value)
    record = f"{past.right:,} of {past.alerts:,} would have been right, at {past.per_day:.1f} a day"
    return Threshold("set", record if past.alerts else "no settled item has reached it yet", value)


def _for_rate(track: SignalHistory, per_day: float) -> float:
    since = track.rows["created"].max() - _RATE_DAYS * DAY
    recent = SignalHistory(track.signal, track.rows[track.rows["created"] >= since])
    if (allowed := per_day * recent.days) >= len(recent.peaks):
        return 0
    return math.nextafter(recent.peaks["strength"][int(allowed)], 2)


def _assured_precision(track: SignalHistory) -> tuple[np.ndarray, np.ndarray]:
    """Each usable threshold, highest first, with the lower end of the Wilson interval of its precision."""
    strengths, alerts = track.peaks["strength"], np.arange(1, len(track.peaks) + 1)
    rate, n = np.cumsum(track.peaks["right"]) / alerts, alerts / ALERTS_PER_WITNESS[track.signal.kind]
    spread = DOUBT * np.sqrt(rate * (1 - rate) / n + DOUBT**2 / (4 * n**2))
    sure = (rate + DOUBT**2 / (2 * n) - spread) / (1 + DOUBT**2 / n)
    whole = np.diff(strengths, append=-1) < 0  # A threshold cannot part items that tie.
    usable = whole & (n >= FEWEST_ALERTS) & (strengths >= track.signal.floor)
    return strengths[usable], sure[usable]


def _shortfall(precision: float, sure: np.ndarray) -> str:
    if not len(sure):
        return f"too few items have come near an alert to promise {precision:.0%} right"
    best = math.floor(100 * sure.max())
    return f"the record supports {best}% right at best, and {precision:.0%} is wanted"
