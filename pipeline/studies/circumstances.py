"""What the live product knows of a post besides its text: the hour, and how earlier posts have settled."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from pipeline.arrays import Array, matrix_of
from pipeline.clock import DAY
from pipeline.features.group import Batch
from pipeline.features.groups.timing import Calendar
from pipeline.features.groups.track_records import PRIOR_ITEMS
from pipeline.items import Item

SETTLES_S = DAY
# Whose record, and its half-life. Flair is left out, since a file may show one that was set afterwards.
RECORDS = (("community", 5 * DAY), ("community", 180 * DAY), ("author", 180 * DAY), ("domain", 180 * DAY))


def circumstances(items: Sequence[Item], outcomes: Array) -> Array:
    """Return a row of features for each item. `outcomes`, centred on 0, are those of the first items."""
    batch = Batch(items, np.empty((len(items), 0)))
    hours = Calendar().describe(batch)
    records = [
        _record([getattr(item, subject).lower() for item in items], batch.created, outcomes, half_life_s)
        for subject, half_life_s in RECORDS
    ]
    return np.column_stack([matrix_of(hours, list(hours)), *records]).astype(np.float32)


def _record(subjects: list[str], created: Array, outcomes: Array, half_life_s: float) -> Array:
    """Return, for each item, the decayed mean outcome of its subject's items that had settled by then."""
    totals: dict[str, tuple[float, float, float]] = {}

    def decayed(subject: str, now: float) -> tuple[float, float]:
        then, total, count = totals.get(subject, (now, 0, 0))
        kept = 0.5 ** ((now - then) / half_life_s)
        return total * kept, count * kept

    means, waiting = np.zeros(len(subjects)), deque[int]()
    for row in np.argsort(created).tolist():
        while waiting and (settled_at := created[waiting[0]] + SETTLES_S) < created[row]:
            old = waiting.popleft()
            total, count = decayed(subjects[old], settled_at)
            totals[subjects[old]] = settled_at, total + outcomes[old], count + 1
        total, count = decayed(subjects[row], created[row])
        means[row] = total / (count + PRIOR_ITEMS)
        if row < len(outcomes) and subjects[row]:
            waiting.append(row)
    return means
