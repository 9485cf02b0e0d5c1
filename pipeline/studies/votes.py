"""Garcia, Mastalish and Moriak (2019): how will a user vote, and where else would they like it?"""

from collections.abc import Sequence

import polars as pl

from pipeline.errors import UpdraftError
from pipeline.metrics import decisions
from pipeline.names import community_name
from pipeline.studies.columns import as_text, coded, column
from pipeline.studies.result import Confusion, Progress, Result, Row, Table, quiet, steps
from pipeline.studies.scoring import accuracies, require_classes
from pipeline.studies.tastes import PAIR, Predictor, fold_of
from pipeline.studies.texts import SEED

CLASSES = ["down", "up"]
BALLOT = [*PAIR, "post"]
FEWEST_OF_A_CLASS = 10
MOST_USERS, RECOMMENDED = 10, 3
DIRECTIONS = {
    **dict.fromkeys(["1", "+1", "up", "upvote", "upvoted", "true"], 1),
    **dict.fromkeys(["-1", "down", "downvote", "downvoted", "false"], -1),
    "0": 0,
}


def votes_in(*tables: pl.DataFrame) -> pl.DataFrame:
    """Tables as user, post, subreddit and up. Of several votes by a user on a post, the last counts."""
    votes = pl.concat(map(_ballots, tables)).unique(BALLOT, keep="last").filter(pl.col("vote") != 0)
    return votes.select(*BALLOT, up=pl.col("vote") > 0).sort(BALLOT)


def _ballots(table: pl.DataFrame) -> pl.DataFrame:
    """A 0 is down, or no vote where other rows say down."""
    subreddits = as_text(column(table, "subreddit", "community"))
    try:
        names = {written: community_name(written) for written in subreddits.unique(maintain_order=True)}
    except ValueError as error:
        raise UpdraftError(f"subreddit: {error}.") from None
    votes = pl.DataFrame(
        {
            "user": _plain_user(as_text(column(table, "user", "username", "user_id", "voter"))),
            "post": as_text(column(table, "post", "post_id", "submission_id", "submission")).str.strip_prefix(
                "t3_"
            ),
            "subreddit": subreddits.replace_strict(names),
            "vote": coded(column(table, "vote", "direction"), DIRECTIONS),
        }
    )
    return votes if (votes["vote"] < 0).any() else votes.with_columns(pl.col("vote").replace(0, -1))


def profiles(votes: pl.DataFrame) -> pl.DataFrame:
    """Support is upvotes over downvotes. Interest is the share of a subreddit's known posts voted on."""
    return (
        votes.with_columns(posts=pl.col("post").n_unique().over("subreddit"))
        .group_by(PAIR)
        .agg(up=pl.col("up").sum(), down=(~pl.col("up")).sum(), interest=pl.len() / pl.col("posts").first())
        .with_columns(support=pl.when(pl.col("down") > 0).then(pl.col("up") / pl.col("down")))
        .sort(pl.col("up") + pl.col("down"), *PAIR, descending=[True, False, False])
    )


def study(tables: Sequence[pl.DataFrame], *, users: Sequence[str] = (), progress: Progress = quiet) -> Result:
    votes = votes_in(*tables)
    require_classes(votes["up"].to_numpy(), ["downvotes", "upvotes"], FEWEST_OF_A_CLASS, "Give more votes.")
    chosen = _chosen(votes, users)
    notes = [
        f"{len(votes):,} votes by {votes['user'].n_unique():,} users "
        f"in {votes['subreddit'].n_unique():,} subreddits. "
        "Up is the positive class. Support is n/a where a user never voted down."
    ]
    rows: list[Row] = []
    confusions = []
    for name, cold in steps(progress, "Predicting votes", [("with history", False), ("no history", True)]):
        held_out = fold_of(votes, cold=cold, seed=SEED) == 0
        train, test = votes.filter(~held_out), votes.filter(held_out)
        if not cold:
            test = test.join(train, PAIR, how="semi")
        if test.is_empty() or train["up"].n_unique() < 2:
            notes.append(f"There are too few users and subreddits to test the case of {name}.")
            continue
        calls = decisions(test["up"], Predictor(train, cold=cold).chances(test) > 0.5)
        rows.append(
            {
                "name": name,
                "votes": calls.n,
                **accuracies(calls),
                "error_rate": 1 - (calls.accuracy or 0),
                "tpr": calls.recall,
                "fpr": calls.false_positive_rate,
                "precision": calls.precision,
            }
        )
        confusions.append(
            Confusion(
                key="confusions",
                title=name.capitalize(),
                about={"name": name},
                classes=CLASSES,
                counts=calls.confusion,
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
                shares=("error_rate", "tpr", "fpr", "precision"),
                bars="accuracy",
            ),
            *confusions,
            Table(
                key="recommendations",
                title="Subreddits to try",
                rows=recommended,
                shares=("chance_of_upvote",),
            ),
            Table(
                key="profiles",
                title="Support and interest",
                rows=profiles(votes).filter(pl.col("user").is_in(chosen) if users else True).to_dicts(),
                shown=20,
                shares=("interest",),
            ),
        ],
    )


def _plain_user(names: pl.Series) -> pl.Series:
    return names.str.to_lowercase().str.replace(r"^/?u/", "")


def _chosen(votes: pl.DataFrame, users: Sequence[str]) -> list[str]:
    """The users asked for, or else those with most votes."""
    busiest = votes["user"].value_counts().sort("count", "user", descending=[True, False])["user"].to_list()
    asked = _plain_user(pl.Series(users, dtype=pl.String)).unique(maintain_order=True).to_list()
    if unknown := set(asked).difference(busiest):
        raise UpdraftError(f"The table has no vote by {min(unknown)!r}.")
    return asked or busiest[:MOST_USERS]


def _recommend(votes: pl.DataFrame, users: list[str]) -> list[Row]:
    places = pl.DataFrame({"user": users}).join(votes.select("subreddit").unique(), how="cross")
    new = places.join(votes, PAIR, how="anti").sort(PAIR)
    if new.is_empty():
        return []
    chances = Predictor(votes, cold=True).chances(new.with_columns(post=pl.lit("")))
    ranked = new.with_columns(chance_of_upvote=chances).sort(
        "user", "chance_of_upvote", descending=[False, True], maintain_order=True
    )
    return (
        ranked.filter(pl.col("chance_of_upvote") > 0.5)
        .group_by("user", maintain_order=True)
        .head(RECOMMENDED)
        .to_dicts()
    )
