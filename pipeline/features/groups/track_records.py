"""Track records: how the earlier items of an author, site, flair, link or opening have settled."""

import numpy as np
from scipy.special import expit

from pipeline.arrays import Array, Columns
from pipeline.clock import DAY
from pipeline.features.group import Batch, FeatureGroup, SettledBatch
from pipeline.features.keys import NO_KEY, SUBJECTS
from pipeline.items import Kind
from pipeline.ledger import Ledger, learned
from pipeline.ledger.purging import COUNTER_LIFETIME_S

# A counter holds these sums, each decaying with its own half-life. Outcomes are centred, so an empty record
# reads as 0. A residual is the soft label less what the wording model forecast.
COUNT, PERCENTILE, SOFT_LABEL, RESIDUAL, SECONDARY, RECENT_COUNT, RECENT_RESIDUAL = range(7)
HALF_LIVES_S = np.array([180, 180, 180, 180, 180, 5, 5]) * DAY
MEAN_SOFT_LABEL = 0.24
PRIOR_ITEMS = 2  # Means are shrunk as if so many average items had come first.


class TrackRecords(FeatureGroup):
    def __init__(self, ledger: Ledger, community: str, kind: Kind) -> None:
        self._ledger, self._community, self._kind = ledger, community, kind

    def describe(self, batch: Batch) -> Columns:
        keys, indexes = np.unique(batch.keys, return_inverse=True)
        updated_at, stored = learned.read_counters(self._ledger, keys, len(HALF_LIVES_S))
        sums = _decayed(stored[indexes], batch.created[:, None] - updated_at[indexes])  # Item, subject, sum.
        sums[batch.keys == NO_KEY] = np.nan
        means = sums / (sums[..., [COUNT]] + PRIOR_ITEMS)
        figures = {
            "count": sums[..., COUNT],
            "percentile": means[..., PERCENTILE],
            "soft_label": means[..., SOFT_LABEL],
            "residual": means[..., RESIDUAL],
            "secondary": means[..., SECONDARY],
            "recent_residual": sums[..., RECENT_RESIDUAL] / (sums[..., RECENT_COUNT] + PRIOR_ITEMS),
        }
        return {
            f"{subject}.{name}": values[:, index]
            for index, subject in enumerate(SUBJECTS[self._kind])
            for name, values in figures.items()
        }

    def learn(self, settled: SettledBatch) -> None:
        expected = expit(settled.columns["wording.soft_label"] + settled.columns["context.soft_label"])
        added = np.ones((len(settled.names), len(HALF_LIVES_S)))
        added[:, PERCENTILE] = settled.percentile - 0.5
        added[:, SOFT_LABEL] = settled.soft_label - MEAN_SOFT_LABEL
        added[:, RESIDUAL] = added[:, RECENT_RESIDUAL] = settled.soft_label - expected
        added[:, SECONDARY] = settled.secondary

        keys, indexes = np.unique(settled.keys, return_inverse=True)
        updated_at, stored = learned.read_counters(self._ledger, keys, len(HALF_LIVES_S))
        sums = _decayed(stored, settled.now - updated_at)
        np.add.at(sums, indexes, added[:, None, :])
        # An author's record is dropped with their last item's text, since its key can confirm their name.
        author_seen_at = np.full(len(keys), np.nan)
        np.fmax.at(author_seen_at, indexes[:, list(SUBJECTS[self._kind]).index("author")], settled.created)
        real = keys != NO_KEY
        learned.save_counters(
            self._ledger, self._community, keys[real], sums[real], author_seen_at[real], settled.now
        )


def _decayed(sums: Array, idle_s: Array) -> Array:
    """A counter past its lifetime reads as zero, so that forecasts do not depend on when it is deleted."""
    idle_s = np.maximum(idle_s, 0)[..., None]
    return np.where(idle_s < COUNTER_LIFETIME_S, sums * 0.5 ** (idle_s / HALF_LIVES_S), 0)
