"""How the earlier items of an author, site, flair or link have settled."""

from itertools import repeat

import numpy as np
from scipy.special import expit

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.keys import NOBODY, SUBJECTS
from pipeline.features.scene import Scene
from pipeline.items import Kind
from pipeline.ledger import Ledger
from pipeline.ledger.connection import as_list
from pipeline.retention import COUNTERS_LAST_S

# A counter is these sums, each fading with its half-life. Outcomes are centred, so no record reads as 0.
COUNT, STANDING, MERIT, SURPRISE, SIDE, RECENT_COUNT, RECENT_SURPRISE = range(7)
HALF_LIVES_S = np.array([180, 180, 180, 180, 180, 5, 5]) * DAY
PRIOR_ITEMS = 2  # Averages are shrunk as if so many ordinary items had come first.


class Records(FeatureGroup):
    def __init__(self, ledger: Ledger, community: str, kind: Kind) -> None:
        self._ledger, self._community, self._kind = ledger, community, kind

    def describe(self, batch: Batch) -> Columns:
        keys, places = np.unique(batch.keys, return_inverse=True)
        updated_at, tallies = self._read(keys)
        sums = _faded(tallies[places], batch.created[:, None] - updated_at[places])
        sums[batch.keys == NOBODY] = np.nan
        means = sums / (sums[..., [COUNT]] + PRIOR_ITEMS)
        figures = {
            "count": sums[..., COUNT],
            "percentile": means[..., STANDING],
            "soft_label": means[..., MERIT],
            "residual": means[..., SURPRISE],
            "secondary": means[..., SIDE],
            "recent_residual": sums[..., RECENT_SURPRISE] / (sums[..., RECENT_COUNT] + PRIOR_ITEMS),
        }
        return {
            f"{subject}.{name}": values[:, index]
            for index, subject in enumerate(SUBJECTS[self._kind])
            for name, values in figures.items()
        }

    def learn(self, settled: SettledBatch) -> None:
        one, percentile = np.ones(len(settled.names)), settled.percentile - 0.5
        surprise = settled.soft_label - expit(
            settled.columns["wording.soft_label"] + settled.columns["context.soft_label"]
        )
        gains = np.column_stack(
            [one, percentile, settled.soft_label - 0.24, surprise, settled.secondary, one, surprise]
        )
        keys, places = np.unique(settled.keys, return_inverse=True)
        updated_at, tallies = self._read(keys)
        tallies = _faded(tallies, settled.now - updated_at)
        np.add.at(tallies, places, gains[:, None, :])
        known = keys != NOBODY
        rows = map(bytearray, tallies[known].astype("<f4").view(f"V{4 * len(HALF_LIVES_S)}").ravel().tolist())
        self._ledger.insert(
            "REPLACE INTO counters",
            zip(keys[known].tolist(), repeat(self._community), repeat(settled.now), rows),
        )

    def _read(self, keys: Array) -> tuple[Array, Array]:
        """When each key was last updated, and its sums at that time."""
        updated_at, tallies = np.zeros(len(keys)), np.zeros((len(keys), len(HALF_LIVES_S)))
        rows = self._ledger.rows(
            "SELECT j.key, updated_at, tallies FROM json_each(?) j CROSS JOIN counters c ON c.key = j.value",
            [as_list(keys.tolist())],
        )
        if rows:
            found, times, blobs = zip(*rows, strict=True)
            places = np.array(found)
            updated_at[places] = times
            tallies[places] = np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
        return updated_at, tallies


def _faded(tallies: Array, idle_s: Array) -> Array:
    idle_s = np.maximum(idle_s, 0)[..., None]
    return np.where(idle_s < COUNTERS_LAST_S, tallies * 0.5 ** (idle_s / HALF_LIVES_S), 0)


def groups(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Records(scene.ledger, scene.name, kind)]
