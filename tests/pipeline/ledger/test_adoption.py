import pytest

from pipeline.engine import Engine
from pipeline.generated import START
from pipeline.items import Item
from pipeline.ledger import Ledger, adoption, items
from tests.support.history import SETTINGS


def thread(community, size=120):
    """A post and its comments, under the same names in every community."""
    post = Item("t3_1", "reddit", community, "post", START, title=f"In {community}")
    comments = (
        Item(f"t1_{n}", "reddit", community, "comment", START + n, post=post.name, parent=post.name)
        for n in range(1, size)
    )
    return [post, *comments]


@pytest.fixture
def replay(ledger, tmp_path_factory):
    def into_ledger(community):
        with adoption.scratch_ledger(tmp_path_factory.mktemp("scratch"), ledger.hash_key) as scratch:
            Engine(scratch, SETTINGS).forecast(thread(community), START)
        return adoption.adopt(ledger, scratch.path, [community])

    return into_ledger


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path) as ledger:
        yield ledger


def sizes(ledger):
    return dict(ledger.rows("SELECT community, count(*) FROM items GROUP BY 1"))


def test_two_sites_with_the_same_ids_each_keep_all_their_items_and_threads(ledger, replay):
    for community in ("one", "two", "two"):
        assert replay(community) == [community]
    assert sizes(ledger) == {"one": 120, "two": 120}
    assert items.find(ledger, ["t3_1"])["t3_1"].title == "In one"
    for community in ("one", "two"):
        (post,) = items.latest(ledger, community, "post", 9)
        assert {(c.post, c.parent) for c in items.latest(ledger, community, "comment", 999)} == {
            (post.name, post.name)
        }


def test_a_replay_never_takes_the_name_of_a_live_item(ledger, replay):
    Engine(ledger, SETTINGS).forecast(thread("live", 1), START)
    replay("file")
    assert sizes(ledger) == {"live": 1, "file": 120}
    assert items.find(ledger, ["t3_1"])["t3_1"].community == "live"


def test_a_replayed_name_gives_way_to_a_live_item_of_another_community_only(ledger, replay):
    replay("file")
    for community in ("file", "live"):
        adoption.release_names(ledger, thread(community, 1))
        Engine(ledger, SETTINGS).forecast(thread(community, 1), START)
    assert sizes(ledger) == {"live": 1, "file": 120}
    assert items.find(ledger, ["t3_1"])["t3_1"].community == "live"
