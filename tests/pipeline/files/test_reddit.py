import pytest
from msgspec.structs import replace

from pipeline.files.reddit import item_from
from pipeline.generated import fields_of
from pipeline.items import Item

BOTH = {"id": "a1", "subreddit": "Tea", "created_utc": 60, "score": 9}


def test_a_post_keeps_what_was_posted_and_no_votes():
    fields = BOTH | {"author": "ann", "title": "Q &amp; A", "selftext": "", "link_flair_text": None}
    assert item_from(fields) == Item("t3_a1", "reddit", "tea", "post", 60.0, "ann", "Q &amp; A")


def test_a_comment_keeps_its_place_in_the_thread_and_a_deleted_author_has_no_name():
    fields = BOTH | {"author": "[deleted]", "body": "Hi", "link_id": "t3_p", "parent_id": "t1_c"}
    assert item_from(fields) == Item(
        "t1_a1", "reddit", "tea", "comment", 60.0, body="Hi", post="t3_p", parent="t1_c"
    )


def test_a_domain_has_one_spelling_and_comes_from_the_link_if_it_is_not_given():
    posts = [
        {"domain": "self.Tea"},
        {"url": "https://www.reddit.com/r/Tea/comments/a1/oolong/"},
        {"url": "https://WWW.Example.org:8080/a?b"},
        {},
    ]
    domains = [item_from(BOTH | {"title": "Oolong"} | post).domain for post in posts]
    assert domains == ["self.tea", "self.tea", "example.org", ""]


@pytest.mark.parametrize(
    ("fields", "mark"),
    [
        ({"over_18": True, "stickied": True}, "nsfw"),
        ({"stickied": True}, "pinned"),
        ({"distinguished": "moderator"}, "moderator"),
        ({"author": "AutoModerator"}, "bot"),
        ({"author": "TeaTimerBot"}, "bot"),
        ({"author": "ann", "over_18": False, "distinguished": None}, ""),
    ],
)
def test_a_mark_comes_from_reddits_fields_and_goes_back_into_them(fields, mark):
    item = item_from(BOTH | {"title": "Oolong"} | fields)
    assert item.mark == mark
    by_a_member = replace(item, author="ann")
    assert item_from(fields_of(by_a_member)) == by_a_member
