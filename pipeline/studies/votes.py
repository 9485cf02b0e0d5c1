"""Garcia, Mastalish and Moriak (2019): how will a user vote, and where else would they like it?"""

from collections.abc import Sequence

import polars as pl

from pipeline.errors import UpdraftError
from pipeline.files.study_tables import user_names, votes_in
from pipeline.metrics import decisions
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, no_progress, track
from pipeline.studies.scoring import accuracies, require_classes
from pipeline.studies.texts import SEED
from pipeline.studies.vote_model import PAIR, VoteModel, fold_of

CLASSES = ["down", "up"]
MIN_PER_CLASS = 10
MAX_USERS, RECOMMENDED = 10, 3


def profiles(votes: pl.DataFrame) -> pl.DataFrame:
    """Return each user's support and interest in each community.

    Support is upvotes over downvotes. Interest is the share of the community's known posts voted on.
    """
    return (
        votes.with_columns(posts=pl.col("post").n_unique().over("subreddit"))
        .group_by(PAIR)
        .agg(up=pl.col("up").sum(), down=(~pl.col("up")).sum(), interest=pl.len() / pl.col("posts").first())
        .with_columns(support=pl.when(pl.col("down") > 0).then(pl.col("up") / pl.col("down")))
        .sort(pl.col("up") + pl.col("down"), *PAIR, descending=[True, False, False])
    )


def study(
    tables: Sequence[pl.DataFrame], *, users: Sequence[str] = (), progress: Progress = no_progress
) -> Result:
    votes = votes_in(*tables)
    require_classes(votes["up"].to_numpy(), ["downvotes", "upvotes"], MIN_PER_CLASS, "Give more votes.")
    chosen = _chosen(votes, users)
    notes = [
        f"{len(votes):,} votes by {votes['user'].n_unique():,} users "
        f"in {votes['subreddit'].n_unique():,} subreddits. "
        "Up is the positive class. Support is n/a where a user never voted down."
    ]
    rows: list[Row] = []
    confusions = []
    for name, cold in track(progress, "Predicting votes", [("with history", False), ("no history", True)]):
        held_out = fold_of(votes, cold=cold, seed=SEED) == 0
        train, test = votes.filter(~held_out), votes.filter(held_out)
        if not cold:
            test = test.join(train, PAIR, how="semi")
        if test.is_empty() or train["up"].n_unique() < 2:
            notes.append(f"There are too few users and subreddits to test the case of {name}.")
            continue
        scored = decisions(test["up"], VoteModel(train, cold=cold).chances(test) > 0.5)
        rows.append(
            {
                "name": name,
                "votes": scored.n,
                **accuracies(scored),
                "error_rate": 1 - (scored.accuracy or 0),
                "tpr": scored.recall,
                "fpr": scored.false_positive_rate,
                "precision": scored.precision,
            }
        )
        confusions.append(
            Confusion(
                key="confusions",
                title=name.capitalize(),
                about={"name": name},
                classes=CLASSES,
                counts=scored.confusion,
            )
        )
    progress("Recommending", 0)
    recommended = _recommend(votes, chosen)
    progress("Recommending", 1)
    if not recommended:
        notes.append(
            "There is nothing to recommend: no subreddit that is new to a user is likely to please them."
        )
    return Result(
        study="votes",
        title="Predicting a user's votes",
        notes=notes,
        facts={"votes": len(votes)},
        sections=[
            Table(
                key="models",
                title="Held-out votes, by the user's history in the subreddit",
                rows=rows,
                percentages=("error_rate", "tpr", "fpr", "precision"),
                bars="accuracy",
            ),
            *confusions,
            Table(
                key="recommendations",
                title="Subreddits to try",
                rows=recommended,
                percentages=("chance_of_upvote",),
            ),
            Table(
                key="profiles",
                title="Support and interest",
                rows=profiles(votes).filter(pl.col("user").is_in(chosen) if users else True).to_dicts(),
                shown=20,
                percentages=("interest",),
            ),
        ],
    )


def _chosen(votes: pl.DataFrame, users: Sequence[str]) -> list[str]:
    """Return the users to recommend for: those asked for, or else those with most votes."""
    busiest = votes["user"].value_counts().sort("count", "user", descending=[True, False])["user"].to_list()
    asked = user_names(pl.Series(users, dtype=pl.String)).unique(maintain_order=True).to_list()
    if unknown := set(asked).difference(busiest):
        raise UpdraftError(f"The table has no vote by {min(unknown)!r}.")
    return asked or busiest[:MAX_USERS]


def _recommend(votes: pl.DataFrame, users: list[str]) -> list[Row]:
    places = pl.DataFrame({"user": users}).join(votes.select("subreddit").unique(), how="cross")
    new = places.join(votes, PAIR, how="anti").sort(PAIR)
    if new.is_empty():
        return []
    chances = VoteModel(votes, cold=True).chances(new.with_columns(post=pl.lit("")))
    ranked = new.with_columns(chance_of_upvote=chances).sort(
        "user", "chance_of_upvote", descending=[False, True], maintain_order=True
    )
    return (
        ranked.filter(pl.col("chance_of_upvote") > 0.5)
        .group_by("user", maintain_order=True)
        .head(RECOMMENDED)
        .to_dicts()
    )
