from bot.config.root import Config
from bot.daemon.health import health_report
from bot.daemon.pacing import Feed, Pacer
from bot.demo.simulation import simulate
from pipeline.clock import MINUTE
from pipeline.ledger.tally import tally
from pipeline.queue import connect
from tests.support.load import follow, tick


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
    quiet, busy, busiest, posts = (Pacer(feeds, reddit.limits).ration(feed) for feed in feeds)
    assert (quiet, posts) == (None, None)
    assert 0.6 < busy == busiest < 0.75
    assert Pacer(feeds[:2], reddit.limits).ration(feeds[1]) is None


async def test_polling_many_quiet_subreddits_leaves_settling_its_share(sandbox, data_dir, ledger, clock):
    """Fifty on a tenth of the quota are as 500 on all of it."""
    names, sandbox.quota.limit = [f"quiet{number}" for number in range(50)], 100
    posts = [sandbox.people.post(name) for name in names]
    config = Config(
        data_dir=data_dir,
        forecast={"settle_after": "1h", "encoder": ""},
        subreddits={name: {} for name in names},
    )
    async with connect() as queue, simulate(config, sandbox, queue, clock) as simulation:
        for _ in range(70):
            await tick(simulation, clock.now() + MINUTE)
        assert health_report(ledger, clock.now()).state == "ok"
    assert tally(ledger).settled == len(posts)
