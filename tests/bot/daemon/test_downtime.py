"""What was posted while the daemon was away, or since a replay's end, must not flatter its record."""

import asyncio

import pytest

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger import faults, features
from pipeline.ledger.results import compared
from pipeline.ledger.tally import tally

pytestmark = pytest.mark.usefixtures("trained")


async def test_what_is_first_seen_too_late_to_act_on_is_learned_from_and_not_judged(
    daemon, sandbox, ledger, clock
):
    before, began = tally(ledger), clock.now() - 1
    for hours in (20, 10, 1):  # So it is past settling, or may have been edited and flaired, or is fresh.
        sandbox.people.post("sandbox", score=hours)
        clock.advance(hours * HOUR)
    async with daemon() as simulation:
        await simulation.advance(23 * HOUR)
    after = tally(ledger)
    assert (after.settled - before.settled, after.judged - before.judged) == (3, 1)
    assert compared(ledger, "sandbox", "post", fields=["final_score"])["final_score"].tolist() == [1]
    assert ledger.rows(
        "SELECT DISTINCT score FROM items JOIN busy_chances ON item = id WHERE created > ?", [began]
    ) == [(1,)]


async def test_no_outcome_is_learned_before_what_was_posted_earlier_is_forecast(
    daemon, sandbox, ledger, clock
):
    sandbox.people.post("sandbox", author="prolific", score=9000)
    elsewhere = sandbox.people.post("other")
    async with daemon():
        pass
    clock.advance(DAY - HOUR)
    missed = sandbox.people.post("sandbox", author="prolific")
    clock.advance(2 * HOUR)
    sandbox.faults.outage(path="/r/sandbox/new", for_s=MINUTE)
    async with daemon() as simulation:
        assert ledger.value("SELECT state FROM items WHERE name = ?", [elsewhere]) == "settled"
        for _ in range(2):
            await simulation.advance(5 * MINUTE)
    assert features.of_item(ledger, missed, 0)["author.count"] == 0
    assert ledger.value("SELECT count(*) FROM pending") == 1


async def test_what_was_put_off_still_settles_in_order(daemon, sandbox, ledger, clock):
    old = sandbox.people.post("sandbox")
    async with daemon():
        pass
    clock.advance(3 * DAY)
    new = sandbox.people.post("sandbox")
    clock.advance(2 * DAY)
    sandbox.faults.outage(path="/r/sandbox/new", for_s=20)
    async with daemon() as simulation:
        for _ in range(12):
            await simulation.advance(30)
    times = dict(ledger.rows("SELECT name, settled_at FROM items"))
    assert times[old] <= times[new]


async def test_a_listing_that_stays_broken_holds_up_settling_only_so_long(
    daemon, sandbox, ledger, monkeypatch
):
    monkeypatch.setattr("bot.daemon.pacing._HOPELESS_FAILURES", 8)
    post, states, named = sandbox.people.post("sandbox"), [], []
    async with daemon() as simulation:
        sandbox.faults.outage(path="/r/sandbox/comments")
        for seconds in (DAY, *[HOUR] * 9):
            await simulation.advance(seconds)
            states.append(ledger.value("SELECT state FROM items WHERE name = ?", [post]))
            named.append("late settling" in faults.current(ledger))
    assert (named[4], states[1], states[-1]) == (True, "pending", "settled")


async def test_a_batch_lost_just_before_a_subreddit_closes_does_not_stop_its_settling(
    daemon, sandbox, ledger, monkeypatch
):
    post = sandbox.people.post("sandbox")
    async with daemon() as simulation:
        with monkeypatch.context() as patch:
            patch.setattr(simulation.daemon.context.queue.events, "add", lambda _: asyncio.sleep(0))
            sandbox.people.post("sandbox")
            await simulation.advance(MINUTE)
        sandbox.faults.set_access("sandbox", "private")
        await simulation.advance(2 * DAY)
    assert ledger.value("SELECT state FROM items WHERE name = ?", [post]) == "missing"


async def test_a_score_that_is_read_a_week_late_is_not_judged(daemon, sandbox, ledger, clock):
    post, before = sandbox.people.post("sandbox"), tally(ledger)
    async with daemon():
        pass
    clock.advance(7 * DAY)
    async with daemon():
        pass
    assert ledger.rows("SELECT state, score FROM items WHERE name = ?", [post]) == [("late", None)]
    assert (tally(ledger).forecast - before.forecast, tally(ledger).judged - before.judged) == (1, 0)
