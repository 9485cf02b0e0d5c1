"""What was said of a comment's post, and of the comment that it answers."""

from math import nan

from pipeline.arrays import Columns, columns_of, matrix_of
from pipeline.features.group import Batch, FeatureGroup
from pipeline.features.scene import Scene
from pipeline.features.threads import FROM_POST, NOWHERE, Threads
from pipeline.items import Kind

AFTER = ("thread_position", "track_records", "style", "wording")

# The first two sum to the parent's own forecast by the online model.
FROM_PARENT = (
    "context.soft_label",
    "wording.soft_label",
    "wording.secondary",
    "length.characters",
    "style.questions",
    "author.residual",
    "author.secondary",
)


class Lineage(FeatureGroup):
    NAMES = tuple(
        f"{source}.{name.replace('.', '_')}"
        for source, names in (("parent", FROM_PARENT), ("post", FROM_POST))
        for name in names
    )

    def __init__(self, threads: Threads) -> None:
        self._threads = threads

    def describe(self, batch: Batch) -> Columns:
        no_parent, no_post = (nan,) * len(FROM_PARENT), (nan,) * len(FROM_POST)
        rows = []
        for item, told in zip(batch.items, matrix_of(batch.columns, FROM_PARENT).tolist(), strict=True):
            thread = self._threads[item.post]
            parent = thread.comments.get(item.parent, NOWHERE)
            rows.append((parent.told or no_parent) + (thread.post.told or no_post))
            thread.comments[item.name].told = tuple(told)
        return columns_of(self.NAMES, rows)

    def recall(self, batch: Batch) -> None:
        self.describe(batch)


def groups(scene: Scene, kind: Kind) -> list[FeatureGroup]:
    return [Lineage(scene.threads)] if kind == "comment" else []
