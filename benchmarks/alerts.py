"""Do the thresholds keep their promises, and do they beat a score ladder?

    updraft replay FILE --data-dir DIR
    python benchmarks/alerts.py DIR [--history FILE]

Each midnight, the product's own code sets a threshold from what had settled by then. It is judged on
the items posted that day. Caps are left out, and so are days without a threshold, except that recall
counts what those days missed.

Lead time runs from a right alert until the outcome was seen: at the first reading past the
breakout bar. A replay keeps only early readings. With --history, the file's later ones count too.
"""

import argparse
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

from pipeline.clock import DAY, HOUR
from pipeline.files.history import open_history
from pipeline.ledger import Ledger, items
from pipeline.signals import thresholds
from pipeline.signals.definitions import BREAKOUT, FRESH_FOR_S, SIGNALS, Signal
from pipeline.signals.history import SignalHistory, WhatIf

PRECISIONS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
TOLERANCE = 0.07
DAILY_BUDGETS = (0.5, 1, 2)
WINDOWS_S = (2 * HOUR, FRESH_FOR_S)  # The ages by which an alert must come.
RUNGS = 4  # Evenly spaced in the window.
EVERYTHING = 10**9

Rows = NDArray[Any]


def everything(
    ledger: Ledger, community: str, signal: Signal, passed_s: dict[int, float], window_s: float = FRESH_FOR_S
) -> SignalHistory:
    whole = SignalHistory.load(ledger, community, signal, fresh_for_s=window_s, most=EVERYTHING)
    if signal is BREAKOUT:
        rows = whole.rows[["item", "known_s"]].tolist()
        whole.rows["known_s"] = [np.fmin(known_s, passed_s.get(item, math.nan)) for item, known_s in rows]
    return whole


def passings(ledger: Ledger, path: Path) -> dict[int, float]:
    """The age at which the file first shows each breakout past its bar."""
    rows = ledger.rows(
        """SELECT i.name, i.id, b.breakout FROM items i JOIN bars b USING (community, kind)
           WHERE i.breakout AND i.kind = 'post' AND b.day = CAST(i.created / 86400 AS INTEGER)"""
    )
    breakouts, passed_s = {name: (item, bar) for name, item, bar in rows}, {}
    with open_history([path], []) as history:
        for record in (record for record in history if record.item.name in breakouts):
            item, bar = breakouts[record.item.name]
            passed_s[item] = min((r.age_s for r in record.readings if (r.score or 0) > bar), default=math.nan)
    return passed_s


def walk(
    ledger: Ledger,
    community: str,
    whole: SignalHistory,
    targets: list[dict[str, float]],
    window_s: float = FRESH_FOR_S,
) -> list[list[Rows]]:
    """For each target, the alerts of each day that had a threshold."""
    days = whole.rows["created"] // DAY
    alerts: list[list[Rows]] = [[] for _ in targets]
    for day in np.unique(days).tolist():
        known = SignalHistory.load(ledger, community, whole.signal, until=day * DAY, fresh_for_s=window_s)
        today = SignalHistory(whole.signal, whole.rows[days == day])
        for target, own in zip(targets, alerts, strict=True):
            if (value := thresholds.find_threshold(known, **target).value) is not None:
                own.append(today.alerts(value))
    return alerts


def judged(whole: SignalHistory, days: list[Rows]) -> WhatIf:
    return whole.judge(np.concatenate([whole.rows[:0], *days]), math.nan)


