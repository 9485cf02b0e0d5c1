from bot.daemon.rereader import RETRY_FOR_S
from pipeline.clock import DAY, HOUR, MINUTE
from pipeline.ledger.tally import tally
from tests.support.daemon import ALWAYS, shown_post


def outcomes(ledger):
    return {
        name: (state, score) for name, state, score in ledger.rows("SELECT name, state, score FROM items")
    }


async def test_only_a_visible_score_settles_an_item(daemon, sandbox, ledger):
    people = sandbox.people
    post, missing = people.post("sandbox", score=40), people.post("other", score=40)
    buried, deleted, hidden, shown_late = (people.comment(post, score=-3) for _ in range(4))
    async with daemon() as simulation:
        people.delete(deleted)
        people.hide_score(hidden)
        people.hide_score(shown_late)
        sandbox.faults.set_access("other", "private")
        await simulation.advance(DAY - MINUTE)
        assert {state for state, _ in outcomes(ledger).values()} == {"pending"}
        await simulation.advance(MINUTE)
        sandbox.things[shown_late].score_hidden = False
        await simulation.advance(RETRY_FOR_S)
        assert await simulation.daemon.context.queue.to_settle("reddit").depth() == 0
    assert outcomes(ledger) == {
        post: ("settled", 40),
        buried: ("settled", -3),
        shown_late: ("settled", -3),
        deleted: ("deleted", None),
        hidden: ("hidden", None),
        missing: ("missing", None),
    }


async def test_items_settle_a_hundred_to_a_request_and_outlast_an_error(daemon, sandbox, ledger):
    post = sandbox.people.post("sandbox")
    for _ in range(149):
        sandbox.people.comment(post)
    async with daemon() as simulation:
        await simulation.advance(4 * HOUR)
        sandbox.requests.clear()
        sandbox.faults.inject("error", "/api/info")
        await simulation.advance(DAY)
        await simulation.advance(MINUTE)
    asked = [request.params["id"].count(",") + 1 for request in sandbox.requests if "info" in request.path]
    assert (asked, tally(ledger).settled) == ([100, 100, 50], 150)


async def test_a_post_is_read_at_each_age_and_a_late_reading_skips_those_passed(daemon, sandbox, ledger):
    sandbox.people.comment(sandbox.people.post("sandbox"))
    async with daemon() as simulation:
        for minutes in (5, 5, 60, 5):
            await simulation.advance(minutes * MINUTE)
    async with daemon() as simulation:  # The queue is new, so its due sets come from the ledger.
        for minutes in (5, 100, 100):
            await simulation.advance(minutes * MINUTE)
    assert ledger.rows("SELECT age_s / 60 FROM readings ORDER BY 1") == [(10,), (70,), (180,)]


async def test_the_bots_reply_is_not_counted_among_a_posts_comments(daemon, sandbox, trained, ledger):
    post = shown_post(sandbox)
    sandbox.people.comment(post)
    async with daemon(reply=ALWAYS) as simulation:
        await simulation.advance(DAY)
    assert len(sandbox.replies) == 1
    assert ledger.value("SELECT comments FROM items WHERE name = ?", [post]) == 1
