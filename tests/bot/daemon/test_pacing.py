from bot.daemon.pacing import Feed, interval_s
from bot.forums.base import PAGE_SIZE

QUOTA_PER_S = 1000 / 600


def communities(number):
    return [Feed(community=str(n), kind=kind) for n in range(number) for kind in ("post", "comment")]


def polls_per_s(feeds):
    return sum(1 / interval_s(feed, feeds, QUOTA_PER_S) for feed in feeds)


def test_twenty_quiet_communities_see_a_post_within_ten_seconds_at_the_median():
    feeds = communities(20)
    assert interval_s(feeds[0], feeds, QUOTA_PER_S) / 2 < 10
    assert polls_per_s(feeds) < QUOTA_PER_S


def test_sixty_items_a_second_fit_the_quota_and_do_not_starve_a_quiet_neighbour():
    feeds = communities(2)
    feeds[1].items_per_s = 60
    assert 60 * interval_s(feeds[1], feeds, QUOTA_PER_S) < PAGE_SIZE
    assert polls_per_s(feeds) + 60 / PAGE_SIZE < QUOTA_PER_S
    assert interval_s(feeds[2], feeds, QUOTA_PER_S) < 30


def test_a_surge_is_believed_at_once_and_then_fades():
    feed = Feed(community="a", kind="comment", polled_at=0)
    feed.observe(600, now=10)
    assert feed.items_per_s == 60
    feed.observe(0, now=300)
    assert feed.items_per_s < 1
