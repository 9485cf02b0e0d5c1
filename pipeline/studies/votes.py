"""Garcia, Mastalish and Moriak (2019): how will a user vote, and where else would they like it?"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.stats import ttest_1samp

from pipeline.arrays import Array
from pipeline.errors import UpdraftError
from pipeline.files.study_tables import user_names, votes_in
from pipeline.metrics import Decisions, decisions
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, no_progress, track
from pipeline.studies.scoring import SIGNIFICANCE, accuracies, require_classes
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
        f"in {votes['subreddit'].n_unique():,} communities. "
        "Up is the positive class. Support is n/a where a user never voted down."
    ]
    rows: list[Row] = []
    confusions = []
    summary = []
    can_recommend = False
    for name, cold in track(progress, "Predicting votes", [("with history", False), ("no history", True)]):
        held_out = fold_of(votes, cold=cold, seed=SEED) == 0
        train, test = votes.filter(~held_out), votes.filter(held_out)
        if not cold:
            test = test.join(train, PAIR, how="semi")
        if test.is_empty() or train["up"].n_unique() < 2:
            notes.append(f"There are too few users and communities to test the case of {name}.")
            continue
        chances = VoteModel(train, cold=cold).chances(test)
        scored = decisions(test["up"], chances > 0.5)
        has_skill = _beats_base_rate(test, chances, float(train["up"].to_numpy().mean()))
        summary.append(_finding(scored, cold=cold, has_skill=has_skill))
        if cold:
            can_recommend = has_skill
        rows.append(
            {
                "name": name,
                "votes": scored.n,
                **accuracies(scored),
                "error_rate": 1 - (scored.accuracy or 0),
                "tpr": scored.recall,
                "fpr": scored.false_positive_rate,
                "precision": scored.precision,
                "beats_chance": has_skill,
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
    recommended = _recommend(votes, chosen) if can_recommend else []
    progress("Recommending", 1)
    if not can_recommend:
        summary.append("Nothing is recommended, since the test shows no skill in communities new to a user.")
    elif not recommended:
        summary.append("Nothing is recommended: no community that is new to a user is likely to please them.")
    return Result(
        study="votes",
        title="Predicting a user's votes",
        summary=summary,
        notes=notes,
        facts={"votes": len(votes)},
        sections=[
            Table(
                key="models",
                title="Held-out votes, by the user's history in the community",
                rows=rows,
                percentages=("error_rate", "tpr", "fpr", "precision"),
                bars="accuracy",
            ),
            *confusions,
            Table(
                key="recommendations",
                title="Communities to try",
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


def _beats_base_rate(test: pl.DataFrame, chances: Array, base_rate: float) -> bool:
    """Return whether the chances have a lower squared error than the base rate, by more than luck."""
    up = test["up"].to_numpy()
    gains = test.with_columns(gain=(up - base_rate) ** 2 - (up - chances) ** 2)
    # A user's votes in one community tend to agree, so they count as one observation.
    observations = gains.group_by(PAIR).agg(pl.col("gain").mean())["gain"].to_numpy()
    if len(observations) < MIN_PER_CLASS or np.ptp(observations) == 0:
        return False
    return bool(ttest_1samp(observations, 0, alternative="greater").pvalue < SIGNIFICANCE)


def _finding(scored: Decisions, *, cold: bool, has_skill: bool) -> str:
    where = "a community new to the user" if cold else "a community where the user has voted before"
    verdict = "better than chance" if has_skill else "with no skill that the test can show"
    return (
        f"In {where}, votes are predicted {verdict}: {scored.accuracy:.1%} are right, "
        f"against {scored.majority_accuracy:.1%} by always giving the commoner vote."
    )


def _chosen(votes: pl.DataFrame, users: Sequence[str]) -> list[str]:
    """Return the users to recommend for: those asked for, or else those with most votes."""
    busiest = votes["user"].value_counts().sort("count", "user", descending=[True, False])["user"].to_list()
    asked = user_names(pl.Series(users, dtype=pl.String)).unique(maintain_order=True).to_list()
    if unknown := set(asked).difference(busiest):
        raise UpdraftError(f"The table has no vote by {min(unknown)!r}.")
    return asked or busiest[:MAX_USERS]


def _recommend(votes: pl.DataFrame, users: list[str]) -> list[Row]:
    """Return the communities, new to each user, in which they are likeliest to vote up."""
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
