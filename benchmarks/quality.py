"""Forecast quality over the last 40% of each replayed stream.

    python -m benchmarks.quality DATA_DIR... [--age SECONDS]

Each item is judged by its latest forecast at or before that age. One with none counts as a forecast of zero.
"""

from pathlib import Path

import numpy as np
import typer

from pipeline import metrics
from pipeline.arrays import Columns
from pipeline.ledger import Ledger, items

JUDGED_FROM = 0.6
OUTCOMES = ("popular", "breakout", "busy", "score")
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
    voted_on = actual["score"] != 1
    in_range = (forecast["score_low"] <= actual["score"]) & (actual["score"] <= forecast["score_high"])
    return [
        ranked.auc,
        metrics.auc(actual["popular"][voted_on], forecast["p_popular"][voted_on]),
        ranked.calibration_error,
        metrics.probabilities(actual["breakout"], forecast["p_breakout"]).average_precision,
        metrics.probabilities(actual["busy"], forecast["p_busy"]).average_precision,
        metrics.spearman(actual["score"], forecast["score"]),
        float(in_range.mean()),
    ]


def table_row(ledger: Ledger, community: str, kind: str, age_s: float) -> str | None:
    selected = [f"i.{name}" for name in OUTCOMES] + [f"f.{name}" for name in FORECASTS]
    rows = ledger.rows(
        f"""SELECT {", ".join(selected)} FROM items i LEFT JOIN forecasts f ON f.item = i.id
                AND f.age_s = (SELECT max(age_s) FROM forecasts WHERE item = i.id AND age_s <= ?)
            WHERE i.community = ? AND i.kind = ? AND i.score NOTNULL ORDER BY i.created""",
        [age_s, community, kind],
    )
    if not rows:
        return None
    judged = np.nan_to_num(np.array(rows[int(JUDGED_FROM * len(rows)) :], float)).T
    actual = dict(zip(OUTCOMES, judged[: len(OUTCOMES)], strict=True))
    forecast = dict(zip(FORECASTS, judged[len(OUTCOMES) :], strict=True))
    cells = ["" if value is None else f"{value:.3f}" for value in figures(actual, forecast)]
    return f"| {community} {kind}s | {len(rows):,} | {' | '.join(cells)} |"


def main(data_dirs: list[Path], age: float = 0) -> None:
    typer.echo(f"| Stream | Items | {' | '.join(FIGURES)} |")
    for kind in ("post", "comment"):
        for data_dir in data_dirs:
            with Ledger(data_dir, create=False) as ledger:
                for community in items.communities(ledger):
                    if row := table_row(ledger, community, kind, age):
                        typer.echo(row)


if __name__ == "__main__":
    typer.run(main)
