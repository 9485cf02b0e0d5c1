"""Forecast quality over the last 40% of each replayed stream.

    python -m benchmarks.quality DATA_DIR... [--age SECONDS]

Each item is judged by its latest forecast at or before that age. One with none counts as a forecast of zero.
"""

import math
from pathlib import Path
from typing import get_args

import numpy as np
import typer

from pipeline import metrics
from pipeline.arrays import Columns
from pipeline.items import Kind
from pipeline.ledger import Ledger, archive, items

JUDGED_FROM = 0.6
OUTCOMES = ("popular", "breakout", "busy", "final_score")
FORECASTS = ("p_popular", "p_breakout", "p_busy", "score", "score_low", "score_high")
FIGURES = (
    "AUC",
    "AUC without score 1",
    "Calibration error",
    "Breakout AP",
    "Busy AP",
    "Spearman",
    "Range coverage",
)


def figures(actual: Columns, forecast: Columns) -> list[float | None]:
    """Return the values of `FIGURES`."""
    ranked = metrics.probabilities(actual["popular"], forecast["p_popular"])
    # A dump holds removed posts with no mark and a score of 1. They are easy to rank, and flatter the AUC.
    voted_on = actual["final_score"] != 1
    in_range = (forecast["score_low"] <= actual["final_score"]) & (
        actual["final_score"] <= forecast["score_high"]
    )
    return [
        ranked.auc,
        metrics.auc(actual["popular"][voted_on], forecast["p_popular"][voted_on]),
        ranked.calibration_error,
        metrics.probabilities(actual["breakout"], forecast["p_breakout"]).average_precision,
        metrics.probabilities(actual["busy"], forecast["p_busy"]).average_precision,
        metrics.spearman(actual["final_score"], forecast["score"]),
        float(in_range.mean()),
    ]


def settled_rows(ledger: Ledger, community: str, kind: Kind, age_s: float) -> list[list[float | None]]:
    """Return each settled item's `OUTCOMES` and then its `FORECASTS` at an age, oldest first."""
    fields = ["name", "created", "age_s", *OUTCOMES, *FORECASTS]
    query = f"""SELECT {", ".join(archive.COLUMNS[field] for field in fields)} FROM items i {archive.JOINS}
                WHERE i.community = ? AND i.kind = ?"""
    rows = ledger.rows(query, [community, kind])
    for table in archive.tables(ledger, community, kind, 0, math.inf):
        rows += zip(*(table[field] for field in fields), strict=True)
    latest: dict[str, list[float | None]] = {}
    for name, _, age, *values in sorted(rows, key=lambda row: (row[1], row[2] or 0)):
        if age is not None and age <= age_s:
            latest[name] = values
        else:
            latest.setdefault(name, values[: len(OUTCOMES)] + [None] * len(FORECASTS))
    return [values for values in latest.values() if values[OUTCOMES.index("final_score")] is not None]


def table_row(ledger: Ledger, community: str, kind: Kind, age_s: float) -> str | None:
    rows = settled_rows(ledger, community, kind, age_s)
    if not rows:
        return None
    judged = np.nan_to_num(np.array(rows[int(JUDGED_FROM * len(rows)) :], float)).T
    actual = dict(zip(OUTCOMES, judged[: len(OUTCOMES)], strict=True))
    forecast = dict(zip(FORECASTS, judged[len(OUTCOMES) :], strict=True))
    cells = ["" if value is None else f"{value:.3f}" for value in figures(actual, forecast)]
    return f"| {community} {kind}s | {len(rows):,} | {' | '.join(cells)} |"


def main(data_dirs: list[Path], age: float = 0) -> None:
    typer.echo(f"| Stream | Items | {' | '.join(FIGURES)} |")
    for kind in get_args(Kind):
        for data_dir in data_dirs:
            with Ledger(data_dir, create=False) as ledger:
                for community in items.communities(ledger):
                    if row := table_row(ledger, community, kind, age):
                        typer.echo(row)


if __name__ == "__main__":
    typer.run(main)
