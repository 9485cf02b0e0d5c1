import numpy as np
import polars as pl
import pytest

from pipeline.errors import UpdraftError
from pipeline.files.study_tables import votes_in
from pipeline.studies import votes
from tests.support import studies


def table(*rows):
    return pl.DataFrame(list(rows), ["user", "post", "subreddit", "vote"], orient="row")


def test_planted_camps_are_found_with_and_without_history():
    found = votes.study([studies.votes()]).document()
    assert [row["name"] for row in found["models"]] == ["with history", "no history"]
    for row in found["models"]:
        assert row["accuracy"] > 0.8 > 0.6 > row["majority_accuracy"]
        assert row["error_rate"] == pytest.approx(1 - row["accuracy"])
    visited = {(row["user"], row["subreddit"]) for row in found["profiles"]}
    assert len(found["recommendations"]) > 5
    for row in found["recommendations"]:
        assert (row["user"], row["subreddit"]) not in visited
        assert int(row["user"][-1]) % 2 == int(row["subreddit"][-1]) % 2


def test_no_history_means_none_so_a_taste_for_one_subreddit_cannot_leak():
    whims = studies.votes(planted=False).with_columns(pl.col("vote").first().over("user", "subreddit"))
    warm, cold = votes.study([whims]).document()["models"]
    assert warm["accuracy"] > 0.95
    assert cold["accuracy"] < 0.65


def test_support_and_interest_follow_their_definitions():
    cast = table(
        ("Ann", "a", "r/Tea", "down"),
        ("u/ann", "t3_a", "tea", "Up"),
        ("ann", "b", "tea", "up"),
        ("ann", "c", "tea", "-1"),
        ("bob", "d", "tea", "1"),
        ("bob", "a", "tea", "0"),
    )
    rows = votes.profiles(votes_in(cast)).select("user", "support", "interest").rows()
    assert rows == [("ann", 2, 0.75), ("bob", None, 0.25)]


def test_zero_is_a_downvote_where_nothing_else_is():
    assert votes_in(table(("a", "p", "tea", 1), ("b", "p", "tea", 0)))["up"].to_list() == [True, False]


def test_a_withdrawn_vote_is_no_vote_in_the_same_table_or_a_later_one():
    withdrawn = table(("a", "p", "tea", -1), ("a", "p", "tea", 0), ("b", "p", "tea", 0))
    assert votes_in(withdrawn).is_empty()
    assert votes_in(table(("b", "p", "tea", 1), ("c", "p", "tea", 1)), withdrawn)["user"].to_list() == ["c"]


@pytest.mark.parametrize(
    ("cast", "cause"),
    [
        (table(("a", "p", "tea", 7)), "vote is '7' in data row 1"),
        (table(("a", "p", "tea", 1), (None, "p", "tea", 1)), "user is empty in data row 2"),
        (table(("a", "p", "tea", 1)).drop("post"), "no column 'post'"),
        (table(*[("a", f"p{n}", "tea", 1) for n in range(30)]), "0 downvotes and 30 upvotes"),
    ],
)
def test_an_impossible_table_is_refused_by_its_cause(cast, cause):
    with pytest.raises(UpdraftError, match=cause):
        votes.study([cast])


@pytest.mark.parametrize("seed", range(3))
def test_random_votes_show_no_skill_and_recommend_nothing(seed):
    cast = studies.votes()
    mostly_up = np.where(np.random.default_rng(seed).random(len(cast)) < 0.8, 1, -1)
    found = votes.study([cast.with_columns(vote=mostly_up)]).document()
    assert [row["beats_chance"] for row in found["models"]] == [False, False]
    assert found["recommendations"] == []
    assert "Nothing is recommended" in found["summary"][-1]
