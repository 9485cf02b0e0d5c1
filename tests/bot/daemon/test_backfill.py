"""A community's first start."""

import random

from msgspec.structs import replace

from pipeline import replay
from pipeline.clock import DAY, HOUR
from pipeline.generated import generate
from pipeline.ledger import actions, backfills, items, registry
from pipeline.ledger.tally import tally
from tests.support.daemon import ALWAYS


def add_history(sandbox, **sizes):
    records = generate(start=sandbox.clock.now(), **sizes)
    sandbox.add(records)
    sandbox.clock.advance(records[-1].item.created - sandbox.clock.now())
    return records


async def test_a_short_history_is_learned_from_and_its_young_items_wait_to_settle(daemon, sandbox, ledger):
    records = add_history(sandbox, days=3, posts_per_day=20, comments_per_post=2)
    old = sum(record.item.created <= sandbox.clock.now() - DAY for record in records)
    async with daemon() as simulation:
        assert await simulation.daemon.context.queue.to_settle("reddit").depth() == len(records) - old
    counts = tally(ledger)
    assert (counts.ingested, counts.settled, counts.forecast) == (len(records), old, 0)


async def test_a_long_history_gives_a_model_and_a_record_of_what_would_have_been_sent(
    daemon, sandbox, ledger
):
    records = add_history(sandbox, days=10, posts_per_day=90, comments_per_post=0)
    async with daemon(names=["sandbox"], flair=ALWAYS) as simulation:
        assert registry.champion(ledger, "sandbox", "post")
        sandbox.requests.clear()
        await simulation.advance(HOUR)
    settled = {record.item.name for record in records if record.item.created < sandbox.clock.now() - 2 * DAY}
    assert [action for action in actions.of_items(ledger, settled) if action.channel == "flair"]
    assert not settled & {flair.name for flair in sandbox.flairs}
    # They were read a moment ago, so their text is neither looked up again nor dropped as unconfirmed.
    assert all(item.title for item in items.find(ledger, settled).values())
    assert not any(name in request.params.get("id", "") for request in sandbox.requests for name in settled)


async def test_notes_added_after_posting_are_not_learned_from(daemon, sandbox, ledger, clock):
    winner = sandbox.people.post("sandbox", text="My garden", score=900)
    clock.advance(2 * DAY)
    sandbox.people.edit(winner, "My garden\n\nEdit: thanks for the gold")
    async with daemon() as simulation:
        assert items.find(ledger, [winner])[winner].body.strip() == "My garden"
        await simulation.advance(38 * HOUR)  # Looked up again, the note is not taken for a new edit.
    assert items.find(ledger, [winner])[winner].body.strip() == "My garden"


async def test_winners_thanks_give_no_model_when_scores_are_random(daemon, sandbox, ledger):
    records = generate(start=sandbox.clock.now(), days=10, posts_per_day=90, comments_per_post=0)
    scores = random.Random(0).choices(range(100), k=len(records))
    sandbox.add([replace(record, score=score) for record, score in zip(records, scores, strict=True)])
    sandbox.clock.advance(records[-1].item.created - sandbox.clock.now())
    for record, score in zip(records, scores, strict=True):
        if score >= 75:
            sandbox.people.edit(record.item.name, f"{record.item.body}\n\nEdit: thanks for the gold")
    async with daemon(names=["sandbox"]):
        assert registry.cards(ledger, "sandbox", status="refused")
        assert not registry.champion(ledger, "sandbox", "post")


async def test_a_first_start_that_was_interrupted_is_run_again(daemon, sandbox, ledger):
    records = add_history(sandbox, days=5, posts_per_day=20, comments_per_post=0)
    async with daemon(names=["other"]) as simulation:
        backfills.begin(ledger, "sandbox", sandbox.clock.now())
        replay.learn_settled(simulation.daemon.context.engine, records[:20], sandbox.clock.now())
    async with daemon():
        pass
    old = sum(record.item.created <= sandbox.clock.now() - DAY for record in records)
    assert (tally(ledger).ingested, tally(ledger).settled) == (len(records), old)
    assert not backfills.is_unfinished(ledger, "sandbox")
