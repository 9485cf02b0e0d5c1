"""The thesis's sample of a community: filtered, labelled, balanced and split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import train_test_split

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.items import Record
from pipeline.studies.scoring import require_classes
from pipeline.studies.texts import scored_once, scores_of, whole_text, words

MIN_SCORE, MIN_WORDS, FIRST_POSTS = 2, 20, 1000
MIN_PER_CLASS = 25
CLASSES = ["unpopular", "popular"]


class Split:
    """The training, validation or test part."""

    def __init__(self, posts: Sequence[Record], threshold: float) -> None:
        self.items, self.scores = [post.item for post in posts], scores_of(posts)
        self.popular: Array = self.scores > threshold
        self.documents = [words(whole_text(item)) for item in self.items]

    def __len__(self) -> int:
        return len(self.items)


@dataclass
class Corpus:
    threshold: float
    train: Split
    validation: Split
    test: Split


def prepare(posts: Sequence[Record], threshold: float | None, seed: int) -> Corpus:
    """Sample as the thesis did. With no threshold, popular is the top quarter of the first posts."""
    kept = [
        post
        for post in scored_once(posts)
        if (post.score or 0) >= MIN_SCORE and len(whole_text(post.item).split()) >= MIN_WORDS
    ]
    rule = f"a score of {MIN_SCORE} or more and at least {MIN_WORDS} words"
    if len(kept) < 2 * MIN_PER_CLASS:
        raise UpdraftError(
            f"Only {len(kept)} of {len(posts):,} texts have {rule}. The study needs {2 * MIN_PER_CLASS}."
        )
    scores = scores_of(kept)
    threshold = float(np.percentile(scores[:FIRST_POSTS], 75) if threshold is None else threshold)
    popular = scores > threshold
    require_classes(
        popular, CLASSES, MIN_PER_CLASS, f"Give more texts, or a --threshold other than {threshold:g}."
    )
    random, size = np.random.default_rng(seed), np.bincount(popular).min()
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[:size] for side in (popular, ~popular)])
    train, rest = train_test_split(rows, train_size=0.6, stratify=popular[rows], random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, stratify=popular[rest], random_state=seed)
    return Corpus(
        threshold, *(Split([kept[row] for row in part], threshold) for part in (train, validation, test))
    )
