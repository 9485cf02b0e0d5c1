import pytest

from bot.daemon.pacing import Feed, Pacer


@pytest.fixture
def limits(reddit):
    return reddit.limits


def communities(number):
    return [Feed(community=str(n), kind=kind) for n in range(number) for kind in ("post", "comment")]


def polls_per_s(feeds, limits):
    return sum(1 / Pacer(feeds, limits).interval_s(feed) for feed in feeds)


def test_twenty_quiet_communities_see_a_post_within_ten_seconds_at_the_median(limits):
    feeds = communities(20)
    assert Pacer(feeds, limits).interval_s(feeds[0]) / 2 < 10
    assert polls_per_s(feeds, limits) < limits.requests_per_s


def test_seventy_items_a_second_are_no_overload_and_do_not_starve_a_quiet_neighbour(limits):
    feeds = communities(2)
    feeds[1].items_per_s = feeds[1].sustained_per_s = 70
    pacer = Pacer(feeds, limits)
    assert not pacer.is_overloaded()
    assert 70 * pacer.interval_s(feeds[1]) < 500  # Half of what a listing holds.
    assert pacer.interval_s(feeds[2]) < 30


def test_five_hundred_quiet_communities_stay_within_the_quota(limits):
    feeds = communities(500)
    pacer = Pacer(feeds, limits)
    assert not pacer.is_overloaded()
    assert 500 / pacer.interval_s(feeds[0]) + 500 / pacer.interval_s(feeds[1]) < 0.91 * limits.requests_per_s


def test_a_surge_is_believed_at_once_and_then_fades(limits):
    feed = Feed(community="a", kind="comment", polled_at=0)
    feed.record_poll(600, 10, limits)
    assert feed.items_per_s == 60
    feed.record_poll(0, 300, limits)
    assert feed.items_per_s < 1
