"""What was posted while the daemon was away, or since a replay's end, must not flatter its record."""

import pytest

from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.evaluation import compared
from pipeline.ledger import features
from pipeline.ledger.tally import tally

pytestmark = pytest.mark.usefixtures("trained")


async def test_what_is_first_seen_too_late_to_act_on_is_learned_from_and_not_judged(
    daemon, sandbox, ledger, clock
):
    before = tally(ledger)
    for hours in (72, 10, 1):  # So it is past settling, or may have been edited and flaired, or is fresh.
        sandbox.people.post("sandbox", score=hours)
        clock.advance(hours * HOUR)
    async with daemon() as simulation:
        await simulation.advance(23 * HOUR)
    after = tally(ledger)
    assert (after.settled - before.settled, after.judged - before.judged) == (3, 1)
    assert compared(ledger, "sandbox", "post")["score"].tolist() == [1]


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
