"""How well the next hours' load is forecast, on the ledgers of replayed communities.

python -m benchmarks.workload DATA_DIR...

At 150 times in each community's last year, it compares the forecast of the next three hours with the count.
The baselines are the last three hours, and the same hours a week earlier. Each figure is the total absolute
error as a share of the total count.
"""

from pathlib import Path

import numpy as np
import typer

from pipeline.clock import DAY, HOUR
from pipeline.ledger import Ledger, activity, items
from pipeline.workload import workload

HOURS = 3
TRIALS = 150


def errors(ledger: Ledger, community: str) -> dict[str, float]:
    end = activity.last_settled_time(ledger, community) - HOURS * HOUR
    firsts = [activity.first_item_time(ledger, community, kind) for kind in ("post", "comment")]
    start = max(end - 365 * DAY, *(first + 7 * DAY for first in firsts if first))
    rows = []
    for now in (np.random.default_rng(0).uniform(start, end, TRIALS) // HOUR * HOUR).tolist():
        load = workload(ledger, community, "UTC", now)
        if load is not None:
            starts = [now, now - HOURS * HOUR, now - 7 * DAY]
            actual, *baselines = activity.counts(ledger, community, load.kind, starts, HOURS * HOUR)
            rows.append([actual, sum(hour.expected for hour in load.next_hours[:HOURS]), *baselines])
    table = np.array(rows)
    shares = np.abs(table[:, 1:] - table[:, :1]).sum(axis=0) / table[:, 0].sum()
    return dict(zip(["forecast", "last hours", "last week"], shares.round(3).tolist(), strict=True))


def main(data_dirs: list[Path]) -> None:
    for data_dir in data_dirs:
        with Ledger(data_dir, create=False) as ledger:
            for name in items.communities(ledger):
                typer.echo(f"{name}: {errors(ledger, name)}")


if __name__ == "__main__":
    typer.run(main)
