"""One community's groups of features, and what they remember."""

import io
from collections.abc import Sequence

import numpy as np

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.arrivals import MEMORY_S
from pipeline.features.group import Batch, SettledBatch
from pipeline.features.groups import groups_for
from pipeline.features.groups.topics import Topics
from pipeline.features.keys import keys_of
from pipeline.features.readings import RIVALS, Momentum, pace
from pipeline.features.scene import Scene
from pipeline.items import Item, Kind, Reading
from pipeline.ledger import Ledger, features, items

# How far back, and how many items, a restart recalls.
RECALLED: dict[Kind, tuple[float, int]] = {"post": (30 * DAY, 10_000), "comment": (MEMORY_S, 50_000)}


class Community(Scene):
    """Turns items into columns, and outcomes into knowledge."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        super().__init__(ledger, name)
        self._secret = ledger.hash_key
        self._momentum = Momentum(self.threads, self.arrivals, self.bars["post"])
        self._groups = {kind: groups_for(self, kind) for kind in RECALLED}
        self.topics = next(group for group in self._groups["post"] if isinstance(group, Topics))
        self._unsaved: set[Kind] = set()
        for kind in self._groups:
            self._restore(kind)
        if rivals := items.latest_votes(ledger, name, RIVALS):
            self._momentum.describe(*zip(*rivals, strict=True))

    def describe(self, fresh: Sequence[Item], *, draft: bool = False) -> Batch:
        """The features of items of one kind, oldest first. A draft post leaves no trace."""
        batch = Batch(fresh, keys_of(self._secret, fresh))
        for group in self._groups[fresh[0].kind]:
            batch.columns |= (group.scratch() if draft else group).describe(batch)
        return batch

    def describe_readings(
        self, readings: Sequence[Reading], created: Sequence[float], posted: Columns
    ) -> Columns:
        """Adds to what was known of each post when it was posted."""
        columns = posted | self._momentum.describe(readings, created)
        return columns | pace(columns)

    def learn(self, kind: Kind, settled: SettledBatch) -> None:
        for group in self._groups[kind]:
            group.learn(settled)
        self._unsaved.add(kind)

    def expire(self, now: float, retention_s: float) -> None:
        self.arrivals.expire(now - MEMORY_S)
        self.threads.expire(now - min(MEMORY_S, retention_s))
        for groups in self._groups.values():
            for group in groups:
                group.expire(now - retention_s)

    def save(self) -> None:
        for kind in self._unsaved:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **self._weights(kind))
            self.ledger.run("REPLACE INTO weights VALUES (?, ?, ?)", [self.name, kind, archive.getvalue()])
        self._unsaved.clear()

    def _restore(self, kind: Kind) -> None:
        query = "SELECT arrays FROM weights WHERE community = ? AND kind = ?"
        if archive := self.ledger.value(query, [self.name, kind]):
            saved = np.load(io.BytesIO(archive), allow_pickle=False)
            for name, array in self._weights(kind).items():
                if name in saved and saved[name].shape == array.shape:  # A changed feature learns afresh.
                    array[...] = saved[name]
        for recalled, columns in features.recent(self.ledger, self.name, kind, *RECALLED[kind]):
            batch = Batch(recalled, keys_of(self._secret, recalled), columns)
            self.arrivals.add(kind, batch.created)
            for group in self._groups[kind]:
                group.recall(batch)
            if kind == "post":
                self.threads.open(batch)

    def _weights(self, kind: Kind) -> dict[str, Array]:
        return {name: array for group in self._groups[kind] for name, array in group.weights().items()}
