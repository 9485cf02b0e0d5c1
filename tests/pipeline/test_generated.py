import json
from statistics import mean, median

import pytest

from pipeline.clock import DAY
from pipeline.files.clashes import move_to_forum
from pipeline.files.reddit import item_from
from pipeline.generated import START, as_if_on_reddit, fields_of, generate, write_dump

RECORDS = generate()
POSTS = [record for record in RECORDS if record.item.kind == "post"]
COMMENTS = [record for record in RECORDS if record.item.kind == "comment"]


def typical_score(records, word):
    return median(record.score for record in records if word in record.item.title)


def test_a_seed_fixes_the_community():
    assert generate(days=2, seed=1) == generate(days=2, seed=1) != generate(days=2, seed=2)


def test_it_has_the_size_and_span_asked_for():
    times = [record.item.created for record in RECORDS]
    assert len(POSTS) == 60 * 40
    assert len(COMMENTS) / len(POSTS) == pytest.approx(4, rel=0.15)
    assert times == sorted(times)
    assert START <= times[0] < times[-1] < START + 60 * DAY


def test_no_name_repeats_within_or_across_communities():
    records = RECORDS + generate(community="other", days=5)
    assert len({record.item.name for record in records}) == len(records)


def test_a_comment_comes_after_its_parent_in_the_same_thread():
    threads = {}
    for record in RECORDS:
        item = record.item
        threads[item.name] = item.post or item.name
        assert not item.parent or threads[item.parent] == item.post


def test_scores_are_heavy_tailed_and_only_comments_go_below_zero():
    scores = [post.score for post in POSTS]
    assert min(scores) == 0
    assert max(scores) > 30 * median(scores)
    assert 0.05 < mean(comment.score <= 0 for comment in COMMENTS) < 0.2


def test_a_flip_turns_the_favourite_topic_into_a_dull_one():
    records = generate(flip_after_days=30, comments_per_post=0)
    before = [record for record in records if record.item.created < START + 30 * DAY]
    after = records[len(before) :]
    assert typical_score(before, "robot") > 2 * typical_score(after, "robot")


def test_asking_for_readings_changes_nothing_else():
    plain, read = generate(days=2), generate(days=2, readings=True)
    assert [(r.item, r.score) for r in plain] == [(r.item, r.score) for r in read]
    assert all(bool(record.readings) == (record.item.kind == "post") for record in read)


def test_a_dump_holds_the_same_items_and_scores(tmp_path):
    records = generate(days=1, readings=True)
    write_dump(records, tmp_path / "dump.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "dump.jsonl").read_text().splitlines()]
    assert [(item_from(row), row["score"]) for row in rows] == [(r.item, r.score) for r in records]


def test_items_of_another_forum_get_names_that_reddit_could_serve():
    thread = generate(days=1, posts_per_day=3, comments_per_post=5)
    served = as_if_on_reddit([move_to_forum(record, "far.example") for record in thread])
    new_names = {old.item.name: new.item.name for old, new in zip(thread, served, strict=True)} | {"": ""}
    assert len(set(new_names.values())) == len(thread) + 1
    assert [record.item.parent for record in served] == [new_names[record.item.parent] for record in thread]
    assert all(item_from(fields_of(record.item)) == record.item for record in served)
    assert as_if_on_reddit(thread) == thread
