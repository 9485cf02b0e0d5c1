"""The chance of an upvote, from a user's support and interest and from the users who vote alike."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import randomized_svd

from pipeline.arrays import Array
from pipeline.studies.texts import SEED

PAIR = ["user", "subreddit"]
FOLDS = 5
LATENT_FACTORS = 8


def fold_of(votes: pl.DataFrame, *, cold: bool, seed: int) -> Array:
    """Return a fold for each vote. If `cold`, all of a user's votes in a subreddit share one."""
    units = (
        votes.select(pl.struct(PAIR).rank("dense") - 1).to_series().to_numpy()
        if cold
        else np.arange(len(votes))
    )
    folds: Array = np.random.default_rng(seed).permutation(int(units.max()) + 1)[units] % FOLDS
    return folds


class VoteModel:
    """Logistic regression. A `cold` one is for subreddits where the user has no history."""

    def __init__(self, votes: pl.DataFrame, *, cold: bool) -> None:
        # A vote is described by the other folds alone, or its own direction would be among its features.
        folds = fold_of(votes, cold=cold, seed=SEED + 1)
        parts = [(votes.filter(folds != fold), votes.filter(folds == fold)) for fold in np.unique(folds)]
        self._histories = [history for history, _ in parts]
        inputs = np.concatenate([_features(*part) for part in parts])
        truth = pl.concat(described["up"] for _, described in parts).to_numpy()
        self._model = make_pipeline(StandardScaler(), LogisticRegression()).fit(inputs, truth)

    def chances(self, asked: pl.DataFrame) -> Array:
        each = [self._model.predict_proba(_features(history, asked))[:, 1] for history in self._histories]
        chances: Array = np.mean(each, axis=0)
        return chances


def _features(history: pl.DataFrame, asked: pl.DataFrame) -> Array:
    up, down = pl.col("up").sum(), (~pl.col("up")).sum()
    rate = (history["up"].sum() + 1) / (len(history) + 2)
    # The logarithm of support, drawn towards everybody's, so that no record at all is 0.
    support = ((up / rate + 2) / (down / (1 - rate) + 2)).log()
    history = history.with_columns(posts=pl.col("post").n_unique().over("subreddit"))
    pairs = (
        history.group_by(PAIR).agg(support=support, interest=pl.len() / pl.col("posts").first()).sort(PAIR)
    )
    known = asked.select(*PAIR, "post").join(pairs, PAIR, "left", maintain_order="left")
    for key in (["user"], ["subreddit"], ["subreddit", "post"]):
        record = history.group_by(key).agg(support.alias(f"{key[-1]}_support"))
        known = known.join(record, key, "left", maintain_order="left")
    records = known.drop(*PAIR, "post").fill_null(0).with_columns(both=pl.col("support") * pl.col("interest"))
    factors = _latent_factors(pairs, asked)
    return np.column_stack([records.to_numpy(), factors, np.cbrt(factors)])  # Agreement soon saturates.


def _latent_factors(pairs: pl.DataFrame, asked: pl.DataFrame) -> Array:
    """Return the product of each user's and community's weight on each SVD factor of the support matrix."""
    agreement = np.zeros((len(asked), LATENT_FACTORS))
    if pairs.is_empty():
        return agreement
    places = {name: pl.Enum(pairs[name].unique().sort()) for name in PAIR}
    known, wanted = (
        part.select(
            pl.col(name).cast(places[name], strict=False).to_physical().cast(pl.Int32).fill_null(-1)
            for name in PAIR
        )
        .to_numpy()
        .T
        for part in (pairs, asked)
    )
    matrix = csr_array(
        (
            pairs.select(pl.col("support") - pl.col("support").mean().over("subreddit"))
            .to_series()
            .to_numpy(),
            tuple(known),
        )
    )
    users, strengths, subreddits = randomized_svd(
        matrix, min(LATENT_FACTORS, *matrix.shape), random_state=SEED
    )
    seen = (wanted >= 0).all(axis=0)
    agreement[seen, : len(strengths)] = (users * strengths)[wanted[0, seen]] * subreddits.T[wanted[1, seen]]
    return agreement
