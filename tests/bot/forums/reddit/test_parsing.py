import pytest

from bot.forums.base import UnavailableError
from bot.forums.reddit.parsing import page_from

POST = {"id": "a", "subreddit": "Sandbox", "created_utc": 1.0, "title": "A post", "score": 3}


def listing(*things):
    return {"data": {"after": None, "children": [{"kind": "t3", "data": fields} for fields in things]}}


def test_half_an_emoji_is_replaced_and_the_item_kept():
    (snapshot,) = page_from(listing(POST | {"title": "cut \ud83d"})).snapshots
    assert snapshot.item.title == "cut ?"


def test_an_unreadable_item_does_not_take_its_page_with_it():
    page = page_from(listing({"id": "b"}, POST | {"id": "c", "score": "many"}, POST))
    assert [snapshot.item.name for snapshot in page.snapshots] == ["t3_a"]


@pytest.mark.parametrize("answer", ["", None, {}, {"data": {"children": None}}])
def test_what_is_not_a_listing_is_never_taken_for_an_empty_one(answer):
    with pytest.raises(UnavailableError):
        page_from(answer)
