"""What kind of conversation a comment joins: how its thread's earlier comments read, and who wrote them."""

from collections import defaultdict

import numpy as np

from pipeline.arrays import Columns, matrix_of
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.scene import Scene
from pipeline.features.threads import Threads
from pipeline.items import Kind

AFTER = ("track_records", "style", "wording")

TRAITS = ("wording", "buried", "percentile", "strangers", "length")
PRIOR_COMMENTS = 2  # Averages are shrunk as if so many ordinary comments had come first.
USUAL_CHARACTERS = 90

_SOURCES = (
    "wording.soft_label",
    "wording.secondary",
    "author.percentile",
    "author.count",
    "length.characters",
)


class Mood(FeatureGroup):
    def __init__(self, threads: Threads) -> None:
        self._threads = threads

    def describe(self, batch: Batch) -> Columns:
        soft_label, secondary, percentile, count, length = np.nan_to_num(matrix_of(batch.columns, _SOURCES).T)
        wordiness = np.log((length + 1) / USUAL_CHARACTERS)
        own = np.column_stack(
            [soft_label, secondary, percentile, count < 1, wordiness, np.ones(len(soft_label))]
        )
        by_thread = defaultdict(list)
        for row, item in enumerate(batch.items):
            by_thread[item.post].append(row)
        earlier = np.empty_like(own)
        for name, rows in by_thread.items():
            thread, added = self._threads[name], own[rows]
            sums = added.cumsum(axis=0) + thread.mood
            earlier[rows], thread.mood = sums - added, sums[-1].copy()
        means = earlier[:, :-1] / (earlier[:, -1:] + PRIOR_COMMENTS)
        return {f"mood.{trait}": column for trait, column in zip(TRAITS, means.T, strict=True)}

    def recall(self, batch: Batch) -> None:
        self.describe(batch)


def groups(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Mood(scene.threads)] if kind == "comment" else []
