"""The thesis's sample of a community: filtered, labelled, balanced and split."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.studies.scoring import require_classes
from pipeline.studies.texts import WHOLE_TEXT, items_of, words

LEAST_SCORE, FEWEST_WORDS, FIRST_POSTS = 2, 20, 1000
FEWEST_OF_A_CLASS = 25
CLASSES = ["unpopular", "popular"]


class Part:
    def __init__(self, posts: pl.DataFrame, threshold: float) -> None:
        self.items, self.scores = items_of(posts), posts["score"].to_numpy()
        self.popular: Array = self.scores > threshold
        self.documents = [words(text) for text in posts.select(WHOLE_TEXT).to_series()]

    def __len__(self) -> int:
        return len(self.items)


@dataclass
class Corpus:
    threshold: float
    train: Part
    validation: Part
    test: Part


def prepare(posts: pl.DataFrame, threshold: float | None, seed: int) -> Corpus:
    kept = posts.filter(pl.col("score") >= LEAST_SCORE, WHOLE_TEXT.str.count_matches(r"\S+") >= FEWEST_WORDS)
    rule = f"a score of {LEAST_SCORE} or more and at least {FEWEST_WORDS} words"
    if len(kept) < 2 * FEWEST_OF_A_CLASS:
        raise UpdraftError(
            f"Only {len(kept)} of {len(posts):,} texts have {rule}. The study needs {2 * FEWEST_OF_A_CLASS}."
        )
    scores = kept["score"].to_numpy()
    threshold = float(np.percentile(scores[:FIRST_POSTS], 75) if threshold is None else threshold)
    popular = scores > threshold
    require_classes(
        popular, CLASSES, FEWEST_OF_A_CLASS, f"Give more texts, or a --threshold other than {threshold:g}."
    )
    random, size = np.random.default_rng(seed), np.bincount(popular).min()
    rows = np.concatenate([random.permutation(np.flatnonzero(side))[:size] for side in (popular, ~popular)])
    train, rest = train_test_split(rows, train_size=0.6, stratify=popular[rows], random_state=seed)
    validation, test = train_test_split(rest, test_size=0.5, stratify=popular[rest], random_state=seed)
    return Corpus(threshold, *(Part(kept[part], threshold) for part in (train, validation, test)))
