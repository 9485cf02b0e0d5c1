"""A signal's forecasts on settled items, and the alerts that any threshold would have raised from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pipeline.clock import DAY
from pipeline.ledger import Ledger, signals
from pipeline.signals.definitions import FRESH_FOR_S, Signal

MOST_ITEMS = {"post": 5000, "comment": 20_000}
_MAX_GAP_S = 3 * DAY  # A longer one is taken for time in which the bot was not running.
_ROW = np.dtype([(name, float) for name in ("item", "created", "age_s", "chance", "right", "known_s")])


class WhatIf(Struct, frozen=True, kw_only=True):
    """How a set of alerts would have turned out. A figure that the history cannot give is None."""

    threshold: float
    alerts: int
    right: int
    per_day: float
    precision: float | None
    recall: float | None
    # Medians over the right alerts: the item's age, and how much later a reading showed the outcome.
    age_s: float | None
    lead_s: float | None


@dataclass(frozen=True)
class SignalHistory:
    signal: Signal
    rows: NDArray[Any]  # One for each forecast, by item and then by age.

    @classmethod
    def load(
        cls,
        ledger: Ledger,
        community: str,
        signal: Signal,
        *,
        since: float = 0,
        until: float = math.inf,
        fresh_for_s: float = FRESH_FOR_S,
        most: int | None = None,
    ) -> Self:
        """Load the latest items that were posted after `since` and had settled by `until`."""
        cursor = signals.settled_forecasts(
            ledger,
            community,
            signal.name,
            signal.kind,
            since=since,
            until=until,
            max_items=most or MOST_ITEMS[signal.kind],
            max_age_s=fresh_for_s,
        )
        rows = np.fromiter(cursor, _ROW)
        return cls(signal, rows[np.lexsort((rows["age_s"], rows["item"]))])

    def extended(self, newer: Self) -> Self:
        """Return this history with that of later items added, less the oldest items beyond the limit."""
        rows = np.concatenate([self.rows, newer.rows])
        starts = _starts(rows)
        kept_from = starts[-MOST_ITEMS[self.signal.kind] :][0] if len(starts) else 0
        return type(self)(self.signal, rows[kept_from:])

    @property
    def items(self) -> int:
        return len(_starts(self.rows))

    @cached_property
    def days(self) -> float:
        """The length of the history in days, leaving out long gaps."""
        gaps_s = np.diff(np.sort(self.rows["created"], kind="stable"))
        return max(float(gaps_s.clip(max=_MAX_GAP_S).sum()) / DAY, 1 / 24)

    @cached_property
    def peaks(self) -> NDArray[Any]:
        """The highest forecast of each item to which the signal applied, highest first."""
        rows = self.rows[self.rows["chance"] >= 0]
        rows = _first_of_each(rows[np.argsort(-rows["chance"], kind="stable")])
        return rows[np.argsort(-rows["chance"], kind="stable")]

    def alerts(self, threshold: float) -> NDArray[Any]:
        """Return each item's first forecast to reach the threshold."""
        return _first_of_each(self.rows[self.rows["chance"] >= threshold])

    def what_if(self, threshold: float) -> WhatIf:
        """Return what a threshold would have raised, before any cap."""
        return self.judge(self.alerts(threshold), threshold)

    def judge(self, alerts: NDArray[Any], threshold: float) -> WhatIf:
        hits, wanted = alerts[alerts["right"] == 1], float(self.peaks["right"].sum())
        leads_s = (hits["known_s"] - hits["age_s"])[hits["known_s"] >= 0].clip(0)
        return WhatIf(
            threshold=threshold,
            alerts=len(alerts),
            right=len(hits),
            per_day=len(alerts) / self.days,
            precision=len(hits) / len(alerts) if len(alerts) else None,
            recall=len(hits) / wanted if wanted else None,
            age_s=float(np.median(hits["age_s"])) if len(hits) else None,
            lead_s=float(np.median(leads_s)) if len(leads_s) else None,
        )


def _starts(rows: NDArray[Any]) -> NDArray[np.intp]:
    """Return the index of each item's first row, given rows that are grouped by item."""
    return np.flatnonzero(np.diff(rows["item"], prepend=-1))


def _first_of_each(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[np.unique(rows["item"], return_index=True)[1]]