def promises(
    ledger: Ledger, community: str, signal: Signal, passed_s: dict[int, float]
) -> Iterator[list[str]]:
    whole = everything(ledger, community, signal, passed_s)
    if not len(whole.peaks):
        return
    all_days = len(np.unique(whole.rows["created"] // DAY))
    targets = [{"precision": precision} for precision in PRECISIONS]
    for wanted, days in zip(PRECISIONS, walk(ledger, community, whole, targets), strict=True):
        got = judged(whole, days)
        met = "met" if (got.precision or 0) >= wanted - TOLERANCE else "MISSED"
        verdict = met if got.alerts else "no alert" if days else "out of reach"
        yield [signal.name, f"{wanted:.1f}", verdict, f"{len(days)}/{all_days}", *figures(got)]


def against_ladders(
    ledger: Ledger, community: str, passed_s: dict[int, float], window_s: float
) -> Iterator[list[str]]:
    """Ladders are tuned on the earlier half. Updraft is asked for the rate that each has on the later."""
    whole = everything(ledger, community, BREAKOUT, passed_s, window_s)
    query = "SELECT item, age_s, score FROM readings WHERE score NOTNULL"
    seen = {(item, age_s): score for item, age_s, score in ledger.rows(query)}
    scores = np.array([seen.get(key, -1) for key in whole.rows[["item", "age_s"]].tolist()])
    if not (scores > 0).any():
        return
    rungs = np.searchsorted(np.linspace(0, window_s, RUNGS + 1)[1:], whole.rows["age_s"])
    early = whole.rows["created"] < np.median(whole.rows["created"]) // DAY * DAY
    earlier, later = SignalHistory(BREAKOUT, whole.rows[early]), SignalHistory(BREAKOUT, whole.rows[~early])
    ladders = [tune(earlier, scores[early], rungs[early], per_day) for per_day in DAILY_BUDGETS]
    theirs = []
    for ladder in ladders:
        passed = later.rows[(scores >= np.array(ladder)[rungs])[~early]]
        theirs.append(later.judge(passed[np.unique(passed["item"], return_index=True)[1]], math.nan))
    ours = walk(
        ledger,
        community,
        later,
        [{"per_day": got.per_day / thresholds.TARGET_SHARE} for got in theirs],
        window_s,
    )
    for ladder, got, days in zip(ladders, theirs, ours, strict=True):
        yield [f"ladder {'/'.join(f'{score:g}' for score in ladder)}", *figures(got)]
        yield ["Updraft", *figures(judged(later, days))]
        # The walk only approaches the ladder's rate. This cut matches it exactly, and looks at no outcome.
        yield ["Updraft, same count", *figures(later.what_if(later.peaks["chance"][got.alerts - 1]))]


def tune(history: SignalHistory, scores: Rows, rungs: Rows, per_day: float) -> tuple[float, ...]:
    """The least score by each age that catches the most breakouts within the budget, of all there are."""
    _, first, item = np.unique(history.rows["item"], return_index=True, return_inverse=True)
    best = np.full((RUNGS, len(first)), -1)
    np.maximum.at(best, (rungs, item), scores)
    right, allowed = bits(history.rows["right"][first] == 1), per_day * history.days
    choices = [
        {
            score: bits(row >= score)
            for score in np.unique(row[row > 0]).tolist()
            if (row >= score).sum() <= allowed
        }
        | {math.inf: 0}
        for row in best
    ]

    def objective(ladder: tuple[float, ...]) -> tuple[int, int]:
        alerts = 0
        for choice, score in zip(choices, ladder, strict=True):
            alerts |= choice[score]
        return (alerts & right).bit_count() if alerts.bit_count() <= allowed else -1, -alerts.bit_count()

    return max(itertools.product(*choices), key=objective)


def bits(mask: Rows) -> int:
    return int.from_bytes(np.packbits(mask).tobytes())


FIGURES = ("Alerts", "A day", "Precision", "Recall", "Age, h", "Lead, h")


def figures(got: WhatIf) -> list[str]:
    hours = [None if seconds is None else seconds / HOUR for seconds in (got.age_s, got.lead_s)]
    numbers = (got.per_day, got.precision, got.recall, *hours)
    return [f"{got.alerts:,}", *("-" if number is None else f"{number:.3g}" for number in numbers)]


def show(title: str, headings: tuple[str, ...], rows: list[list[str]]) -> None:
    table = Table(*headings, *FIGURES, title=title, box=None)
    for row in rows:
        table.add_row(*row)
    if rows:
        Console(width=120, markup=False).print(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path, help="the data directory of a replay")
    parser.add_argument("--history", type=Path, help="the replayed file, if it has readings")
    arguments = parser.parse_args()
    with Ledger(arguments.data_dir, create=False) as ledger:
        passed_s = passings(ledger, arguments.history) if arguments.history else {}
        for community in items.communities(ledger):
            rows = [
                row for signal in SIGNALS.values() for row in promises(ledger, community, signal, passed_s)
            ]
            show(f"{community}: requested precision", ("Signal", "Wanted", "Verdict", "Days on"), rows)
            for window_s in WINDOWS_S:
                rows = list(against_ladders(ledger, community, passed_s, window_s))
                show(f"{community}: breakouts within {window_s / HOUR:g} hours, later half", ("Rule",), rows)


if __name__ == "__main__":
    main()
