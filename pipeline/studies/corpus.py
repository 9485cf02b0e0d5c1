"""The thesis's sample of a community: filtered, labelled, balanced and split."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.studies.scoring import require_classes
from pipeline.studies.texts import WHOLE_TEXT, items_of, words

MIN_SCORE, MIN_WORDS, FIRST_POSTS = 2, 20, 1000
MIN_PER_CLASS = 25
CLASSES = ["unpopular", "popular"]


class Split:
    def __init__(self, posts: pl.DataFrame, threshold: float) -> None:
        self.items, self.scores = items_of(posts), posts["score"].to_numpy()
        self.popular: Array = self.scores > threshold
        self.documents = [words(text) for text in posts.select(WHOLE_TEXT).to_series()]

    def __len__(self) -> int:
        return len(self.items)


@dataclass
class Corpus:
    threshold: float
    train: Split
    validation: Split
    test: Split


def prepare(posts: pl.DataFrame, threshold: float | None, seed: int) -> Corpus:
    kept = posts.filter(pl.col("score") >= MIN_SCORE, WHOLE_TEXT.str.count_matches(r"\S+") >= MIN_WORDS)
    rule = f"a score of {MIN_SCORE} or more and at least {MIN_WORDS} words"
    if len(kept) < 2 * MIN_PER_CLASS:
        raise UpdraftError(
            f"Only {len(kept)} of {len(posts):,} texts have {rule}. The study needs {2 * MIN_PER_CLASS}."
        )
    scores = kept["score"].to_numpy()
    threshold = float(np.percentile(scores[:FIRST_POSTS], 75) if threshold is None else threshold)
    popular = scores > threshold
    require_classes(
        popular, CLASSES, MIN_PER_CLASS, f"Give more texts, or a --threshold other than {threshold:g}."
    )
    random, size = np.random.default_rng(seed), np.bincount(popular).min()
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[:size] for side in (popular, ~popular)])
    train, rest = train_test_split(rows, train_size=0.6, stratify=popular[rows], random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, stratify=popular[rest], random_state=seed)
    return Corpus(threshold, *(Split(kept[part], threshold) for part in (train, validation, test)))
