import csv
import json
from datetime import UTC, datetime

import pytest

from pipeline.errors import UpdraftError
from pipeline.files.history import open_history

T = 1_454_263_200


@pytest.fixture
def read(tmp_path):
    def read(rows, communities=("tea",), columns=(), name="a.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            if name.endswith(".csv"):
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                writer.writerows(rows)
            else:
                json.dump(rows, file)
        with open_history([tmp_path / name], communities, columns=columns) as history:
            return list(history), history.summary

    return read


def threads(make_row):
    """Return a row for each of three comments on each of three posts."""
    return [make_row(post, 3 * post + place) for post in range(3) for place in range(3)]


def test_a_refusal_shows_the_columns_and_the_options_once(read):
    rows = [{"Titel": "Grüntee", "Zeit": T + n, "Punkte": n} for n in range(300)]
    with pytest.raises(UpdraftError) as refusal:
        read(rows, communities=())
    assert str(refusal.value).count("Its columns are: titel, zeit, punkte.") == 1
    for option in ("--community NAME", "--column created_utc=", "--column title=", "--column score="):
        assert str(refusal.value).count(option) == 1
    records, _ = read(rows, columns=["title=Titel", "time=Zeit", "score=Punkte"])
    assert [(r.item.title, r.item.created, r.score) for r in records] == [tuple(row.values()) for row in rows]


@pytest.mark.parametrize(
    ("column", "message"),
    [("score", "FIELD=HEADER"), ("colour=score", "one of: id"), ("author=nick", "no column 'nick'")],
)
def test_a_mistake_in_naming_a_column_is_explained(read, column, message):
    with pytest.raises(UpdraftError, match=message):
        read([{"title": "Hi", "date": T, "score": 2}], columns=[column])


def test_a_named_column_replaces_the_one_that_would_be_chosen(read):
    (record,), summary = read([{"title": "Hi", "date": T, "score": 2, "Final": 9}], columns=["score=Final"])
    assert (record.score, summary.columns[0].fields["score"], summary.columns[0].unused) == (
        9,
        "final",
        ["score"],
    )


def test_a_made_up_id_is_the_same_in_any_file_and_with_any_score(read):
    row = {"title": "Hi", "date": T, "score": 2}
    (first,), _ = read([row])
    (_, second), _ = read([row | {"score": 7}, row | {"date": T - 1}], name="b.json")
    assert first.item.name == second.item.name


def test_a_value_that_a_whole_thread_shares_is_the_posts(read):
    def row(post, n):
        of_post = {"id": f"p{post}", "title": f"Post {post}", "author": f"poster{post}", "score": 100 + post}
        return of_post | {"user": f"reader{n}", "text": f"Reply {n}", "upvotes": n, "date": T + n}

    records, _ = read(threads(row))
    assert [(r.item.kind, r.item.post, r.item.author, r.score) for r in records] == [
        ("comment", f"t3_p{n // 3}", f"reader{n}", n) for n in range(9)
    ]


def test_a_comment_never_takes_its_posts_score_for_want_of_its_own(read):
    rows = threads(
        lambda post, n: {"title": f"P{post}", "score": 9 + post, "comment": f"C{n}", "date": T + n}
    )
    with pytest.raises(UpdraftError, match="has no score"):
        read(rows)


def test_a_comment_that_says_none_is_a_comment(read):
    (record,), _ = read([{"post_title": "Faults?", "comment": "None", "score": 2, "date": T}])
    assert (record.item.kind, record.item.body) == ("comment", "None")


def test_comments_numbered_afresh_in_each_thread_are_all_kept(read):
    rows = threads(lambda post, n: {"post_id": f"p{post}", "id": n % 3, "body": "Yes", "score": n, "date": T})
    records, summary = read(rows)
    assert (len(records), summary.duplicates) == (9, 0)


def test_different_posts_with_one_id_in_one_file_are_all_kept(read):
    rows = [{"id": n % 2, "title": f"Post {n}", "score": n, "date": T + n} for n in range(6)]
    records, summary = read([*rows, rows[4]])
    assert (len({record.item.name for record in records}), summary.duplicates) == (6, 1)


def test_a_link_to_another_thread_gives_neither_id_nor_community(read):
    row = {"id": "a1", "subreddit": "tea", "title": "See", "score": 2, "date": T}
    (record,), _ = read(
        [row | {"url": "https://www.reddit.com/r/coffee/comments/zz9/beans/"}], communities=()
    )
    assert (record.item.name, record.item.community) == ("t3_a1", "tea")


def test_upvotes_less_downvotes_are_the_score(read):
    assert read([{"title": "Hi", "date": T, "upVotes": 9, "downVotes": 2}])[0][0].score == 7


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_nested_comments_take_their_place_from_the_nesting(read, name):
    reply = {"text": "No", "score": 3, "date": T + 2}
    comment = {"text": "Yes", "score": 2, "date": T + 1, "replies": [reply]}
    records, _ = read([{"title": "Hi", "score": 9, "date": T, "top_comments": [comment]}], name=name)
    post, first, second = (record.item for record in records)
    assert (first.post, first.parent, second.post, second.parent) == (post.name,) * 3 + (first.name,)


def test_a_post_beside_its_list_of_comments_is_read_too(read):
    thread = {
        "original_post": {"title": "Hi", "date": T},
        "comments": [{"content": "Yes", "upvotes": 2, "date": T + 1}],
    }
    post, comment = read(thread, name="a.json")[0]
    assert (post.item.title, comment.item.post, comment.score) == ("Hi", post.item.name, 2)


def test_a_wrapper_may_name_the_community(read):
    wrapper = {"title": "Export", "subreddit": "Tea", "posts": [{"title": "Hi", "score": 2, "date": T}]}
    (record,), _ = read(wrapper, communities=(), name="a.json")
    assert (record.item.community, record.item.title) == ("tea", "Hi")


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"comments": ["Yes", "No"]}, "under 'comments' have no score or time"),
        ({"date": "2016-01-31"}, "no time of day"),
        ({"story": "It was a long and winding road to this cup of tea."}, "add --column selftext=story"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(read, change, warning):
    _, summary = read([{"title": "Hi", "score": 2, "date": T} | change], name="a.json")
    assert warning in " ".join(summary.warnings)


@pytest.mark.parametrize("pattern", ["06/{:02}/2022 {}:00", "{:02}/06/2022 {}:00"])
def test_many_times_within_twelve_days_show_which_number_is_the_day(read, pattern):
    rows = [{"title": "Hi", "score": n, "date": pattern.format(1 + n % 7, n % 24)} for n in range(40)]
    _, summary = read(rows)
    assert summary.last - summary.first < 7 * 86_400
    assert "the other way would leave long gaps" in summary.warnings[0]


def lemmy_view(**changes):
    state = {"published": "2016-01-31T18:00:00Z", "deleted": False, "removed": False}
    view = {
        "post": state | {"id": 12, "name": "Oolong", "body": "Good.\n\nEdit: thanks!"},
        "creator": {"id": 1, "name": "Ann", "actor_id": "https://far.example/u/Ann", "local": False},
        "community": {"id": 2, "name": "tea", "actor_id": "https://near.example/c/tea", "local": True},
        "counts": {"score": 7, "upvotes": 8, "downvotes": 1, "comments": 1},
    }
    return view | {part: state | fields for part, fields in changes.items()}


def test_answers_of_lemmy_and_piefed_are_named_as_the_live_bot_names_them(read):
    piefed_comment = {"id": 34, "body": "Yes", "post_id": 12, "path": "0.33.34"}
    piefed_comment["published"] = "2016-01-31T18:00:01.5"  # Without a zone, as older servers wrote it.
    pages = [{"posts": [lemmy_view()], "next_page": "2"}, {"comments": [lemmy_view(comment=piefed_comment)]}]
    (post, comment), _ = read([*pages, {"posts": [], "next_page": None}], name="a.json")
    assert (post.item.name, post.item.forum) == ("near.example/post/12", "near.example")
    assert (post.item.community, post.item.author) == ("tea@near.example", "ann@far.example")
    assert (post.item.body, post.score, post.comments) == ("Good.", 7, 1)
    assert (comment.item.post, comment.item.parent) == (post.item.name, "near.example/comment/33")


def test_posts_that_share_a_title_are_still_posts(read):
    rows = [
        {"title": f"Daily thread {n % 12 // 4}", "body": f"Day {n}", "score": n, "date": T + n}
        for n in range(24)
    ]
    assert {record.item.kind for record in read(rows)[0]} == {"post"}


@pytest.mark.parametrize("title", ["Daë Vôbü-Naçréfä", "喉败斥艾", "😂🔥💯" * 9])
def test_one_odd_title_does_not_turn_utf_8_into_another_encoding(read, title):
    rows = [{"title": "Found my bitter tray" if n else title, "score": n, "date": T + n} for n in range(24)]
    assert read(rows)[0][0].item.title == title


def test_posts_with_the_text_of_one_comment_each_keep_their_scores(read):
    rows = [{"title": f"Post {n}", "comment": "The best reply", "score": n, "date": T + n} for n in range(9)]
    assert [(record.item.kind, record.score) for record in read(rows)[0]] == [("post", n) for n in range(9)]


def test_a_text_with_no_title_but_a_count_of_comments_is_a_post(read):
    (record,), _ = read([{"text": "Hi", "score": 2, "num_comments": 4, "date": T}])
    assert (record.item.kind, record.item.body, record.comments) == ("post", "Hi", 4)


def test_a_thread_saved_twice_keeps_its_ids(read):
    comment = {"id": "c1", "body": "Yes", "score": 2, "date": T + 1}
    records, summary = read([{"id": "p1", "title": "Hi", "score": 9, "date": T, "comments": [comment]}] * 2)
    assert ([record.item.name for record in records], summary.duplicates) == (["t3_p1", "t1_c1"], 2)


def test_a_row_of_totals_does_not_hide_a_column_of_permalinks(read):
    row = {"url": "https://www.reddit.com/r/tea/comments/a1/hi/", "title": "Hi", "score": 2, "date": T}
    (record,), summary = read([row, dict.fromkeys(row, "") | {"url": "Total", "score": 2}], communities=())
    assert (record.item.name, record.item.community, summary.problems.count) == ("t3_a1", "tea", 1)


@pytest.mark.parametrize(
    "thread_of", [lambda n: n // 120, lambda _: 0, lambda n: n % 3], ids=["long", "one", "mixed"]
)
def test_comments_beside_their_title_are_comments_however_long_the_thread(read, thread_of):
    rows = [
        {"id": f"c{n}", "title": f"Post {thread_of(n)}", "body": f"Reply {n}", "author": f"u{n}"}
        | {"score": n % 9, "created_utc": T + n}
        for n in range(360)
    ]
    records, _ = read(rows)
    assert [(r.item.name, r.score) for r in records] == [(f"t1_c{n}", n % 9) for n in range(360)]
    assert len({r.item.post for r in records}) == len({row["title"] for row in rows})


@pytest.mark.parametrize(
    "sign",
    [
        lambda _: {"author": "AutoModerator"},
        lambda n: {"num_comments": n},
        lambda n: {"permalink": f"/r/tea/comments/p{n}/daily/"},
    ],
    ids=["author", "counts", "permalinks"],
)
def test_a_long_series_of_posts_with_one_title_stays_posts(read, sign):
    rows = [{"title": "Daily", "body": f"Day {n}", "score": n, "date": T + n} | sign(n) for n in range(30)]
    assert [record.item.kind for record in read(rows)[0]] == ["post"] * 30


def test_a_comments_permalink_outweighs_its_posts_count_of_comments(read):
    row = {"id": "c1", "body": "Yes", "score": 2, "date": T, "num_comments": 5}
    (record,), _ = read([row | {"permalink": "/r/tea/comments/p1/hi/c1/"}])
    assert (record.item.name, record.item.post, record.comments) == ("t1_c1", "t3_p1", None)


@pytest.mark.parametrize(
    ("yes", "no"), [("Y", "N"), ("WAHR", "FALSCH"), ("VRAI", "FAUX"), ("1,0", "0,0"), ("-1", "0"), ("t", "")]
)
def test_true_and_false_have_many_spellings(read, yes, no):
    rows = [
        {"title": "Hi", "score": 2, "date": T + n, "nsfw": nsfw, "removed": removed, "banned_by": banned_by}
        for n, (nsfw, removed, banned_by) in enumerate([(no, no, no), (yes, yes, no), (no, no, "a_mod")])
    ]
    assert [(r.item.mark, r.score) for r in read(rows)[0]] == [("", 2), ("nsfw", None), ("", None)]


@pytest.mark.parametrize("column", ["removed", "nsfw", "edited"])
def test_an_unknown_word_for_true_or_false_is_reported(read, column):
    row = {"title": "Hi", "score": 2, "date": T, column: "maybe"}
    records, summary = read([row, row | {column: "no"}])
    assert [record.score for record in records] == [2]
    assert summary.problems.listed[0].reason == f"{column}: 'maybe' is not true or false"
    with pytest.raises(UpdraftError, match="'maybe' is not true or false"):
        read([row])


def written(seconds, pattern):
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize("days", [4, 30], ids=["unsettled", "settled"])
def test_scores_read_early_are_found_whichever_way_the_dates_are_written(read, pattern, days):
    times = [T + 2 * 86_400 + 60 + n * days * 1440 for n in range(60)]
    rows = [
        {"title": "Hi", "score": 2 + t % 7, "date": t, "scraped_at": written(t + 1200, pattern)}
        for t in times
    ]
    with pytest.raises(UpdraftError, match=r"60 of the 60 scores were read too soon.* 20 minutes"):
        read(rows)


def test_the_order_of_the_posting_dates_applies_to_the_time_of_reading(read):
    dates = ["25/12/2015 10:00", "02/01/2016 10:00", "01/02/2016 10:00"]
    rows = [{"title": "Hi", "score": 2, "date": date, "scraped_at": "01/02/2016 10:20"} for date in dates]
    assert [record.score for record in read(rows)[0]] == [2, 2, None]


def test_an_unclear_time_of_reading_that_is_late_either_way_changes_nothing(read):
    assert read([{"title": "Hi", "score": 2, "date": T, "scraped_at": "03/04/2016 10:00"}])[0][0].score == 2


def many_posts():
    return [{"id": f"p{n}", "title": f"Post {n}", "score": n % 9, "created_utc": T + n} for n in range(299)]


def test_comments_that_follow_many_posts_are_judged_by_their_own_values(read):
    comments = threads(
        lambda post, n: (
            {"id": n % 3 + 1, "post_id": f"p{post}", "body": "Yes", "score": n}
            | {"date": "2016-02-01", "time": f"10:0{n}:00"}
        )
    )
    records, summary = read([*many_posts(), *comments], name="a.json")
    assert [(r.item.name, r.item.created) for r in records[299:]] == [
        (f"t1_p{n // 3}-{n % 3 + 1}", T + 16 * 3600 + 60 * n) for n in range(9)
    ]
    assert summary.warnings == []


def test_late_comments_with_no_time_of_day_are_reported(read):
    comment = {"id": "c1", "post_id": "p1", "body": "Yes", "score": 2, "date": "2016-02-01"}
    _, summary = read([*many_posts(), comment], name="a.json")
    assert summary.warnings == ["The comments have a date but no time of day, so all count as midnight UTC."]


def test_a_column_of_times_completes_only_the_dates_that_lack_one(read):
    row = {"title": "Hi", "score": 2, "date": "2016-01-31 18:00:00", "time": ""}
    records, _ = read([row] * 250 + [row | {"date": "2016-01-31", "time": "18:05"}, row | {"date": T + 600}])
    assert [record.item.created for record in records] == [T, T + 300, T + 600]


@pytest.mark.parametrize(
    ("parents", "expected"),
    [
        (["", 1, 2], ["t3_1", "t1_1", "t1_2"]),
        ([0, 1, 1], ["t3_1", "t1_1", "t1_1"]),
        ([1, 1, 2], ["t3_1", "t3_1", "t1_2"]),
        ([1, 1, ""], ["t3_1", "t3_1", "t3_1"]),
    ],
)
def test_a_parent_with_the_posts_number_is_read_as_the_file_marks_its_top_level(read, parents, expected):
    rows = [
        {"id": n, "post_id": 1, "parent_id": parent, "body": f"Reply {n}", "score": 2, "date": T + n}
        for n, parent in enumerate(parents, 1)
    ]
    assert [record.item.parent for record in read(rows)[0]] == expected
