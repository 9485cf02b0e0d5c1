"""The saved files again, each changed in one way that people and their programs change files."""

import json
import unicodedata
from pathlib import Path

import polars as pl
import pytest

from pipeline.errors import UpdraftError
from pipeline.files.history import open_history
from pipeline.files.study_tables import numbers, votes_in
from pipeline.files.tables import read_table

SAVED = Path(__file__).parent / "saved"


def original(name):
    return (SAVED / name).read_text(encoding="utf-8")


@pytest.fixture
def save(tmp_path):
    def save(text, name="a.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def read(path):
    """Return a file's records, none of whose rows may be bad."""
    with open_history([path], ["tea"]) as history:
        assert not history.summary.problems
        return list(history)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("collector_posts.csv", "\ntea,", "\ntea.,"),
        ("collector_posts.csv", ",url\n", ",url\n,,-,---\n```\n"),
        ("utterances.jsonl", '"tea"', '"tea."'),
        ("kaggle_comment_rows.csv", "\nComment,", "\ncomment,"),
        ("kaggle_comment_rows.csv", "\nComment,", "\n Comment. ,"),
        ("pandas_to_json.json", '"score":{', '"notes":{"3":"seen"},"score":{'),
    ],
)
def test_a_slip_in_typing_or_an_extra_note_changes_nothing(save, name, old, new):
    assert old in original(name)
    assert read(save(original(name).replace(old, new, 1), name)) == read(SAVED / name)


def test_a_dataframe_that_lacks_a_cell_keeps_its_columns_in_line(save):
    table = json.loads(original("pandas_to_json.json"))
    del table["author"]["0"]
    first, *others = read(save(json.dumps(table), "a.json"))
    assert (first.item.title, first.item.author, first.score) == ("Is this a tall tray", "", None)
    assert others == read(SAVED / "pandas_to_json.json")[1:]


def test_columns_in_lists_of_different_lengths_are_not_paired_up(save):
    table = {
        name: list(cells.values()) for name, cells in json.loads(original("pandas_to_json.json")).items()
    }
    del table["score"][0]
    with pytest.raises(UpdraftError):
        read(save(json.dumps(table), "a.json"))


def test_posts_without_titles_are_not_taken_for_comments(save):
    records = read(save(original("to_csv_submissions.csv").replace("title", "other", 1)))
    assert [record.item.kind for record in records] == ["post"] * 40
    line = '{"id": "a", "created_utc": 1454263200, "score": 2, "selftext": "", "num_comments": 4}'
    assert [(record.item.name, record.comments) for record in read(save(line, "a.jsonl"))] == [("t3_a", 4)]


def test_one_title_that_repeats_does_not_turn_the_other_posts_into_comments(save):
    def posts(path):
        return [r for r in read(path) if r.item.kind == "post" and r.item.title != "Daily thread"]

    name = "kaggle_comment_rows.csv"
    assert posts(save(original(name).replace("\nComment,", "\nDaily thread,"))) == posts(SAVED / name)


def test_copies_of_a_row_without_an_id_may_differ_in_how_they_were_saved(save):
    titles = ["Café au thé", unicodedata.normalize("NFD", "Café au thé"), "Café\N{NO-BREAK SPACE}au thé "]
    assert len(read(save("title,date,score\n" + "".join(f"{title},1454263200,2\n" for title in titles)))) == 1


@pytest.mark.parametrize("number", [float, str])
def test_a_servers_answer_may_have_its_numbers_rewritten(save, number):
    actor = {"id": number(1), "actor_id": "https://a.example/x", "local": True}
    post = {"id": number(7), "name": "Hi", "published": "2024-01-31T18:00:00Z"}
    view = {
        "post": post | {"deleted": False, "removed": False},
        "creator": actor | {"name": "ann"},
        "community": actor | {"name": "tea"},
        "counts": {"score": number(3), "upvotes": number(4), "downvotes": number(1)},
    }
    (record,) = read(save(json.dumps({"posts": [view]}), "a.json"))
    assert (record.item.name, record.score) == ("a.example/post/7", 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n {"title": "Hi", "score": 2},\n]', "remove the comma after the last value"),
        ('{"title": "Hi", "score": 2,}', "remove the comma after the last value"),
        ('// saved today\n{\n"title": "Hi"\n}', "line 1: not JSON at column 1, at '// saved today'"),
        ('{"title": "Hi", "score": ', "at the end"),
    ],
)
def test_the_fault_in_broken_json_is_named(save, text, message):
    with pytest.raises(UpdraftError, match=message):
        read(save(text, "a.json"))


@pytest.mark.parametrize(
    "rows",
    [
        "7;233 242;0.5\n8;652;1",
        "7;233,242;0.5\n8;652;1",
        "7;233.242;0,5\n8;652;1",
        "7.0;233242;0.5\n8.0;652;1",
        ";-;-\n7;233242;0.5\n8;652;1",
        "7;233242;0.5\n8;652;1\nTotal;233 894;",
    ],
)
def test_a_tables_whole_numbers_stay_whole_however_they_are_written(save, rows):
    table = read_table(save("page_id;links;share\n" + rows))
    assert repr(table.rows()) == "[(7, 233242, 0.5), (8, 652, 1.0)]"


def test_a_decimal_comma_in_one_column_shows_that_points_in_another_mark_thousands(save):
    assert read_table(save("links;share\n1.371;0,5\n2.004;1"))["links"].to_list() == [1371, 2004]


def test_columns_that_disagree_on_the_decimal_mark_settle_nothing(save):
    with pytest.raises(UpdraftError, match="may have decimals or thousands"):
        read_table(save("a;b;links\n0.5;0,5;1,371\n1;1;652"))


def test_a_stored_number_with_three_decimals_is_never_in_doubt(save):
    path = save('[{"score": 652, "share": 1}, {"score": 1.371, "share": 0.125}]', "a.json")
    assert read_table(path).rows() == [(652, 1), (1.371, 0.125)]


TIME = pl.from_epoch(pl.col("post_created_utc").cast(pl.Int64))


@pytest.mark.parametrize(
    "change",
    [
        TIME.dt.cast_time_unit("ns"),
        TIME.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata"),
        pl.col(pl.String).cast(pl.Categorical),
        pl.col("score").cast(pl.Decimal(12, 3)),
        pl.int_range(pl.len()).alias("__index_level_0__"),
    ],
    ids=["timestamp", "zone", "categorical", "decimal", "index"],
)
def test_the_types_of_a_parquet_file_change_nothing(tmp_path, change):
    pl.read_csv(SAVED / "collector_posts.csv").with_columns(change).write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == read(SAVED / "collector_posts.csv")


def test_a_vote_may_name_its_community_with_a_full_stop(save):
    table = read_table(save("user,post,subreddit,vote\nann,x,tea.,1"))
    assert votes_in(table).rows() == [("ann", "tea", "x", True)]


def test_an_infinite_number_is_located(save):
    with pytest.raises(UpdraftError, match="infinite in data row 2"):
        numbers(read_table(save("day,value\nMon,1\nTue,inf")), "value")
