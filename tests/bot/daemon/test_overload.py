from bot.daemon.pacing import Feed, ration_per_s
from tests.support.load import follow


async def test_over_the_quota_early_readings_go_first_and_then_the_busiest_comments_are_sampled(tmp_path):
    load = await follow(tmp_path, items_per_s=12, minutes=20, quota=100, step_s=10)
    assert list(load.faults) == ["quota", "r/busy sampling"]
    assert load.sampled
    assert (load.lost, load.others_missed) == (0, 0)
    assert load.posted / 2 < load.recorded < load.posted
    assert load.quota_peak <= 100


async def test_only_the_listings_that_want_more_than_an_equal_share_are_rationed(reddit):
    rates = {"quiet": 2, "busy": 60, "busiest": 500}
    feeds = [Feed(community=name, kind="comment", sustained_per_s=rate) for name, rate in rates.items()]
    feeds.append(Feed(community="busiest", kind="post", sustained_per_s=5))
    quiet, busy, busiest, posts = (ration_per_s(feed, feeds, reddit.limits) for feed in feeds)
    assert (quiet, posts) == (None, None)
    assert 0.6 < busy == busiest < 0.75
    assert ration_per_s(feeds[1], feeds[:2], reddit.limits) is None
