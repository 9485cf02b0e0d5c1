import pytest

from bot.daemon.pacing import Feed, interval_s


@pytest.fixture
def limits(reddit):
    return reddit.limits


def communities(number):
    return [Feed(community=str(n), kind=kind) for n in range(number) for kind in ("post", "comment")]


def polls_per_s(feeds, limits):
    return sum(1 / interval_s(feed, feeds, limits) for feed in feeds)


def test_twenty_quiet_communities_see_a_post_within_ten_seconds_at_the_median(limits):
    feeds = communities(20)
    assert interval_s(feeds[0], feeds, limits) / 2 < 10
    assert polls_per_s(feeds, limits) < limits.requests_per_s


def test_sixty_items_a_second_fit_the_quota_and_do_not_starve_a_quiet_neighbour(limits):
    feeds = communities(2)
    feeds[1].items_per_s = 60
    assert 60 * interval_s(feeds[1], feeds, limits) < limits.page_size
    assert polls_per_s(feeds, limits) + 60 / limits.page_size < limits.requests_per_s
    assert interval_s(feeds[2], feeds, limits) < 30


def test_a_surge_is_believed_at_once_and_then_fades(limits):
    feed = Feed(community="a", kind="comment", polled_at=0)
    feed.observe(600, 10, limits)
    assert feed.items_per_s == 60
    feed.observe(0, 300, limits)
    assert feed.items_per_s < 1
