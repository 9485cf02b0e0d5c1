"""Forecast quality over the last 40% of each replayed stream.

    python -m benchmarks.quality DATA_DIR... [--age SECONDS]

Each item is judged by its latest forecast at or before that age. One with none counts as a forecast of zero.
"""

from pathlib import Path

import numpy as np
import typer

from pipeline import metrics
from pipeline.ledger import Ledger, items

JUDGED_FROM = 0.6


def figures(ledger: Ledger, community: str, kind: str, age_s: float) -> str | None:
    rows = ledger.rows(
        """SELECT i.popular, i.breakout, i.score, f.p_popular, f.p_breakout,
                  f.score, f.score_low, f.score_high
           FROM items i LEFT JOIN forecasts f ON f.item = i.id
                AND f.age_s = (SELECT max(age_s) FROM forecasts WHERE item = i.id AND age_s <= ?)
           WHERE i.community = ? AND i.kind = ? AND i.score NOTNULL ORDER BY i.created""",
        [age_s, community, kind],
    )
    if not rows:
        return None
    judged = np.nan_to_num(np.array(rows[int(JUDGED_FROM * len(rows)) :], float))
    popular, breakout, score, p_popular, p_breakout, median, low, high = judged.T
    ranked = metrics.probabilities(popular, p_popular)
    cells = (
        ranked.auc,
        ranked.calibration_error,
        metrics.probabilities(breakout, p_breakout).average_precision,
        metrics.spearman(score, median),
        np.mean((low <= score) & (score <= high)),
    )
    return f"| {community} {kind}s | {len(rows):,} | {' | '.join(f'{cell or 0:.3f}' for cell in cells)} |"


def main(data_dirs: list[Path], age: float = 0) -> None:
    typer.echo("| Stream | Items | AUC | Calibration error | Breakout AP | Spearman | Range coverage |")
    for kind in ("post", "comment"):
        for data_dir in data_dirs:
            with Ledger(data_dir, create=False) as ledger:
                for row in filter(
                    None, (figures(ledger, name, kind, age) for name in items.communities(ledger))
                ):
                    typer.echo(row)


if __name__ == "__main__":
    typer.run(main)
