"""Items that enter a listing below its top."""

import asyncio

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger import intake, items
from tests.support.daemon import until


async def comment_steadily(simulation, sandbox, *, per_s, for_s):
    """Return the comments' names, after the daemon has had some minutes more."""
    post, names = sandbox.people.post("sandbox"), set()
    for _ in range(0, for_s, 5):
        for _ in range(5):
            sandbox.clock.advance(1)
            names |= {sandbox.people.comment(post) for _ in range(per_s)}
        await simulation.advance(0)
    for _ in range(8):
        await simulation.advance(30)
    return names


async def test_every_comment_arrives_though_each_tenth_is_listed_half_a_minute_late(daemon, sandbox, ledger):
    sandbox.faults.lag_listings(30, every=10)
    async with daemon(names=["sandbox"]) as simulation:
        names = await comment_steadily(simulation, sandbox, per_s=5, for_s=330)
    assert (names - items.known(ledger, names), intake.gaps(ledger)) == (set(), [])


async def test_comments_listed_too_late_to_be_reached_lie_in_a_reported_gap(daemon, sandbox, ledger):
    sandbox.faults.lag_listings(36, every=10)
    async with daemon(names=["sandbox"]) as simulation:
        names = await comment_steadily(simulation, sandbox, per_s=25, for_s=150)
    missed = [sandbox.things[name].item.created for name in names - items.known(ledger, names)]
    gaps = intake.gaps(ledger)
    assert missed
    assert {gap.cause for gap in gaps} == {"late"}
    assert all(any(gap.since <= time <= gap.until for gap in gaps) for time in missed)


async def test_a_post_released_from_the_spam_filter_after_a_day_arrives_without_its_edit_note(
    daemon, sandbox, ledger, clock
):
    held = sandbox.people.post("sandbox", text="A question", filtered=True)
    for _ in range(130):
        clock.advance(HOUR / 4)
        sandbox.people.post("sandbox")
    async with daemon(names=["sandbox"], comments=False) as simulation:
        sandbox.people.edit(held, "A question\n\nEdit: thanks for the gold")
        sandbox.people.approve(held)
        await simulation.advance(MINUTE)
        assert not items.known(ledger, [held])  # It is deeper than a poll goes.
        for _ in range(30):
            await simulation.advance(MINUTE)
    assert items.find(ledger, [held])[held].body.strip() == "A question"


async def test_a_quiet_listing_is_never_rescanned(daemon, sandbox, clock):
    for _ in range(30):
        sandbox.people.post("sandbox")
        clock.advance(DAY)
    async with daemon(names=["sandbox"], comments=False) as simulation:
        sandbox.requests.clear()
        for _ in range(40):
            await simulation.advance(MINUTE)
    assert sum(request.path.endswith("/new") for request in sandbox.requests) == 40


async def test_rescans_go_on_after_redis_fails_just_as_one_was_asked_for(
    daemon, sandbox, ledger, redis_server
):
    sandbox.faults.lag_listings(30, every=10)
    async with daemon(names=["sandbox"], redis_url=redis_server.url) as simulation:
        workers = simulation.daemon.workers
        redis_server.stop()
        await until(lambda: simulation.daemon.workers is None)
        for feed in simulation.daemon.feeds:
            feed.is_rescanning = True  # As the last poll leaves it, if it outlasts the rescanner.
        redis_server.start()
        await until(lambda: simulation.daemon.workers not in (None, workers))
        async with asyncio.timeout(60):
            names = await comment_steadily(simulation, sandbox, per_s=5, for_s=90)
    assert names == items.known(ledger, names)
