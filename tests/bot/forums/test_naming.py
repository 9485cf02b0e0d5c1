import pytest

from bot.forums import naming
from pipeline.items import Item
from pipeline.names import match_community


@pytest.mark.parametrize(
    ("item", "link"),
    [
        (Item("t3_a", "reddit", "tea", "post", 0), "https://www.reddit.com/comments/a/"),
        (Item("t1_b", "reddit", "tea", "comment", 0, post="t3_a"), "https://www.reddit.com/comments/a/-/b/"),
        (Item("p.example/post/7", "p.example", "tea@p.example", "post", 0), "https://p.example/post/7"),
    ],
)
def test_an_items_link_leads_back_to_it(item, link):
    assert (naming.link(item), naming.linked_item(link)) == (link, item.name)


def test_an_id_that_reddit_never_gave_has_no_link():
    assert naming.link(Item("t3_row-1", "reddit", "tea", "post", 0)) == ""


@pytest.mark.parametrize(
    ("text", "person", "rest"),
    [
        (r"/u/Tea\_Bot pause", "tea_bot", " pause"),
        ("[@bot@p.example](https://p.example/u/bot) status", "bot@p.example", " status"),
        ("Thanks, @bot@p.example.", "bot@p.example", "Thanks, ."),
        ("u/tea_bot2 pause", "tea_bot", None),
        ("@bot@p.example.org pause", "bot@p.example", None),
    ],
)
def test_a_mention_is_of_just_that_person(text, person, rest):
    assert naming.is_mentioned(text, person) == (rest is not None)
    assert naming.without_mention(text, person) == (rest or text)


@pytest.mark.parametrize(
    ("written", "person"),
    [
        ("/u/Ann/", "ann"),
        ("https://old.reddit.com/user/Ann/comments/?sort=new", "ann"),
        ("@Ann@p.example", "ann@p.example"),
        ("https://p.example/u/Ann", "ann@p.example"),
    ],
)
def test_a_person_may_be_given_by_name_or_profile(written, person):
    assert naming.person_name(written) == person


def test_a_short_name_stands_for_a_community_only_where_that_is_unambiguous():
    assert match_community("Tea", ["tea@a.example", "maps"]) == "tea@a.example"
    assert match_community("tea", ["tea@a.example", "tea"]) == "tea"
    assert match_community("tea", ["tea@a.example", "tea@b.example"]) == "tea"
