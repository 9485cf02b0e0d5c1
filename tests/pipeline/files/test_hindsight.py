import json

import pytest

from pipeline.errors import UpdraftError
from pipeline.files.history import open_history
from pipeline.files.texts import read_texts

T = 1_454_263_200
POST = {"subreddit": "tea", "created_utc": T, "author": "ann", "title": "Hi", "score": 5, "num_comments": 2}


@pytest.fixture
def read(tmp_path):
    def read(*changes):
        path = tmp_path / "dump.jsonl"
        path.write_text("\n".join(json.dumps(POST | {"id": f"{n:03}"} | c) for n, c in enumerate(changes)))
        with open_history([path]) as history:
            return list(history)

    return read


@pytest.mark.parametrize(
    "sign",
    [
        {"selftext": "[removed]"},
        {"selftext": "[deleted]"},
        {"title": "[ Removed by Reddit ]"},
        {"title": "[deleted by user]"},
        {"author": "[deleted]"},
        {"removed_by_category": "moderator"},
        {"banned_by": True},
        {"_meta": {"was_deleted_later": True}},
    ],
)
def test_a_removed_item_has_no_outcome_and_no_marker(read, sign):
    (record,) = read(sign | {"link_flair_text": "Meme"})
    assert (record.score, record.comments, record.item.flair) == (None, None, "")
    assert "[" not in repr(record.item)


def test_a_hidden_score_is_unknown_but_a_post_that_hides_its_score_still_reports_it(read):
    assert [record.score for record in read({"score_hidden": True}, {"hide_score": True})] == [None, 5]


def test_awards_and_moderation_state_change_nothing(read):
    assert read({"gilded": 3, "locked": True, "upvote_ratio": 0.9}) == read({})


@pytest.mark.parametrize(
    "text",
    [
        "Good tea.\n\nEdit: thanks for the gold!\n\nReally.",
        "Good tea.\n\n**EDIT 2** front page!",
        "Good tea.\n*edit* typo",
        "Good tea.\n\nEdit - typo",
        "Good tea.\n\n[edit] typo",
        "Good tea. Edited to add: wow",
        "EDIT: solved!\n\nGood tea.\n\nedit2: wow",
    ],
)
def test_edit_notes_are_cut(read, text):
    assert read({"selftext": text})[0].item.body == "Good tea."


@pytest.mark.parametrize(
    "text",
    [
        "Steps:\nEdit the file",
        "See\nreddit: a site",
        "You said\n\n> edit: no",
        "Code:\n\n    edit: true",
        "Why\nedit-distance?",
        "Hello\n\nUpdate: it ships today",
        "[removed] is all I see",
    ],
)
def test_text_that_only_resembles_a_note_or_marker_stays(read, text):
    (record,) = read({"selftext": text})
    assert (record.item.body, record.score) == (text, 5)


def test_an_update_is_cut_from_a_text_known_to_be_edited(read):
    assert read({"selftext": "Help\n\nUpdate: fixed", "edited": T + 900})[0].item.body == "Help"


def test_flair_that_records_a_later_verdict_is_dropped(read):
    flairs = ["Question", "Solved", "Unsolved", "Rule 3", "Misleading title"]
    assert [r.item.flair for r in read(*({"link_flair_text": f} for f in flairs))] == ["Question", *[""] * 4]


def test_entities_are_unescaped_once_and_only_where_they_were_escaped(read):
    def titles(*written):
        return [record.item.title for record in read(*({"title": title} for title in written))]

    assert titles("a &lt; b", "&amp;lt;", "Write < as &lt;") == ["a < b", "&lt;", "Write < as &lt;"]
    assert titles("Q&A", "a < b", "What is &amp;?") == ["Q&A", "a < b", "What is &amp;?"]


def test_a_dump_read_at_ingest_is_refused(read):
    with pytest.raises(UpdraftError, match="95% of the scores are 1, so they were read before"):
        read(*[{"score": 1}] * 95, *[{}] * 5)
    assert len(read(*[{"score": 1}] * 70, *[{}] * 30)) == 100


def test_scores_read_just_after_posting_are_unknown_unless_they_were_read_again(read):
    fresh = {"score": 1, "retrieved_on": T + 15}
    again = fresh | {"_meta": {"retrieved_2nd_on": T + 130_000}}
    assert [record.score for record in read(fresh, again, {})] == [None, 1, 5]
    assert [record.score for record in read(fresh, fresh | {"score": 80})] == [1, 80]


@pytest.mark.parametrize("author", ["", None, "None", "nan", "Deleted"])
def test_an_author_missing_among_named_ones_was_deleted_wherever_it_stands(read, author):
    nameless = [{"author": author, "link_flair_text": "Meme"}] * 210
    records = read(*nameless, {}, nameless[0])
    seen = [(r.item.author, r.item.flair, r.score, r.comments) for r in records]
    assert seen == [("", "", None, None)] * 210 + [("ann", "", 5, 2), ("", "", None, None)]


@pytest.mark.parametrize("author", ["", None, "None"])
def test_a_kind_of_item_with_no_authors_at_all_keeps_its_scores(read, author):
    assert [(r.item.author, r.score) for r in read({"author": author}, {"author": author})] == [("", 5)] * 2
    comment = {"author": author, "title": None, "body": "Yes", "link_id": "t3_000", "parent_id": "t3_000"}
    assert [(r.item.kind, r.score) for r in read({}, comment)] == [("post", 5), ("comment", 5)]


def test_missing_authors_are_reported_and_the_studies_keep_their_scores(tmp_path):
    path = tmp_path / "tea.csv"
    path.write_text(f"title,author,score,date\nA,ann,2,{T}\nB,,3,{T + 1}\nC,None,4,{T + 2}\n")
    with open_history([path], ["tea"]) as history:
        assert [record.score for record in history] == [2, None, None]
        assert "missing from 2 of the posts" in history.summary.warnings[0]
    assert [(r.item.author, r.score) for r in read_texts([path]).records] == [("ann", 2), ("", 3), ("", 4)]
