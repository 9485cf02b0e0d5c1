"""What a post's meaning says about its chances: ridge regressions on the sentence encoder's vector.

They learn as posts settle, and keep only weights. An exact ridge would need the vectors' Gram matrix, from
which a small community's posts could be confirmed after their deletion, and it forecasts no better.
"""

import numpy as np

from pipeline.arrays import Array, Columns
from pipeline.features.group import Batch, FeatureGroup, SettledBatch

TARGETS = ("soft_label", "percentile", "secondary", "soft_busy")  # In `SettledBatch`.
# Each step fits a few posts, with this penalty on moving the weights. It grows with the posts seen, up to a
# limit, so that the weights can still follow a change of taste. Tuned on the AUC of the small streams.
PENALTY, PENALTY_PER_POST, MAX_POSTS = 5, 0.002, 20_000
MINIBATCH_POSTS = 64


class Meaning(FeatureGroup):
    """Its columns are each target's expected distance from its mean."""

    def __init__(self, fingerprint: str, dimensions: int) -> None:
        self._fingerprint = fingerprint
        self._slopes = np.zeros((dimensions, len(TARGETS)), np.float32)
        self._means = np.zeros(dimensions + len(TARGETS), np.float32)  # Of the vectors, then of the targets.
        self._posts = np.zeros(1)

    def weights(self) -> dict[str, Array]:
        """The names hold the encoder's fingerprint, so another encoder starts afresh."""
        arrays: dict[str, Array] = {"slopes": self._slopes, "means": self._means, "posts": self._posts}
        return {f"meaning_{name}_{self._fingerprint}": array for name, array in arrays.items()}

    def describe(self, batch: Batch) -> Columns:
        if batch.vectors is None:
            return {}
        expected = (batch.vectors - self._means[: len(self._slopes)]) @ self._slopes
        return {f"meaning.{target}": expected[:, index] for index, target in enumerate(TARGETS)}

    def learn(self, settled: SettledBatch) -> None:
        if settled.vectors is None:
            return
        rows = np.column_stack([settled.vectors, *(getattr(settled, target) for target in TARGETS)])
        rows = rows[~np.isnan(rows[:, 0])]  # A deleted post has lost its vector.
        for start in range(0, len(rows), MINIBATCH_POSTS):
            self._step(rows[start : start + MINIBATCH_POSTS])

    def _step(self, rows: Array) -> None:
        """Solve the ridge regression of these posts' errors, in its dual form, and add it to the weights."""
        posts = self._posts[0] = min(self._posts[0] + len(rows), MAX_POSTS)
        self._means += (rows - self._means).sum(axis=0) / posts
        vectors, targets = np.hsplit(rows - self._means, [len(self._slopes)])
        kernel = vectors @ vectors.T + (PENALTY + PENALTY_PER_POST * posts) * np.eye(len(rows))
        self._slopes += vectors.T @ np.linalg.solve(kernel, targets - vectors @ self._slopes)
