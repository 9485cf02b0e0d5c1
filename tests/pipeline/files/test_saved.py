"""Made-up files in the shapes that common programs and scripts give Reddit's data."""

import resource
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pipeline.errors import UpdraftError
from pipeline.files.history import open_history
from pipeline.files.texts import read_texts

SAVED = Path(__file__).with_name("saved")
WITHOUT_COMMUNITY = [
    "repeated_rows.csv",
    "kaggle_comment_rows.csv",
    "description_column.csv",
    "praw_tutorial.csv",
]
# Posts, comments, the first time and the sum of the scores.
EXPECTED = {
    "repeated_rows.csv": (60, 0, "2022-06-03 07:25:00", 617),
    "kaggle_comment_rows.csv": (15, 45, "2022-06-11 05:35:00", 880),
    "redditextractor_comments.csv": (0, 48, "2022-06-27 12:21:00", 587),
    "post_and_comment_in_a_row.csv": (0, 40, "2022-07-13 16:44:00", 682),
    "bdfr_post.json": (1, 12, "2022-07-21 19:13:00", 138),
    "numeric_parents.jsonl": (0, 36, "2022-08-06 21:19:00", 455),
    "description_column.csv": (40, 0, "2022-08-15 00:09:00", 685),
    "praw_tutorial.csv": (40, 0, "2022-08-23 03:59:00", 551),
    "to_csv_submissions.csv": (40, 0, "2022-09-08 07:14:00", 576),
    "no_id.csv": (40, 0, "2022-09-24 18:44:00", 874),
    "urs_subreddit.json": (30, 0, "2022-06-01 19:03:20", 489),
    "utterances.jsonl": (8, 40, "2022-10-10 23:39:00", 1003),
    "apify.json": (8, 32, "2022-10-19 00:56:00", 406),
    "collector_posts.csv": (40, 0, "2022-11-04 02:10:00", 558),
    "prefixed_columns.csv": (0, 40, "2022-11-20 09:45:00", 500),
    "pandas_to_json.json": (40, 0, "2022-12-06 13:32:00", 562),
    "excel_windows.csv": (40, 0, "2022-12-14 15:54:00", 828),
}


def read(name):
    with open_history([SAVED / name], ["tea"] if name in WITHOUT_COMMUNITY else []) as history:
        return list(history), history.summary


def items(name):
    return [record.item for record in read(name)[0]]


def figures(summary, score_sum):
    first = f"{datetime.fromtimestamp(summary.first, UTC):%Y-%m-%d %H:%M:%S}"
    return summary.posts, summary.comments, first, score_sum


@pytest.mark.parametrize("name", EXPECTED)
def test_a_replay_reads_the_right_items(name):
    records, summary = read(name)
    assert figures(summary, sum(record.score for record in records)) == EXPECTED[name]
    assert {record.item.community for record in records} == {"tea"}
    assert (summary.problems.count, summary.warnings) == (0, [])
    assert summary.duplicates == (540 if name == "repeated_rows.csv" else 0)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_study_reads_the_same_items(name):
    records, _, summary = read_texts([SAVED / name])
    assert figures(summary, sum(record.score for record in records)) == EXPECTED[name]


def test_top_posts_are_refused_by_a_replay_and_studied_with_a_warning():
    sentence = "look like top posts only: they are sorted by score, and the lowest score is 600"
    with pytest.raises(UpdraftError, match=sentence):
        read("top_of_year.csv")
    records, _, summary = read_texts([SAVED / "top_of_year.csv"])
    assert figures(summary, sum(record.score for record in records)) == (
        430,
        0,
        "2022-04-23 09:38:00",
        682_644,
    )
    assert sentence in summary.warnings[0]


def test_scores_read_after_20_minutes_are_refused():
    with pytest.raises(UpdraftError, match=r"170 of the 170 scores .* 20 minutes after posting"):
        read("read_after_20_minutes.jsonl")


def test_a_stretch_of_ones_loses_its_scores():
    records, summary = read("stretch_of_ones.csv")
    scores = [record.score for record in records]
    assert scores.count(None) == 160
    assert figures(summary, sum(1 if s is None else s for s in scores)) == (
        430,
        0,
        "2022-05-25 19:59:00",
        4232,
    )
    (warning,) = summary.warnings
    assert "the 160 posts in a row from 2022-06-12 to 2022-06-29 all score 1" in warning


@pytest.mark.parametrize(
    ("name", "replies"),
    [("numeric_parents.jsonl", 18), ("redditextractor_comments.csv", 24), ("bdfr_post.json", 6)],
)
def test_replies_find_their_parents(name, replies):
    comments = {item.name: item for item in items(name) if item.kind == "comment"}
    under_comments = [item for item in comments.values() if item.parent != item.post]
    assert len(under_comments) == replies
    assert all(comments[item.parent].post == item.post for item in under_comments)


def test_a_comment_beside_its_post_has_its_own_author():
    assert all(item.author.startswith("reader_") for item in items("post_and_comment_in_a_row.csv"))


def test_text_under_description_is_read():
    assert sum(bool(item.body) for item in items("description_column.csv")) == 26


def test_the_id_comes_from_the_link_and_the_author_loses_its_prefix():
    first = items("to_csv_submissions.csv")[0]
    assert (first.name, first.author, first.domain) == ("t3_vpxe1a", "maker_7", "img.example.org")


def test_windows_1252_is_decoded():
    assert items("excel_windows.csv")[3].title.startswith("Café kettle, £9")


def test_a_far_cell_is_refused_without_asking_for_its_memory():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    script = "import sys, pipeline.files.history as f; f.open_history(sys.argv[1:])"
    command = [sys.executable, "-c", script, SAVED / "far_cell.xlsx"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_memory, check=False)
    assert "has a sheet of over 20,000,000 cells" in result.stderr
